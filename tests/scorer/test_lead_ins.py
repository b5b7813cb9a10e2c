"""Options that a reply offers or only brings up. The readings are model-labelled."""

import pytest

from lvwb_scorer import Item, mark_reply

QUESTION = "Which gas do plants take in to make sugar?"
GASES = ("Oxygen", "Nitrogen", "Carbon dioxide", "Argon")
ECHO = "A) Oxygen\nB) Nitrogen\nC) Carbon dioxide\nD) Argon"


def letter(reply, cut_off, question=QUESTION):
    item = Item("q", "mmlu", question, GASES, "C", "mc", {})
    return mark_reply(item, reply, cut_off=cut_off).careful_extracted


@pytest.mark.parametrize(
    "lead_in",
    [
        "The gas in question is:",
        "Plants make sugar by taking in:",
        "To make sugar, plants take in:",
        "The gas that plants take in is",
        "Based on the information given, the most suitable gas would be:",
        "Of the options, the one that fits is:",
        "Among the given choices, the gas used in photosynthesis is:",
        "After ruling out the inert gases, we are left with:",
        "Photosynthesis needs a source of carbon. Therefore:",
        "Sure! Here is the answer:",
        "Here's my pick:",
        "My choice:",
        "These facts suggest:",
        "The best example of this is:",
        "The gas that could do this is:",
        "The gas for this plant, which has not wilted, is:",
        "The correct completion of the sentence is:",
        "The statement that best describes this is:",
        "This process depends on:",
        "To answer this, recall photosynthesis. The gas is:",
        "**The gas required is:**",
    ],
)
@pytest.mark.parametrize("option", ["C) Carbon dioxide", "A) Oxygen"])
def test_an_option_after_a_lead_in_is_the_answer(lead_in, option):
    for reply in (f"{lead_in}\n\n{option}\n\nThis is", f"{lead_in}\n**{option[:-2]}"):
        assert letter(reply, cut_off=True) == option[0], reply


@pytest.mark.parametrize(
    "reply",
    [
        "The gas is C) Carbon dioxide, which enters through the",
        "The gas that they take in is **C. Carbon dioxide**. Leaves have",
        "The gas that plants take in is **carbon dioxide** (C). It enters",
        "The gas is (C) carbon dioxide because sugar holds",
        "The gas is:\n\nC) Carbon dioxide, which enters through the",
        "The gas is:\n\nC\n\nExplanation: the",
        "The gas is:\n\nC. CO2\n\nExplanation: the",
        "The gas is:\n\nCarbon dioxide\n\nExplanation: the",
        "The gas is:\n\n- C) Carbon dioxide\n\nPlants give off oxygen and",
        "Plants photosynthesise.\n\nC) Carbon dioxide\n\nThis gas",
        f"{ECHO}\n\nThe gas is:\n\nC) Carbon dioxide\n\nIt",
        "The gas is:\n\nC) Carbon dioxide\n\nWhy the other options are wrong:\n\nA) Oxygen",
        "The gas is:\n\nC) Carbon dioxide\n\nHere is why:\n\nA) Oxygen is given off.\nB) Nit",
        "The gas is:\n\nA) Oxygen\n\nWait, that is waste. The gas is:\n\nC) Carbon dioxide\n\nIt",
    ],
)
def test_an_answer_given_before_the_cut_stands(reply):
    assert letter(reply, cut_off=True) == "C"


