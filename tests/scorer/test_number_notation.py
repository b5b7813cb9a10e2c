"""Numbers in mathematical notation and in prose. The readings are model-labelled."""

import pytest

from lvwb_scorer import Item, mark_reply

PROMPT = "A van carries 7 crates of 12 melons. How many melons does it carry?"


def mark(reply, answer="84", prompt=PROMPT):
    return mark_reply(Item("q", "gsm8k", prompt, (), answer, "number", {}), reply)


@pytest.mark.parametrize(
    ("notation", "value"),
    [
        (r"120^{\circ}", "120"),
        (r"-5^\circ\text{C}", "-5"),
        (r"3^4", "81"),
        (r"12^{\text{th}}", "12"),
        ("84p", "84"),
        ("84m^2", "84"),
        (r"(-2)^3", "-8"),
        (r"-2^2", "-4"),
        (r"10^{-2}", "0.01"),
        ("5²", "25"),
        (r"2.5 \cdot 10^{-3}", "0.0025"),
        ("6 × 10⁴", "60000"),
        (r"\sqrt{49}", "7"),
        (r"2\sqrt{9}", "6"),
        (r"\sqrt[3]{27}", "3"),
        (r"0.\overline{9}", "1"),
        (r"\frac12", "0.5"),
        (r"-\frac{3}{4}", "-0.75"),
        (r"\frac{-3}{4}", "-0.75"),
        (r"\frac{1.5}{3}", "0.5"),
        (r"2\tfrac{1}{2}", "2.5"),
        (r"12\,500", "12500"),
        (r"12,\!500", "12500"),
        ("5!", "120"),
        (r"84\text{ cm}^2", "84"),
        (r"84 \, \mathrm{m/s^2}", "84"),
        (r"84\ \frac{\text{km}}{\text{h}}", "84"),
        (r"84\%", "84"),
        (r"84 \text{ in}", "84"),
        (r"84 \text{ pies}", "84"),
        (r"84 \text{ logs}", "84"),
        (r"x = 84", "84"),
        (r"3\sqrt{2} \approx 4.24", "4.24"),
    ],
)
def test_notation_that_has_a_plain_value_is_read(notation, value):
    for reply in (rf"\boxed{{{notation}}}", f"The answer is ${notation}$."):
        assert mark(reply, value).outcome == "right", reply


@pytest.mark.parametrize(
    "formula",
    [
        *(r"3\sqrt{5}", "3√5", "3 sqrt(5)", r"3\pi", "3π", "3 pi", r"3 + \sqrt{2}", r"3 \pm 1"),
        *(r"\sqrt{3}", r"\frac{\pi}{3}", r"\frac{3\pi}{2}", r"\frac{3}{x}", r"\frac{\sqrt{3}}{2}"),
        *("3 + 2i", "3x + 1", "3x^2", "3(x + 1)", "3^n", "3:4", "3 < x < 5", r"3\ln 2", "3e^{2}"),
        *(r"3.\overline{3}", "3^{2}", "(3, 4)", r"3 \text{ and } 5", r"[3, \infty)", "3 - y"),
        *(r"x = 3 \text{ or } x = 5", r"3^{1/2}", r"\binom{3}{2} n", r"3\cos(t)", r"x \geq 3"),
        *("3t + 1", "3r^2", "3 - a", r"3\omega", "3 times the square root of 2", "3 times pi"),
    ],
)
def test_a_number_inside_a_formula_is_not_credited(formula):
    for form in (r"\boxed{{{}}}", "The answer is ${}$.", "Answer: {}", "{}"):
        assert not mark(form.format(formula), "3").careful, form


@pytest.mark.parametrize("formula", ["0^{-1}", "999999^{99}", "9^{9^{9}}", r"\frac{1.5}{0}"])
def test_notation_with_no_finite_value_is_not_credited(formula):
    assert not any(mark(rf"\boxed{{{formula}}}", gold).careful for gold in ("0", "9", "1.5"))


def test_a_formula_is_wrong_and_not_unparsed():
    result = mark(r"\boxed{3√5}", "3")
    assert (result.outcome, result.why) == ("wrong", "The box gives 3√5, not 3.")


