import pytest

from lvwb_scorer.items import Item, Question
from lvwb_tui.suites.lvw.prompts import decision_labels, decision_prompt, item_prompt
from lvwb_tui.suites.lvw.suite import Budgets
from lvwb_tui.suites.picking import spread

HEAD = "Read the state and answer the question.\n\nState:\n"


def question(kind, criteria, first):
    row = {"id": "q", "type": kind, "instructions": "Go?", "criteria": criteria, "gold": {first: 1}}
    return Question.from_row(row)


def test_choice_keeps_stored_order_and_drops_the_dash_of_an_empty_description():
    asked = question("choice", {"z": "last", "a": "", "m": None}, "z")
    assert decision_prompt({"b": [1, "é"], "a": {}}, asked) == (
        HEAD + '{\n  "b": [\n    1,\n    "é"\n  ],\n  "a": {}\n}\n\n'
        "Question: Go?\n\nOptions:\nA) z — last\nB) a\nC) m\n"
        "\nReply with the letter of the best option only."
    )
    assert decision_labels(asked) == ("A", "B", "C")


def test_score_is_numbered_from_zero_and_a_text_state_is_bare():
    asked = question("score", ["low", "high"], "0")
    assert decision_prompt("calm", asked) == (
        HEAD + "calm\n\nQuestion: Go?\n\nLevels:\n0) low\n1) high\n"
        "\nReply with the level number only."
    )
    assert decision_labels(asked) == ("0", "1")


def test_noul_lists_true_first_although_false_is_stored_first():
    asked = question("noul", {"false": "stay", "true": "leave"}, "true")
    assert decision_prompt("calm", asked) == (
        HEAD + "calm\n\nStatement: Go?\n\nIs the statement true for this state?\n"
        "A) true — leave\nB) false — stay\n\nReply with A or B only."
    )


@pytest.mark.parametrize(
    ("kind", "choices", "track", "expected"),
    [
        (
            "mc",
            ("x", "y"),
            "answer",
            "Q?\n\nA) x\nB) y\n\nReply with the letter of the correct option only.",
        ),
        ("number", (), "answer", "Q?\nReply with the final number only."),
        (
            "exact",
            (),
            "reason",
            'Q?\nThink step by step, then give the answer on the last line as "Answer: <answer>".',
        ),
        ("ifeval", (), "reason", "Q?"),
        ("json", (), "answer", "Q?"),
        ("mermaid", (), "reason", "Q?"),
    ],
)
def test_item_prompts(kind, choices, track, expected):
    assert item_prompt(Item("i", "set", " Q?", choices, "A", kind), track) == expected


def test_budgets_are_those_of_the_protocol():
    budgets = [
        Budgets().for_reply(track, short=short)
        for track in ("answer", "reason")
        for short in (True, False)
    ]
    assert budgets == [32, 768, 2048, 2816]


def test_rows_are_spread_as_upstream_spreads_them():
    assert spread(range(228), 40)[:5] == [0, 5, 11, 17, 22]
    assert spread(range(5), 0) == spread(range(5), 9) == range(5)
