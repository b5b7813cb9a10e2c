"""Counting days forward, to a weekday or to a date."""

from datetime import date, timedelta

from lvwb_tui.suites.draw import Draw, deck
from lvwb_tui.suites.lvw.builtin.families.item import Item

# Spelt out because strftime follows the locale.
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAY_PROMPTS = (
    "Today is {start}. What day of the week will it be in {days} days?",
    "Which weekday comes {days} days after a {start}?",
    "A parcel is posted on a {start} and arrives {days} days later. On which day of the week?",
    "Seeds sown on a {start} sprout {days} days later. Name the day of the week they sprout.",
    "It is {start}, and the exam is {days} days from now. What day of the week is the exam?",
)
_DATE_PROMPTS = (
    "What is the date {days} days after {start}? Write it as YYYY-MM-DD.",
    "Today is {start}. Give the date in {days} days, as YYYY-MM-DD.",
    "An invoice dated {start} is due {days} days later. When is it due? Use YYYY-MM-DD.",
    "Add {days} days to {start} and write the result as YYYY-MM-DD.",
    "A concert on {start} is postponed by {days} days. What is its new date, as YYYY-MM-DD?",
)
_ASKS_FOR_DATE = deck({True: 2, False: 3})


def weekday(draw: Draw) -> Item:
    if draw.deal(_ASKS_FOR_DATE):
        first = date(2023, 1, 1) + timedelta(draw.between(0, 6 * 365))
        days = draw.between(3, 45)
        start, answer = first.isoformat(), (first + timedelta(days)).isoformat()
        prompts = _DATE_PROMPTS
    else:
        # Never whole weeks, which repeating the given day would get right.
        days = 7 * draw.between(0, 4) + draw.between(2, 6)
        answer, prompts = draw.deal(_DAYS), _WEEKDAY_PROMPTS
        start = _DAYS[(_DAYS.index(answer) - days) % 7]
    return Item((start, days), draw.deal(prompts).format(start=start, days=days), "exact", answer)