@pytest.mark.parametrize(
    "reply",
    [
        "It carries 7 times 12, or 84 melons.",
        "That is 7 x 12, which is 84.",
        "It carries 7 crates times 12 melons, which equals 84 melons.",
        "We get 72 plus 12, i.e. 84.",
        "It carries 168 divided by 2, which comes to 84.",
        "It carries twice 42, or 84 melons.",
        "It carries 50% of 168, which is 84.",
        "The answer is 7 times 12, or 84.",
        "Answer: 7 × 12, which is 84",
        "7 times 12 is 84, so it carries 84 melons.",
        "It carries 84 melons, which is 7 times 12.",
        "84 is 7 times 12.",
        "It carries 84 melons, which is 3 times 28.",
        "It carries 84 melons, which is 7 dozen.",
        "84 melons fill 7 crates.",
        "It carries 7 dozen, or 84 melons.",
        "Answer: 84!",
        "Answer: 84 - i.e. all of them",
        "The answer is 84, 100% sure.",
        "The square root of 7056 is 84.",
        "Answer: 84 - a full load",
        "Answer: 84 melons, and 7 crates",
        "Answer: 84, 12 in each crate",
        "Answer: 84 (7 × 12)",
        "Answer: 84(7 × 12)",
        "It carries 84 melons by 10:30.",
        "It carries **84** melons.",
    ],
)
def test_a_result_in_prose_is_read(reply):
    assert mark(reply).careful_extracted == "84"


@pytest.mark.parametrize(
    "reply",
    [
        "It is 84 or 96.",
        "It is either 7 times 12 or 96.",
        "It is 80-84 or 96.",
        "Answer: 84 and 96",
    ],
)
def test_two_offers_are_no_answer(reply):
    assert not any(mark(reply, gold).careful for gold in ("84", "96"))


@pytest.mark.parametrize(
    ("prompt", "reply", "value"),
    [
        ("Al has 5 cats and 3 dogs, and gets 2 cats. How many cats?", "7 cats and 3 dogs.", "7"),
        ("Al has 5 cats and 3 dogs, and gets 2 cats. How many dogs?", "7 cats and 3 dogs.", "3"),
        ("Al has 6 pens and gives 3 away. How many are left?", "Of 6 pens, 3 remain.", "3"),
        ("Al had 9 pens and lost some. He has 4 pens. How many now?", "He has 4 pens.", "4"),
        ("A film lasts 2 hours. How many minutes?", "It is 120 minutes, or 2 hours.", "120"),
        ("What is the profit?", "She makes a loss of $30.", "-30"),
        ("What is the profit or loss?", "She makes a loss of $30.", "30"),
        ("What is the loss?", "She makes a loss of $30.", "30"),
        ("What is the profit?", "After a $30 loss, her profit is $50.", "50"),
        ("How much more does Al earn than Bo?", "Bo earns $15 less than Al.", "15"),
    ],
)
def test_the_question_decides_which_number_answers_it(prompt, reply, value):
    assert mark(reply, prompt=prompt).careful_extracted == value


@pytest.mark.parametrize(
    ("prompt", "reply", "gold", "right"),
    [
        ("What is the probability of rain?", "Answer: 40%", "0.4", True),
        ("What is the probability of rain?", "Answer: 2/5", "40", True),
        ("What is the probability of rain?", "Answer: 40", "0.4", False),
        ("What is the probability of rain?", "Answer: 0.4%", "40", False),
        ("What is the probability of rain, in percent?", "Answer: 0.4", "40", False),
        ("What is the probability of rain? Give a decimal.", "Answer: 40%", "0.4", False),
        ("What is Al's share of the $200?", "Answer: 0.4", "40", False),
        ("What is Al's share?", "Answer: $0.40", "40", False),
        ("The probability is 1/m. Find m + 30.", "Answer: 0.4", "40", False),
        ("How many cents is it?", "Answer: 0.4", "40", False),
    ],
)
def test_a_share_may_be_a_percentage_where_the_question_allows_both(prompt, reply, gold, right):
    assert mark(reply, gold, prompt).careful == right
