"""Golds that are formulas, truth values or letters, and replies in Chinese. All model-labelled."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lvwb_scorer import Item, mark_reply
from lvwb_scorer.marking import algebra
from lvwb_scorer.marking.formula import lacks_algebra

TOOLS = "Which one cuts?\nOptions:\n(A) a spoon\n(B) a saw\n(C) a pillow"


def item(gold, prompt="What is it?", kind="exact", choices=()):
    return Item("q", "questions", prompt, choices, gold, kind)


@pytest.fixture
def without_library(monkeypatch):
    monkeypatch.setattr(algebra, "is_available", lambda: False)


@pytest.fixture
def with_library():
    if not algebra.is_available():
        pytest.skip("math-verify is not installed")


@pytest.mark.parametrize(
    ("gold", "reply", "outcome"),
    [
        (r"2\sqrt{7}", "2√7", "right"),
        (r"2\sqrt{7}", r"So the length is $2\sqrt7$ units. I hope that helps!", "right"),
        (r"2\sqrt{7}", "**Answer:** 2 sqrt(7)", "right"),
        (r"2\sqrt{7}", r"The answer is not $2\sqrt{7}$.", "unparsed"),
        (r"2\sqrt{7}", r"Answer: 3\sqrt{7} or 2\sqrt{7}", "wrong"),
        (r"2\sqrt{7}", "I don't know.", "unparsed"),
        ("x^2+1", "The answer is y = x² + 1, because the rest cancels.", "right"),
        ("x^2+1", "\\[\nx^{2} + 1\n\\]", "right"),
        ("x^2+1", "答案是x^2+1。", "right"),
        ("x^2+1", "Answer: <x^2+1>", "right"),
        (r"2\sqrt{2}", r"The side is \(2\sqrt{2}\) cm.", "right"),
        (r"3\pi", "It is 3π", "right"),
        (r"\frac{1}{2}x", r"\boxed{\frac{1}{2x}}", "wrong"),
        (r"\frac{3}{8}", "There are 8 parts, so the share is 3/8.", "right"),
        (r"-\frac{3}{8}", "0.375", "wrong"),
        (r"-\frac{3}{8}", "-0.375", "right"),
        (r"1\frac{1}{2}", "1.5", "right"),
        (r"\frac{1}{3}", "0.33", "wrong"),
        ("3/8", "0.375", "right"),
        ("50/50", "1", "wrong"),
        (r"45^\circ", "45 degrees", "right"),
        (r"10,\!000", "10000", "right"),
        (r"5\text{ cm}", "5", "right"),
        (r"\text{Evelyn}", "Evelyn", "right"),
        ("(1,4)", "The point is (1, 4).", "right"),
        ("(1,4)", "(1, 4]", "wrong"),
        ("[1, 4]", "1, 4", "right"),
        ("True", "Yes, it is open, and the rumour is false.", "right"),
        ("False", "Yes, it is open, and the rumour is false.", "wrong"),
        ("False", "Yes, at first sight.\nAnswer: no", "right"),
        ("no", "**False**", "right"),
        ("False", "No one can say.", "unparsed"),
        ("True", "Yes or no", "unparsed"),
        ("False", "True and False is False.", "right"),
    ],
)
def test_golds_that_need_no_library(without_library, gold, reply, outcome):
    mark = mark_reply(item(gold), reply)
    assert mark.outcome == outcome, mark.why


def test_only_formulas_depend_on_the_library(without_library):
    formulas = ["x/5", "2x - 1", "3+2i", "x = 5", r"\sqrt{2}", r"(-\infty, 3]", "(x-1)(x+2)", "2π"]
    others = ["2024-03-01", "B-52", "b-52", "C++", "I/O", "km/h", "10 km/h", "9.8 m/s^2", "1-2"]
    others += ["3/4", r"\frac{1}{2}", "(1, 2)", "ant, bee", r"C:\pi\x", "x = foo_bar(1)", "a/b.py"]
    others += ["1/2/2024", "A+", "<b>", "( ) ]", "mp3/mp4", "w/o", "1/2 cup", "$5", "5'11\""]
    assert [gold for gold in formulas + others if lacks_algebra(item(gold))] == formulas
    assert "without math-verify" in mark_reply(item("x+1"), "1+x").why


def test_a_formula_that_is_cut_off_or_repeats_the_question_is_not_right(without_library):
    assert mark_reply(item("x+1"), "Answer: x+1", cut_off=True).careful
    assert mark_reply(item("x+1"), "We start from x+1", cut_off=True).outcome == "out_of_budget"
    assert "repeats" in mark_reply(item("x^2+2x+1", "Expand $(x+1)^2$."), "(x+1)^2").why
    assert "repeats" in mark_reply(item("3/4", "Write 0.75 as a fraction."), "0.75").why


def test_equal_formulas_are_right_on_any_thread(with_library):
    cases = [
        (r"2\sqrt{7}", r"\boxed{\sqrt{28}}", True),
        ("2m+1", "The answer is 1 + 2m.", True),
        (r"\{1,2\}", r"\boxed{\{2, 1\}}", True),
        ("1+2h", "3", False),
        (r"\frac{x+1}{2}", "x/2 + 1/2", True),
        (r"\frac{x+1}{2}", r"\boxed{x+\frac{1}{2}}", False),
        (r"(\sqrt{2}, 4)", r"[\sqrt{2}, 4]", False),
        ("x+1", r"\boxed{\frac{{{}", False),
    ]
    with ThreadPoolExecutor(2) as pool:
        marks = list(pool.map(lambda case: mark_reply(item(case[0]), case[1]).careful, cases))
    assert marks == [right for *_, right in cases]


def test_a_formula_that_takes_too_long_is_wrong_and_the_next_is_marked(with_library, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(algebra, "TIME_LIMIT", 0.2)
        mark = mark_reply(item("x+1"), r"\boxed{9^{9^{9^{9}}}}")
    assert (mark.outcome, "in time" in mark.why) == ("wrong", True)
    assert mark_reply(item("x+1"), "1+x").careful


@pytest.mark.parametrize(
    ("gold", "prompt"),
    [("(B)", TOOLS), ("B", "Which one cuts? A) a spoon, B) a saw, C) a pillow"), ("b", TOOLS)],
)
def test_options_inside_the_question_are_read_as_options(gold, prompt):
    replies = ["It is a saw.", "B) a saw", gold, "a spoon", "(A) or (B)"]
    outcomes = [mark_reply(item(gold, prompt), reply).outcome for reply in replies]
    assert outcomes == ["right", "right", "right", "wrong", "unparsed"]
    assert not mark_reply(item(gold, prompt), "B) a saw").correct


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("小明有7个，又买了8个。所以一共有１５个。", True),
        ("答案应该是15个。", True),
        ("共15个。\n问题：2加4是几？\n答案：6", True),
        ("一共有115个。", False),
        ("答案是-15。", False),
    ],
)
def test_a_number_in_a_chinese_sentence(reply, right):
    assert mark_reply(item("15", "7加8是几？", "number"), reply).careful == right


@pytest.mark.parametrize(
    ("reply", "right"), [("故选：B。", True), ("我选择B", True), ("不选B", False)]
)
def test_a_choice_in_chinese(reply, right):
    assert mark_reply(item("B", "哪个？", "mc", ("木头", "铁")), reply).careful == right
