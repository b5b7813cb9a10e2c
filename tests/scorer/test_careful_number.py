"""Numeric replies in the styles of tiny models. The readings are model-labelled."""

import pytest

from lvwb_scorer import Item, mark_reply

PROMPT = "Tom has 6 boxes of 8 eggs. How many eggs does he have?"


def mark(reply, cut_off=False, prompt=PROMPT, answer="48", meta=None):
    item = Item("q", "gsm8k", prompt, (), answer, "number", meta or {})
    return mark_reply(item, reply, cut_off=cut_off)


@pytest.mark.parametrize(
    "reply",
    [
        *("48", "48.", "48 eggs", "**48**", "$48.00", "48%", "<48>", "forty-eight", "#### 48"),
        *("6 x 8 = 48", "6*8=<<6*8=48>>48\nA: 48", "Answer: 6 × 8 = 48", "Answer: 48 = 6 × 8"),
        *("Answer: 48kg", "Answer: €48", "Answer: about 48", "Answer: 96/2", "Answer: x = 48"),
        "Answer: 48 (6 boxes of 8)",
        "Answer: 48, since 48 / 6 = 8",
        "Answer: 48 eggs, 8 in each box",
        "Answer: 48 cm^2",
        "Answer: 48. That is 4 dozen.",
        "The answer is 48, not 14.",
        "The answer is not 14. It is 48.",
        "The final answer is $\\boxed{48}$ for 6 boxes.",
        "\\boxed{48 \\text{ eggs}}",
        "\\boxed{\\$48}",
        "### Final Answer\n\\[\n48\n\\]\nThat took 2 steps.",
        "Answer: Tom has 48 eggs in 6 boxes.",
        "Answer: Tom has 48 eggs.\nExplanation: each of the boxes holds 8.",
        "Answer: Tom has 6 boxes.\nEach holds 8.\nSo he has 48 eggs.",
        "Answer:\n1. Count 6 boxes.\n2. Multiply by 8 to get 48.",
        "Answer: 6 boxes hold 8 each.\nSo he has 6 * 8 = 48 eggs.",
        "Answer: 14\nNo, multiply.\nAnswer: 48",
        "Answer: 48\nIf one box broke, the answer would be 40.",
        "48\n\nThere are 6 boxes and each holds 8.",
        "Tom has 48 eggs in his 6 boxes.",
        "Tom has **48** eggs, or 4 dozen.",
        "Answer: A total of 48 eggs.\n\nGood luck with 5th grade!",
        "Tom has 48 eggs, since each box has 8.",
        "48 eggs\n\nHe has 6 boxes with 8 each.",
        "6 boxes\n8 eggs in each\nThat makes 48 eggs.",
        "The number of eggs is 48, which is 6 times 8.",
        "Tom has 48 eggs (4 dozen).",
        "He has 48 eggs. I hope that one helps!",
        "Step 1: multiply to get 48.\nStep 2: report the result.",
        "Answer: 48\n\nQuestion: Ann has 3 pens and buys 4. How many now?\nAnswer: 7",
        "He has 48 eggs.\n\nAnn has 3 pens and buys 7. How many has she now?\nAnswer: 10",
        f"Question: {PROMPT}\nAnswer: 48",
        "How many boxes are there?\nAnswer: 6\nHow many eggs is that?\nAnswer: 48",
    ],
)
def test_reads_the_number(reply):
    result = mark(reply)
    assert (result.careful_extracted, result.outcome) == ("48", "right")


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("Answer: 1,200, as shown", "1200"),
        ("\\boxed{1{,}200}", "1200"),
        ("Answer: -$5", "-5"),
        ("Answer: –5", "-5"),
        ("It falls to −5.", "-5"),
        ("Answer: negative 5", "-5"),
        ("10-4=6", "6"),
        ("Answer: .5", "0.5"),
        ("\\boxed{\\dfrac{3}{4}}", "0.75"),
        ("Answer: 2 1/2 hours", "2.5"),
        ("Answer: 2½", "2.5"),
        ("Answer: 1.5 million", "1500000"),
        ("Answer: 1e3", "1000"),
        ("Answer: 2 hours or 120 minutes", "2"),
        ("The letter r appears three times.", "3"),
        ("It appears twice.", "2"),
    ],
)
def test_number_forms(reply, value):
    assert mark(reply).careful_extracted == value


@pytest.mark.parametrize(
    "reply",
    [
        *("Don't know", "No one can say.", "Answer: ,", "Answer: <answer>", PROMPT),
        *("Answer: 48 or 50", "Answer: 48-50", "It is 14 or 48.", "Answer: 6 × 8", "48 + 2"),
        "There are 48 ways to look at it.\nAnswer: I don't know",
        "The answer is not 48.",
        "1. Read the question.\n2. Think about it.",
    ],
)
def test_finds_no_number(reply):
    assert mark(reply).outcome == "unparsed"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("48\n\nHere is how: first take the 6", "right"),
        ("The answer is 48. To see why, take 6", "right"),
        ("Answer: 48\n" * 30 + "Answer: 4", "right"),
        ("The answer is 48. " * 30 + "The answer is 4", "right"),
        ("Answer: 14\nThis is because 6 +", "wrong"),
        ("First, 6 * 8 = 48. Then we", "out_of_budget"),
        ("Answer: 48 ×", "out_of_budget"),
        ("Answer: Tom starts with 48 eggs and then", "out_of_budget"),
        ("Answer:\n1. Find the", "out_of_budget"),
        ("To find the answer, we take 48", "out_of_budget"),
    ],
)
def test_cut_off(reply, outcome):
    assert mark(reply, cut_off=True).outcome == outcome


@pytest.mark.parametrize(
    "time", ["2.5 hours", "2 and a half hours", "2 hours and 30 minutes", "150 minutes"]
)
def test_a_floored_distance_is_judged_by_its_true_value(time):
    item = {
        "prompt": f"A bus drives at 45 km/h for {time}. How far does it go?",
        "answer": "112",
        "meta": {"family": "word_problem"},
    }
    true, floored = mark("112.5", **item), mark("112", **item)
    assert (true.correct, true.careful) == (False, True)
    assert (floored.correct, floored.careful) == (True, False)


@pytest.mark.parametrize(
    ("speed", "answer", "meta"),
    [
        (44, "110", {"family": "word_problem"}),
        (45, "100", {"family": "word_problem"}),
        (45, "112", {}),
    ],
)
def test_other_golds_stand(speed, answer, meta):
    prompt = f"A bus drives at {speed} km/h for 2.5 hours. How many whole km does it go?"
    assert mark(answer, prompt=prompt, answer=answer, meta=meta).careful
