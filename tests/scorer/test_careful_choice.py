"""Multiple-choice replies in the styles of tiny models. The readings are model-labelled."""

import pytest

from lvwb_scorer import Item, mark_reply

METALS = ("Iron", "Mercury", "Copper", "Zinc")
ECHO = "A) Iron\nB) Mercury\nC) Copper\nD) Zinc"
VERDICTS = ("Yes", "No", "Cannot be determined")
TEN = ("2", "4", "8", "12", "0.5", "-2", "24", "1,200", "3/4", "None of the above")


def mark(reply, choices=METALS, cut_off=False):
    item = Item("q", "mmlu", "Which metal is liquid at room temperature?", choices, "B", "mc", {})
    return mark_reply(item, reply, cut_off=cut_off)


@pytest.mark.parametrize(
    "reply",
    [
        *("B", "b", "B.", "(B)", "b)", "[B]", "<B>", "**B**", "*B*", "$B$", "`B`", '"B"', "- B"),
        *("B) Mercury", "B Mercury", "**B** Mercury", "B: Mercury", "B - Mercury", "B (Mercury)"),
        *("Option B", "Mercury", "mercury.", "B, because it melts at -39 C.", "B) Quicksilver"),
        "Answer: $\\boxed{\\text{B}}$",
        "\\[\n\\boxed{\\textbf{(B) } \\text{Mercury}}\n\\]",
        "\\boxed{Mercury}",
        "### Final Answer\n\n**B) Mercury**",
        "**Final Answer:**\n$$\nB\n$$",
        "Answer:\n- B",
        "Answer: - B) Mercury",
        "Answer：B",
        "答案：B",
        "ANSWER = B",
        "Answer B",
        "The correct answer is B) Mercury, and A) Iron is wrong.",
        "Answer - B",
        '{"answer": "B"}',
        "<answer>\nB\n</answer>",
        "Answer: <b>B</b>",
        "<answer: B>",
        "Answer: <answer>\nB",
        "Answer: <Mercury>",
        "Answer: The answer is (B).",
        "The answer is: **B**",
        "The answer is option B, mercury.",
        "The answer is clearly B",
        "The answer to this question is B.",
        "The correct option is B.",
        "The letter of the correct option is B.",
        "Correct option: B",
        "I would choose B.",
        "I think it's B.",
        "I think B is correct.",
        "B is the correct answer.",
        "Option A is wrong. Option B is correct. Option C is wrong.",
        "Not A. It is B.",
        "It is not iron but mercury.",
        "The answer is not A, it is B.",
        "The answer is B, not A.",
        "Answer: B. The answer is not C.",
        "Answer: B, I think.",
        "Answer: B, A is a solid.",
        "Answer: Mercury, because iron and zinc are solid.",
        "Answer: B\nA common wrong answer is C.",
        "Answer: B\nIf it were heated, the answer would be D.",
        "B\nIf it were heated, the answer would be D.",
        "Answer: B\nI hope this answer is a help.",
        "Answer: A\nWait, the correct option is B.",
        "Answer: A\nIs that really liquid when cold?\nAnswer: B",
        "A metal that flows is rare. Answer: B",
        "Iron is solid. Copper is solid. Zinc is solid. That leaves mercury.",
        "The liquid one is mercury. Iron and zinc are solid.",
        f"{ECHO}\n\nB",
        f"{ECHO}\n\nAnswer: B",
        f"B) Mercury\n\n{ECHO}",
        "A) Iron\nB) Mercury ✓\nC) Copper\nD) Zinc",
        "A) Iron - incorrect\nB) Mercury - correct\nC) Copper - incorrect",
        "B\nC) Copper is solid.\nD) Zinc is solid.",
        "A: solid\nB: liquid\nC: solid\nSo the answer is B.",
        f"Question: Which metal is liquid at room temperature?\n{ECHO}\nAnswer: B",
        "B\n\nQuestion: Which metal rusts?\nA) Iron\nB) Gold\nAnswer: A",
        "Answer: B\n\nWhich of these metals rusts?\nA) Iron\nB) Gold\nAnswer: A",
        "Answer: B\n\n**Question 2:** Which metal is red?\nAnswer: C",
        "B<|im_end|>\n<|im_start|>user\nAnd the red one? Answer: C",
        "Iron is solid.\r\n\r\nAnswer:\r\nB\r\n",
        "<think>The answer is A.</think>\n\nB",
    ],
)
def test_reads_the_chosen_option(reply):
    result = mark(reply)
    assert (result.careful_extracted, result.outcome) == ("B", "right")