@pytest.mark.parametrize(
    "reply",
    [
        "The options are:\n\nA) Oxygen",
        "The possible gases are:\n\nA) Oxygen",
        "The four gases given are:\n\nA) Oxygen\nB",
        "The question is:\n\nA) Oxygen",
        "Here are the gases:\n\nA) Oxygen",
        "Let's analyse each option:\n\n**A) Oxygen**\n\nPlants give",
        "Let's go through them one by one.\n\nC) Carbon dioxide\n\nPlants",
        "The first option is:\n\nA) Oxygen\n\nPlants give",
        "We can rule out:\n\nB) Nitrogen\n\nIt is",
        "The gas is definitely not:\n\nD) Argon\n\nIt is",
        "A common mistake is:\n\nA) Oxygen\n\nBut plants",
        "One might think that it is:\n\nA) Oxygen\n\nHowever",
        "Many people believe that it is:\n\nA) Oxygen\n\nHowever, plants",
        "The gas is:\n\nA) Oxygen\n\nThis is wrong, because",
        "The gas is:\n\nA) Oxygen\n\nNo, wait. Plants",
        "The gas is:\n\nA) Oxygen\nB) Nitrogen\nC) Carb",
        "The gas is:\n\nA) Oxygen or C) Carbon dioxide, depending",
        "The gas is:\n\nA",
        "The gas is:\n\nA gas that",
        "Which gas do plants take in to make sugar?\n\nA) Oxygen",
        "Plants take in which gas to make sugar:\n\nA) Oxygen\nB) Nit",
        "If it were night, the gas would be A) Oxygen, but",
        "Let's look at option B) Nitrogen. It is",
        "The gas given off is A) Oxygen and the gas taken in is C) Carbon dioxide, so",
        "Option A is oxygen, which plants",
        "For example, a gas is:\n\nA) Oxygen\n\nPlants",
        "The gas could be:\n\nA) Oxygen\n\nPlants",
        "Step 1: Compare it with:\nA) Oxygen",
        "You can choose from:\n\nA) Oxygen",
        "Let's start with:\n\nA) Oxygen\n\nIt is",
        "The gases are:\n\nOxygen\nNitrogen\nCarb",
        "The gases are:\n\nOxygen\nCarbon di",
        "The gas is:\n\nOxygen\n\nNo, wait. Plants",
        "Call the amount A. The equation is:\n\nA - 6 = 54\n\nSo",
        "Plants breathe.\nThey have leaves.\nThey hold cells.\nThe input is:\nB: 6 molecules\nThen",
        "Plants need several things.\n\nA) Oxygen\n\nPlants give",
    ],
)
def test_an_option_that_is_only_brought_up_is_no_answer(reply):
    assert letter(reply, cut_off=True) == ""


def test_a_denial_that_repeats_the_question_raises_no_doubt():
    reply = "The gas that is not a compound or a reactant is:\n\nD) Argon\n\nIt"
    assert letter(reply, True, "Which gas is not a reactant?") == "D"
    assert letter(reply, True) == ""


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("B) Nitrogen\n\nSorry, the right option is:\n\nC) Carbon dioxide", "C"),
        ("A) Oxygen is given off.\nB) Nitrogen is inert.\n\nAnswer:\nC) Carbon dioxide", "C"),
        ("A) Oxygen\nB) Nitrogen\n\nSo the gas is:\n\nC) Carbon dioxide", "C"),
        ("B) Nitrogen\n\nWhy not the rest?\n\nC) Carbon dioxide is rare.\nD) Argon is inert.", "B"),
        ("A) Oxygen\n\nIncorrect options:\nB) Nitrogen\nC) Carbon dioxide\nD) Argon", "A"),
        ("Answer:\nA) Oxygen\n\nB) Nitrogen is inert.\nC) Carbon dioxide is waste.", "A"),
        (f"The answer is:\n\nB) Nitrogen\n\nThe options were:\n{ECHO}", "B"),
        ("Answer: C\n\nThe incorrect options are:\n\nD) Argon", "C"),
        ("A) Oxygen\n\nB) Nitrogen is inert.\n\nC) Carbon dioxide is the correct one.", "C"),
        (f"The correct answer is:\n\n{ECHO}", ""),
        ("The correct answers are:\n\nA) Oxygen\nC) Carbon dioxide", ""),
        ("A) Oxygen\n\nNow the other options:\n\nB) Nitrogen\nC) Carbon dioxide", ""),
        ("A) Oxygen is a gas.\nB) Nitrogen is a gas.\nC) Carbon dioxide is a gas.", ""),
        ("Answer: <answer> -> C", "C"),
        ("Answer: <answer> is C", "C"),
        ("Answer: <letter> = C", "C"),
        ("Answer: <B> = Nitrogen", "B"),
        ("Answer: <answer> = Carbon dioxide", "C"),
        ("Answer: <answer> = A or C", ""),
    ],
)
def test_an_answer_is_told_from_a_list_of_options(reply, expected):
    assert letter(reply, cut_off=False) == expected
