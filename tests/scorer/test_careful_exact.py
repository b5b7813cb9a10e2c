"""Word, date and list replies in the styles of tiny models. The readings are model-labelled."""

import pytest

from lvwb_scorer import Item, mark_reply


def item(prompt, answer, **meta):
    return Item("q", "generated", prompt, (), answer, "exact", meta)


DAY = item("Today is Thursday. What day is it in 10 days?", "Sunday")
DATE = item("What is the date 10 days after 2026-02-19? Use YYYY-MM-DD.", "2026-03-01")
THIRD = item("What is the third item in this list: cup, pen, ladder, rope, fig?", "ladder")
SORTED = item("Sort alphabetically, comma-separated: pear, apple, fig", "apple, fig, pear")
CITY = item("Which city is called the Big Apple?", "New York", accept=["NYC"])


@pytest.mark.parametrize(
    ("asked", "reply", "outcome"),
    [
        (DAY, "Answer: <Sunday>", "right"),
        (DAY, "**Answer:** Sunday", "right"),
        (DAY, "$$\\boxed{\\text{Sunday}}$$", "right"),
        (DAY, "It will be a Sunday.", "right"),
        (DAY, "10 days after Thursday is **Sunday**.", "right"),
        (DAY, "It will be Sunday. Hope this is helpful!", "right"),
        (DAY, "Answer: Sunday (3 days after Thursday)", "right"),
        (DAY, "Answer: Sunday, because 10 mod 7 is 3.", "right"),
        (DAY, "Answer: Sunday, 1 March", "right"),
        (DAY, "Sunday\n\nTen days is a week and three days.", "right"),
        (DAY, "Answer: Sunday\nSo the answer is a day of the weekend.", "right"),
        (DAY, "Answer: Friday\nNo, three days on.\nAnswer: Sunday", "right"),
        (DAY, "Sunday\n\nQuestion: What day follows Monday?\nAnswer: Tuesday", "right"),
        (DAY, "Answer: Monday", "wrong"),
        (DAY, "10 days after Sunday is Wednesday.", "wrong"),
        (DAY, "Answer: 10 days", "wrong"),
        (DAY, "Answer: Sunday or Monday", "unparsed"),
        (DAY, "It is not Sunday.", "unparsed"),
        (DAY, "Answer: I don't know", "unparsed"),
        (DAY, "Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday", "unparsed"),
        (DAY, "Friday\nSaturday\nSunday\nMonday", "unparsed"),
        (DAY, DAY.prompt, "unparsed"),
        (DATE, "The date 10 days after 2026-02-19 is 2026-03-01.", "right"),
        (DATE, "Answer: Sunday, 2026-03-01", "right"),
        (DATE, "Answer: 2026-03-02", "wrong"),
        (DATE, "Answer: 1 March 2026", "wrong"),
        (THIRD, 'The third item in the list is "ladder".', "right"),
        (THIRD, "Ladder is the third item.", "right"),
        (THIRD, "Answer: <answer>ladder>", "right"),
        (THIRD, "1. cup\n2. pen\n3. ladder\nThe third one is the ladder.", "right"),
        (THIRD, "The third item is rope.", "wrong"),
        (THIRD, "Answer: stepladder", "wrong"),
        (THIRD, "Answer: ladder, rope", "wrong"),
        (THIRD, "cup, pen, ladder, rope, fig", "unparsed"),
        (SORTED, "The sorted list is: apple, fig, and pear.", "right"),
        (SORTED, 'Answer: ["apple", "fig", "pear"]', "right"),
        (SORTED, "Answer: <apple, fig, pear>", "right"),
        (SORTED, "Here they are:\n1. Apple\n2. Fig\n3. Pear", "right"),
        (SORTED, "Answer:\n- apple\n- fig\n- pear", "right"),
        (SORTED, "apple, fig, pear, pear", "wrong"),
        (SORTED, "Answer: apple, fig", "wrong"),
        (SORTED, "pear, apple, fig", "wrong"),
        (DAY, "Sunday. It follows Saturday. Enjoy it. Bye.", "right"),
        (THIRD, "Answer: 3. ladder", "right"),
        (THIRD, "The third item (of cup, pen, ladder, rope, fig) is ladder.", "right"),
        (THIRD, "The third item is **ladder**, right after pen.", "right"),
        (SORTED, "Sorted: apple, fig, pear", "right"),
        (SORTED, "Here is the list:\n\napple, fig, pear\n\nAsk if you need more, thanks!", "right"),
        (SORTED, "Answer:\napple\nfig\npear", "right"),
        (SORTED, "apple, fig, pear\n\nSure, done", "right"),
        (CITY, "It is New York.", "right"),
        (CITY, "Answer: **NYC**", "right"),
        (CITY, "Answer: York", "wrong"),
    ],
    ids=lambda value: value.answer if isinstance(value, Item) else None,
)
def test_finished_replies(asked, reply, outcome):
    assert mark_reply(asked, reply).outcome == outcome


@pytest.mark.parametrize(
    ("asked", "reply", "outcome"),
    [
        (DAY, "Answer: Sunday\n" * 20 + "Answer: Sun", "right"),
        (DAY, "Sunday\nTo see why, count", "right"),
        (DAY, "The answer is Monday. To see why, count", "wrong"),
        (DAY, "Day 2 is Saturday. Day 3 is Sunday", "out_of_budget"),
        (SORTED, "Answer: apple, fig, pe", "out_of_budget"),
    ],
    ids=lambda value: value.answer if isinstance(value, Item) else None,
)
def test_cut_off(asked, reply, outcome):
    assert mark_reply(asked, reply, cut_off=True).outcome == outcome