@pytest.mark.parametrize(
    "reply",
    [
        *("", "Don't know", "Answer: Don't know", "Answer: None of the above", "Answer: E"),
        *("not A", "Answer: not A", "The answer is not B.", "It can't be mercury."),
        *("B is wrong.", "B) Mercury is incorrect.", "Option B is not correct."),
        *("A or B", "Answer: A and B", "Answer: A, B, C", "Answer: (A) or (B)", "Answer: B/C"),
        *("A\nB\nC\nD", "A B C D", "A) Iron B) Mercury C) Copper D) Zinc", "Iron\nMercury\nZinc"),
        "Answer: B) Mercury or C) Copper",
        "The answer is either B or C.",
        "\\boxed{B} or \\boxed{C}",
        "Answer: B\nAnswer: I don't know",
        "Answer: <answer>",
        "A metal is a material that conducts.",
        "The answer is a metal.",
        "Answer: A liquid metal",
        "Be careful. Copying is bad.",
        "Iron is solid. Mercury is liquid. Zinc is solid.",
        "B) Mercury\nC) Copper\nD) Zinc",
        f"Answer:\n{ECHO}",
        f"Which metal is liquid at room temperature?\n\n{ECHO}\n\nReply with the letter only.",
        "Is it mercury?",
    ],
)
def test_finds_no_choice(reply):
    result = mark(reply)
    assert (result.careful_extracted, result.outcome) == ("", "unparsed")


@pytest.mark.parametrize(
    ("choices", "reply", "letter"),
    [
        (METALS, "Answer: A) Mercury", "A"),
        (METALS, "The answer is A because it is heavy.", "A"),
        (METALS, "Answer: **A** seems likeliest", "A"),
        (METALS, "A) Mercury\n\nThe correct answer is Mercury.", "A"),
        (("Aa bb", "aa Bb"), "aa Bb", "B"),
        (VERDICTS, "No, it does not follow.", "B"),
        (VERDICTS, "Yes. There is no gap in the chain.", "A"),
        (VERDICTS, "The answer is no.", "B"),
        (VERDICTS, "It cannot be determined.", "C"),
        (VERDICTS, "Answer: Cannot be determined", "C"),
        (VERDICTS, "No blick is a dax, and nobody knows more.", ""),
        (VERDICTS, "Answer: No idea", ""),
        (VERDICTS, "Answer: yes or no", ""),
        (TEN, "Answer: I", "I"),
        (TEN, "Answer: I think it is 24.", "G"),
        (TEN, "I am unable to work it out.", ""),
        (TEN, "Answer: None of the above", "J"),
        (TEN, "Answer: -2", "F"),
        (TEN, "The answer is $\\frac{3}{4}$.", "I"),
        (TEN, "So the total is 1,200.", "H"),
        (TEN, "Step 2 uses the lemma.\nThe result is 4.5.", ""),
        (("A", "O", "B", "AB"), "B", "B"),
        (("A", "O", "B", "AB"), "Answer: AB", "D"),
        (("A virus", "A fungus", "E. coli", "A prion", "A mite"), "Answer: A fungus", "B"),
        (("A virus", "A fungus", "E. coli", "A prion", "A mite"), "E. coli", "C"),
        (("Heat", "Light", "A and B", "Neither"), "Answer: C) A and B", "C"),
        (("Heat", "Light", "A and B", "Neither"), "Answer: A and B", "C"),
        (("(ii) only", "(i) and (iii) only"), "The correct answer is (i) and (iii) only.", "B"),
        (("Paris", "Paris and Rome"), "It must be Paris and Rome.", "B"),
    ],
)
def test_awkward_options(choices, reply, letter):
    assert mark(reply, choices).careful_extracted == letter


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("B) Mercury. It melts at about minus", "right"),
        ("The liquid one is mercury. It melts at", "right"),
        ("The answer is B. " * 40 + "The answer is", "right"),
        ("Answer: C\n" * 40 + "Ans", "wrong"),
        ("Let us start with mercury, which", "out_of_budget"),
        ("Let us go through them.\nA) Iron", "out_of_budget"),
        ("A) Iron\nB) Merc", "out_of_budget"),
        ("Mercury is a metal. " * 40, "out_of_budget"),
        ("<think></think>", "out_of_budget"),
    ],
)
def test_cut_off(reply, outcome):
    assert mark(reply, cut_off=True).outcome == outcome


def test_why_names_the_rule_and_both_letters():
    assert mark("\\boxed{C}").why == "The box gives C, not B."
