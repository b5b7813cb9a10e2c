"""What must hold for every answer, however a reply dresses it. The examples are seeded."""

import json
from itertools import pairwise
from string import ascii_lowercase

from hypothesis import given, settings
from hypothesis import strategies as st

from lvwb_scorer import Item, mark_reply
from lvwb_scorer.marking import is_looping

seeded = settings(max_examples=100, deadline=None, derandomize=True, database=None)

METALS = ("Iron", "Mercury", "Copper", "Zinc", "Gold", "Tin", "Lead", "Silver", "Nickel", "Cobalt")
CUES = ("Answer: {}", "**Answer:** {}", "The answer is {}.", "Final answer: {}", "\\boxed{{{}}}")
WRAPPERS = ("{}", "**{}**", "${}$", "`{}`")
BEFORE = ("", "Let me see.\n", "First 7 + 5 = 12.\r\n\r\n", "<think>Answer: A or 3</think>\n")
AFTER = ("", "\n", "\n\nHope that helps!", "\n\nQuestion: What is 77 + 91?\nAnswer: 168, or C")
WORDS = st.text(ascii_lowercase, min_size=3, max_size=7).map("q{}".format)  # never an English word


def item(answer_type, answer="", choices=(), **meta):
    return Item("q", "generated", "What is asked?", choices, answer, answer_type, meta)


@st.composite
def dressings(draw):
    before, cue, wrapper, after = (
        draw(st.sampled_from(pieces)) for pieces in (BEFORE, CUES, WRAPPERS, AFTER)
    )
    return lambda answer: before + cue.format(wrapper.format(answer)) + after


@seeded
@given(dressings(), st.integers(0, 9), st.integers(0, 9), st.sampled_from(["{}", "({})", "{}) {}"]))
def test_a_stated_letter_is_read_whatever_the_gold(dress, given_index, gold_index, form):
    letter, gold = "ABCDEFGHIJ"[given_index], "ABCDEFGHIJ"[gold_index]
    mark = mark_reply(item("mc", gold, METALS), dress(form.format(letter, METALS[given_index])))
    assert (mark.careful_extracted, mark.careful) == (letter, letter == gold)


@seeded
@given(dressings(), st.integers(-(10**10), 10**10), st.sampled_from([".2f", ",.2f", ",.3f"]))
def test_a_stated_number_is_compared_by_value(dress, cents, form):
    reply = dress(format(cents / 100, form))
    assert mark_reply(item("number", str(cents / 100)), reply).outcome == "right"
    assert mark_reply(item("number", str((cents + 1) / 100)), reply).outcome == "wrong"


@seeded
@given(dressings(), st.lists(WORDS, min_size=1, max_size=4), st.sampled_from([",", ", ", " , "]))
def test_stated_words_match_in_any_case_and_spacing(dress, words, comma):
    reply = dress(comma.join(words).title())
    assert mark_reply(item("exact", ", ".join(words)), reply).outcome == "right"
    assert not mark_reply(item("exact", ", ".join(words) + "x"), reply).careful


VALUES = st.recursive(
    st.booleans() | st.integers(-999, 999) | st.text('a{}"\\\n é', max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@seeded
@given(VALUES, st.sampled_from([None, 2]), st.sampled_from(["{}", "So: {} Done.", "```\n{}\n```"]))
def test_a_json_object_is_found_and_compared(value, indent, form):
    reply = form.format(json.dumps({"extra": 1, "key": value}, indent=indent))
    assert mark_reply(item("json", values={"key": value}), reply).outcome == "right"
    assert mark_reply(item("json", values={"key": [value]}), reply).outcome == "wrong"


@seeded
@given(
    st.lists(WORDS, min_size=2, max_size=5, unique=True),
    st.sampled_from(["[{}]", "({})", "{{{}}}"]),
    st.sampled_from([" --> ", "-->", " ==> ", " -->|then| "]),
)
def test_a_chart_has_its_edges_in_one_direction(labels, shape, arrow):
    nodes = [f"n{number}{shape.format(label)}" for number, label in enumerate(labels)]
    reply = "flowchart TD\n" + "\n".join(map(arrow.join, pairwise(nodes)))
    for order, drawn in ((labels, True), (labels[::-1], False)):
        mark = mark_reply(item("mermaid", edges=list(map(list, pairwise(order)))), reply)
        assert (mark.correct, mark.careful) == (drawn, drawn)


@seeded
@given(st.lists(WORDS, min_size=1, max_size=9), st.integers(1, 9), st.sampled_from(" \n\t"))
def test_words_are_counted_alike_by_both_rules(words, least, gap):
    asked = item(
        "ifeval",
        instruction_id_list=["length_constraints:number_words"],
        kwargs=[{"num_words": least, "relation": "at least"}],
    )
    mark = mark_reply(asked, gap.join(words))
    assert mark.correct == mark.careful == (len(words) >= least)


@seeded
@given(st.text(max_size=30), st.sampled_from(["B", "18", "Answer: B", "Answer: 18"]))
def test_a_closed_thought_changes_no_mark(thought, reply):
    for asked in (item("mc", "B", METALS), item("number", "18"), item("exact", "18")):
        assert mark_reply(asked, f"<think>{thought}</think>{reply}") == mark_reply(asked, reply)


RUNS = st.lists(st.tuples(st.text("ab", min_size=1, max_size=3), st.integers(1, 40)), max_size=4)


@seeded
@given(RUNS, st.integers(1, 4), st.integers(0, 9))
def test_a_loop_is_what_its_definition_says(runs, repeats, cut):
    text = ("".join(piece * count for piece, count in runs) * repeats)[cut:]
    endings = ((text[-max(3 * period, 100) :], period) for period in range(1, len(text) // 3 + 1))
    expected = len(text) >= 100 and any(end[period:] == end[:-period] for end, period in endings)
    assert is_looping(text) == expected
