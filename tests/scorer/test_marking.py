"""The 0.1.0 rules, the shared cases and the guarantees that hold for every reply."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lvwb_scorer import Item, Mark, mark_reply
from lvwb_scorer.marking import is_looping


def read_cases(name):
    return list(map(json.loads, Path(__file__).with_name(name).read_text("utf-8").splitlines()))


# The careful verdicts in both files are model-labelled.
CASES = read_cases("extraction.jsonl")
KINDS = read_cases("marking_kinds.jsonl")


def item(answer_type, answer="", choices=(), **meta):
    return Item("q", "generated", "What is asked?", choices, answer, answer_type, meta)


MC = item("mc", "B", ("Iron", "Mercury", "Copper", "Zinc"))
NUMBER = item("number", "18")
EXACT = item("exact", "Sunday", accept=["Sun"])
JSON = item("json", values={"name": "Tess", "age": 1})
MERMAID = item("mermaid", edges=[["Sow", "Water"], ["Water", "Reap"]])
IFEVAL = item(
    "ifeval",
    instruction_id_list=[
        "detectable_format:json_format",
        "detectable_format:title",
        "detectable_format:number_bullet_lists",
        "detectable_format:number_highlighted_sections",
        "detectable_content:number_placeholders",
    ],
)
EVERY_TYPE = [MC, NUMBER, EXACT, item("exact", "a, b"), JSON, MERMAID, IFEVAL]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_extraction_cases(case):
    asked = Item.from_row({"config": "generated", "prompt": "What is asked?", **case})
    mark = mark_reply(asked, case["output"])
    assert (mark.correct, mark.careful) == (case["v010"], case["careful"])


@pytest.mark.parametrize("case", KINDS, ids=lambda case: case["id"])
def test_kinds_of_reply_that_are_easy_to_misread(case):
    asked = Item.from_row({"config": "generated", **case})
    mark = mark_reply(asked, case["output"], cut_off=case["meta"].get("cut_off", False))
    assert mark.careful == case["correct"], mark.why


@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
def test_no_break_spaces_are_white_space_in_exact_answers(space):
    for gold, reply in (
        ("New York", f"Answer: New{space}York"),
        (f"New{space}York", "Answer: New York"),
        ("ant, bee", f"ant{space},{space} bee{space}."),
    ):
        mark = mark_reply(item("exact", gold), reply)
        assert (mark.correct, mark.careful) == (True, True), reply
    assert not mark_reply(item("exact", "NewYork"), f"New{space}York").correct


@pytest.mark.parametrize(
    ("asked", "reply", "extracted", "correct"),
    [
        (MC, "B) text", "B", True),
        (MC, "B text", "", False),
        (MC, "**B** text", "", False),
        (MC, "**(B)**", "B", True),
        (MC, "myANSWER is：**(B", "B", True),
        (MC, "Answer:\n\nB", "B", True),
        (MC, "Answer:\u00a0B", "", False),
        (MC, "Answer: Bé", "B", True),
        (MC, "Answer: b", "b", False),
        (MC, "B. Answer: C Answer: J", "B", True),
        (MC, "The ironic one", "A", False),
        (MC, "iron or zinc", "", False),
        (MC, "<think>A</think>A</think> B", "B", True),
        (MC, "B <think>", "", False),
        (NUMBER, "The answer is $ 18.00, from 3 and 6", "18", True),
        (NUMBER, "Answer: 5\nanswer: **18**, not 7", "18", True),
        (NUMBER, "about 19.50", "19.5", False),
        (NUMBER, "20-18", "-18", False),
        (NUMBER, "1,8,", "18", True),
        (NUMBER, "v1.2.5", "0.5", False),
        (NUMBER, "18.0000001", "18.0000001", True),
        (NUMBER, "18.00001", "18.00001", False),
        (NUMBER, "1" + "0" * 22, "1" + "0" * 22, False),
        (NUMBER, "١٨", "", False),
        (NUMBER, "9" * 400, "", False),
        (EXACT, "  **Answer**： 'SUNDAY'!\nbye", "'SUNDAY'!", True),
        (EXACT, "Answer:\n\nSunday\nbye", "Sunday", True),
        (EXACT, "Answer: Monday\nAnswer: sun", "sun", True),
        (EXACT, "Counting.\nSunday", "Sunday", True),
        (EXACT, "Final answer: Sunday", "Final answer: Sunday", False),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else None,
)
def test_original_extraction(asked, reply, extracted, correct):
    mark = mark_reply(asked, reply)
    assert (mark.extracted, mark.correct) == (extracted, correct)


@pytest.mark.parametrize(
    ("reply", "correct", "outcome"),
    [
        ('{oops} {"name": " TESS.", "age": 1.0}', True, "right"),
        ('{"a": 1}\n```json\n{"name": "Tess", "age": 1}\n```', True, "right"),
        ('{"a": 1} {"name": "Tess", "age": 1}', False, "wrong"),
        ('{"person": {"name": "Tess", "age": 1}}', False, "wrong"),
        ('{"Name": "Tess", "age": 1}', False, "wrong"),
        ('{"name": "Tess", "age": true}', False, "wrong"),
        ('{"name": "Tess", "age": 1, "mood": ":}"}', False, "right"),
        ('{"name": "Tess", "age": 1, "x": NaN}', False, "unparsed"),
        ("{'name': 'Tess', 'age': 1}", False, "unparsed"),
    ],
)
def test_json(reply, correct, outcome):
    mark = mark_reply(JSON, reply)
    assert (mark.correct, mark.outcome) == (correct, outcome)


CHART = "a[Sow] --> b[Water]\nb --> c[Reap]"


@pytest.mark.parametrize(
    ("reply", "correct", "outcome"),
    [
        ("graph LR;\n%% note\nSow --> Water;\nWater ==> Reap;", True, "right"),
        ('flowchart TD\na("Sow") -.->|then| b{Water}\nb --- c[x]\nc[Reap]', True, "right"),
        (f"flowchart TD\n{CHART}\nc --> d[Rest]\nstyle a fill:#f9f", True, "right"),
        (f"flowchart TD\nsubgraph Farm\n{CHART}\nend", True, "right"),
        (f"Here it is:\nflowchart TD\n{CHART}\n\nThis chart shows the steps.", True, "right"),
        (f"```mermaid\r\nflowchart TD\r\n{CHART}\r\n```\r\nDone --> now!", True, "right"),
        ("graph TD; Sow-->Water; Water-->Reap", False, "right"),
        ("flowchart TD\na([Sow]) -- then --> b((Water)):::wet --> c[[Reap]]", False, "right"),
        ("flowchart TD\nSow & Weed --> Water --> Reap & Rest", False, "right"),
        (f"```\nsteps\n```\n```mermaid\nflowchart TD\n{CHART}\n```", False, "right"),
        (f"```mermaid\nflowchart TD\n{CHART}\nThat is all\n```", True, "wrong"),
        (f"flowchart TD\n{CHART}\nc -> d", True, "wrong"),
        (f"flowchart TD\n{CHART}\nc --> d[Rest (long)]", True, "wrong"),
        (f"flowchart TD\n{CHART}\nc --> end", True, "wrong"),
        (f"flowchart TD\n{CHART}\nc -->", True, "wrong"),
        (f"flowchart TD\nsubgraph Farm\n{CHART}", True, "wrong"),
        (f"Flowchart TD\n{CHART}", False, "unparsed"),
        (CHART, False, "unparsed"),
    ],
)
def test_mermaid(reply, correct, outcome):
    mark = mark_reply(MERMAID, reply)
    assert (mark.correct, mark.outcome) == (correct, outcome)


def test_why_names_what_is_missing():
    assert mark_reply(MERMAID, "graph TD\nSow --> Water").why == (
        'The chart has no edge from "Water" to "Reap".'
    )
    assert mark_reply(JSON, '{"name": "Tess", "age": "1"}').why == (
        'The value of "age" is the string "1", not 1.'
    )


@pytest.mark.parametrize(
    ("asked", "reply", "outcome"),
    [
        (JSON, '{"name": "Tess", "ag', "out_of_budget"),
        (MERMAID, "```mermaid\nflowchart TD\na[Sow] --> b[Wat", "out_of_budget"),
        (MERMAID, f"```mermaid\nflowchart TD\n{CHART}\nc --> d[Re", "right"),
        (MERMAID, "```mermaid\nflowchart TD\nSow --> Reap\n```\nThis shows", "wrong"),
    ],
)
def test_cut_off_structures(asked, reply, outcome):
    assert mark_reply(asked, reply, cut_off=True).outcome == outcome


@pytest.mark.parametrize("asked", EVERY_TYPE, ids=lambda asked: asked.answer_type)
def test_replies_without_visible_text(asked):
    assert mark_reply(asked, "<think>Answer: B").outcome == "out_of_budget"
    assert mark_reply(asked, "<think></think> ", cut_off=True).outcome == "out_of_budget"
    assert mark_reply(asked, "<think></think> ").outcome == "unparsed"


def test_a_failed_request():
    assert Mark.failed("No memory.") == Mark(
        False, "", False, "", "error", "The request failed: No memory."
    )


@pytest.mark.parametrize(
    "reply",
    ["[" * 5000 + "]" * 5000, '{"a":' * 1500 + "1" + "}" * 1500, "9" * 10_000, "{" * 10_000],
    ids=["lists", "objects", "digits", "braces"],
)
def test_degenerate_replies_are_marked_wrong(reply):
    assert not any(mark_reply(asked, reply).careful for asked in EVERY_TYPE)


def test_the_bounds_that_keep_marking_linear():
    def nested(depth):
        return '{"name": "Tess", "age": 1, "x": ' + '{"x": ' * (depth - 1) + "0" + "}" * depth

    def labelled(length):
        return f"flowchart TD\nSow --> Water\nWater[Water{' ' * (length - 5)}] --> Reap"

    assert [mark_reply(JSON, nested(depth)).correct for depth in (100, 101)] == [True, False]
    assert [mark_reply(MERMAID, labelled(n)).correct for n in (2000, 2001)] == [True, False]


def test_a_dollar_amount_is_a_number():
    mark = mark_reply(item("number", "29"), "Answer: $29.00, in all")
    assert (mark.correct, mark.careful) == (True, True)


PIECES = [
    *("Answer:", "answer is ", "<answer>", "</answer>", "\\boxed{", "}", "{", "**", "$", "\n", " "),
    *("A", "B)", "(C)", "I", "Mercury", " or ", "not ", "18", "1/0", "-", "=", ",", ".", "?", "½"),
    *("Question:", "flowchart TD\n", "-->", "[", "]", '"', "```", "Sunday", "ſix", "İ", "٣", "²"),
]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=14), st.booleans())
def test_any_reply_gets_a_consistent_mark(pieces, cut_off):
    for asked in EVERY_TYPE:
        mark = mark_reply(asked, "".join(pieces), cut_off=cut_off)
        assert mark.careful == (mark.outcome == "right")
        assert cut_off or mark.outcome != "out_of_budget"
        assert mark.why.endswith(".")
        assert "\n" not in mark.why


@pytest.mark.parametrize(
    ("text", "looping"),
    [
        ("Let me think. " + "Wait, that is not right. " * 8, True),
        ("Intro. " + "Wait, that is not right. " * 8 + "Wait, th", True),
        ("Intro. " + ("".join(f"step {i}, " for i in range(60)) + "\n") * 3, True),
        ("It is 0." + "3" * 200, True),
        ("Hello" + "\n" * 200, True),
        ("Wait, that is not right. " * 8 + "The answer is B.", False),
        ("".join(f"step {i}, " for i in range(60)) * 2, False),
        ("".join(f"{i}. Add one more.\n" for i in range(50)), False),
        ("ha ha ha ha", False),
        ("Title\n" + "-" * 40, False),
        ("", False),
    ],
    ids=range(11),
)
def test_is_looping(text, looping):
    assert is_looping(text) == looping
