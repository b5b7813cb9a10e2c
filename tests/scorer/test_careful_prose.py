"""Short text answers inside sentences. The readings are model-labelled."""

import pytest

from lvwb_scorer import Item, mark_reply


def item(prompt, answer):
    return Item("q", "questions", prompt, (), answer, "exact", {})


PAINTER = item("Who painted the Mona Lisa?", "Leonardo da Vinci")
OCEAN = item("What is the largest ocean?", "Pacific")
AUTHOR = item("Who wrote Hamlet?", "Shakespeare")
LINUX = item("Who created Linux?", "Linus Torvalds")
COW = item("Which animal says moo?", "cow")
LS = item("Which command lists files in Unix?", "ls")
STATE = item("Which state has Richmond as its capital?", "Virginia")
ECHO = item("Which is larger, the Pacific or the Atlantic?", "Pacific")


@pytest.mark.parametrize(
    ("asked", "reply", "outcome"),
    [
        (PAINTER, "The Mona Lisa is attributed to Leonardo da Vinci.", "right"),
        (OCEAN, "The largest ocean is the Pacific Ocean.", "right"),
        (OCEAN, "The Pacific Ocean is the largest ocean. It is deep.", "right"),
        (AUTHOR, "William Shakespeare", "right"),
        (AUTHOR, "Answer: William Shakespeare", "right"),
        (AUTHOR, "Hamlet was written by **William Shakespeare** in 1600.", "right"),
        (COW, 'The animal that says "moo" is the African elephant.', "wrong"),
        (COW, "The animal that says moo is the scowling cowbird.", "wrong"),
        (AUTHOR, "Shakespeare wrote Hamlet.\nAnswer: Christopher Marlowe", "wrong"),
        (AUTHOR, "Hamlet was not written by William Shakespeare.", "unparsed"),
        (AUTHOR, "I am sorry, I have never read Hamlet.", "unparsed"),
        (AUTHOR, AUTHOR.prompt, "unparsed"),
    ],
)
def test_finished_replies(asked, reply, outcome):
    assert mark_reply(asked, reply).outcome == outcome


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        (AUTHOR, "Hamlet was written by William Shakespeare or by Marlowe."),
        (AUTHOR, "Hamlet was written by Marlowe, William Shakespeare and Kyd."),
        (AUTHOR, "Hamlet was written by Shakespeare's friend Marlowe."),
        (AUTHOR, "Hamlet was written by Kit Marlowe, who knew Shakespeare."),
        (AUTHOR, "Some say William Shakespeare wrote Hamlet."),
        (AUTHOR, "William Shakespeare wrote Hamlet. No, it was Kit Marlowe."),
        (AUTHOR, "Did William Shakespeare write Hamlet?"),
        (OCEAN, "The Pacific Ocean is big. The largest ocean is the Atlantic Ocean."),
        (OCEAN, "The Atlantic Ocean is larger than the Pacific Ocean."),
        (OCEAN, "The largest ocean is the Atlantic Ocean followed by the Pacific."),
        (OCEAN, "The oceans are:\n- Pacific Ocean\n- Atlantic Ocean\n- Indian Ocean"),
        (STATE, "The state is West Virginia."),
        (ECHO, "You ask about the larger Pacific Ocean."),
    ],
)
@pytest.mark.parametrize("cut_off", [False, True])
def test_a_mention_is_not_an_answer(asked, reply, cut_off):
    assert not mark_reply(asked, reply, cut_off=cut_off).careful


@pytest.mark.parametrize(
    ("asked", "reply", "outcome"),
    [
        (LINUX, "Linux is attributed to Linus Torvalds, a Finnish engineer. He was", "right"),
        (OCEAN, "The largest ocean is the Pacific Ocean, which is about 341,000", "right"),
        (LS, "The command to list files is:\n\n```\nls -l\n```\n\nThis command lists", "right"),
        (OCEAN, "The largest ocean is the Indian Ocean, which is about", "wrong"),
        (OCEAN, "The largest ocean is bigger by far than the Pacific", "out_of_budget"),
        (OCEAN, "Step 1: Find the largest ocean.\nThe Pacific Ocean is one. The", "out_of_budget"),
    ],
)
def test_cut_off(asked, reply, outcome):
    assert mark_reply(asked, reply, cut_off=True).outcome == outcome


def test_the_reason_admits_a_mention():
    why = mark_reply(AUTHOR, "Hamlet was not written by William Shakespeare.").why
    assert why == 'The reply mentions "Shakespeare", but does not give it as its one answer.'
