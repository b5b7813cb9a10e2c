"""What the commands and screens say about a classify run, and that they agree."""

import re

import pytest

from lvwb_scorer.classification import precision_threshold
from lvwb_tui.plan import new_plan
from lvwb_tui.records import Prediction
from lvwb_tui.suites.classify.summary import summarise
from tests.support.classify import classifying, plan, write_rows
from tests.support.pilot import line_with, press, running, until_shown
from tests.support.scripted import Script, finish, use_script

FOUR = ("account_access", "billing_issue", "feature_request", "shipping_delay")


def right_on(count):
    """Right on the last rows, and never by the first class, which is the majority's."""

    def believes(number, gold):
        if gold == FOUR[0]:
            return FOUR[1]
        return gold if number - number // 4 > 27 - count else FOUR[0]

    return Script(classifying(believes))


@pytest.mark.parametrize(("right", "alone", "of_three"), [(16, 0, 0), (21, 1, 0), (27, 1, 1)])
def test_every_command_agrees_on_beating_guessing(
    lvwb, tmp_path, monkeypatch, right, alone, of_three
):
    use_script(monkeypatch, script := right_on(right))
    data = write_rows(tmp_path, 36, FOUR)
    a, b = (finish(plan(data, name), script) for name in "ab")
    assert a.result.tracks["classify"].accuracy == round(right / 36, 4)
    assert ("The model beats that" in a.result.findings[0]) == alone
    assert ("Neither is shown to beat" not in lvwb("compare", a.path, b.path).out) == alone
    for command in ("sweep", "race"):
        out = " ".join(lvwb(command, *"abc", "--suite", "classify", "--data", data).out.split())
        assert ("not shown to beat" not in out) == of_three
        assert ("the test is stricter for 3 models" in out) == (alone and not of_three)


def verdict(marks, target):
    """The verdict on rows that are marked 1 if right, from the surest down."""
    predictions = [
        Prediction(
            track="classify",
            config="rows",
            id=str(number),
            correct=mark == "1",
            outcome="right" if mark == "1" else "wrong",
            ms=0,
            expected="a",
            extracted="a" if mark == "1" else "b",
            probabilities={"a": 0.5, "b": 0.5},
            confidence=1 - number / 1000,
            details={"target_precision": target},
        )
        for number, mark in enumerate(marks)
    ]
    return summarise(predictions).threshold.verdict


@pytest.mark.parametrize(
    ("marks", "target", "said"),
    [
        ("10" * 18, 0.9, "cannot be trusted at a precision of 90%. It was right on 15 of the 29"),
        ("10" * 8, 0.9, "cannot be trusted"),
        ("1000" * 9, 0.5, "cannot be trusted"),
        ("10101" + "001" * 10, 0.5, "below the target, though not clearly"),
        ("1" * 12, 0.9, "takes at least 29 even if all are right"),
        (
            "1" * 15 + "0" * 21,
            0.9,
            "15 of the 15 rows of which it was surest (100.0%), which meets",
        ),
        ("01" * 18, 0.5, "no practical number of rows"),
    ],
)
def test_too_few_rows_are_told_from_too_little_precision(marks, target, said):
    assert said in verdict(marks, target)


def test_the_rows_that_are_asked_for_give_a_threshold():
    asked = int(re.search(r"about (\d+) labelled rows", verdict("011" * 4, 0.5))[1])

    def threshold(count):
        return precision_threshold([(1 - n / count, n % 3 > 0) for n in range(count)], 0.5)

    assert threshold(asked)
    assert not threshold(asked // 2)


def test_wordings_are_shown_as_text(lvwb, tmp_path):
    data, script = write_rows(tmp_path), Script(classifying())
    long = "Read each ticket with care, and then "
    for instruction, shots in ("Sort <b>\x1b[2J\nit.", 0), (long + "go.", 3), (long + "stop.", 3):
        finish(plan(data, instruction=instruction, shots=shots), script)
    for command in ("results", "leaderboard"):
        out = lvwb(command).out
        assert r'instruction "Sort <b>\x1b[2J it."' in out
        cut = re.findall(r'instruction "Read each ticket with care, and…" #(\w+) · shots 3', out)
        assert len(set(cut)) == 2
    assert "Sort <b>" not in lvwb("leaderboard", "--md").out


async def test_a_small_screen_shows_four_classes_and_the_texts_of_a_cell(tmp_path):
    data = write_rows(tmp_path, 8, FOUR)
    finish(plan(data, instruction="Sort it."), Script(classifying()))
    async with running(new_plan(model="tiny"), size=(80, 24)) as pilot:
        await press(pilot, "escape", "4")
        await until_shown(pilot, 'instruction "Sort it."')
        await press(pilot, "enter")
        await until_shown(pilot, "Confusion matrix")
        assert "shippin…elay" in line_with(pilot, "Answer →")
        await press(pilot, "enter")
        await until_shown(pilot, "2 shown", "Ticket 4 is about")
        await press(pilot, "escape", *["right"] * 6)
        await until_shown(pilot, "F1", "[100.0%]")
