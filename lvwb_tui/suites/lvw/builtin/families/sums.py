"""Generates arithmetic: expressions, word problems, and days counted forward."""

from collections.abc import Callable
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
_PROMPTS = (
    "What is {}?",
    "Calculate {}.",
    "Work out {}.",
    "Find the value of {}.",
    "Evaluate this expression: {}",
    "What does {} come to?",
)
# a and b have two digits, c and d one, and p is c times d.
_EXPRESSIONS: dict[str, Callable[[int, int, int, int], int]] = {
    "{a} + {b} - {c}": lambda a, b, c, d: a + b - c,
    "{a} - {b} + {c}": lambda a, b, c, d: a - b + c,
    "{a} + {c} * {d}": lambda a, b, c, d: a + c * d,
    "{a} * {c} - {b}": lambda a, b, c, d: a * c - b,
    "({a} + {b}) * {c}": lambda a, b, c, d: (a + b) * c,
    "{c} * ({a} - {b})": lambda a, b, c, d: c * (a - b),
    "{a} + {p} / {c}": lambda a, b, c, d: a + d,
    "{a} * {c} + {b} * {d}": lambda a, b, c, d: a * c + b * d,
    "{a} - ({b} - {c}) + {d}": lambda a, b, c, d: a - (b - c) + d,
    "({a} - {c}) * {d} + {b}": lambda a, b, c, d: (a - c) * d + b,
    "{p} / {d} + {a} - {b}": lambda a, b, c, d: c + a - b,
    "{a} + {b} - {c} * {d}": lambda a, b, c, d: a + b - c * d,
}
# a is 40 to 95, b is 11 to 35, c and d are 2 to 6, and p is a times c.
_STORIES: dict[str, Callable[[int, int, int, int], float]] = {
    "A [baker|grocer|cook] has {a} [eggs|lemons|onions], buys {b} more and gives away {c}. "
    "How many are left?": lambda a, b, c, d: a + b - c,
    "A [bus|tram|ferry] carries {a} passengers. At the next stop {b} get off and {c} get on. "
    "How many passengers are on board now?": lambda a, b, c, d: a - b + c,
    "A customer buys {c} [notebooks|mugs|candles] at {d} euros each and pays with a 50 euro "
    "note. How many euros is the change?": lambda a, b, c, d: 50 - c * d,
    "A [train|lorry|coach] travels at {a} km/h for {c} and a half hours. "
    "How many kilometres does it cover?": lambda a, b, c, d: a * (c + 0.5),
    "A [hall|theatre|classroom] has {c} rows of {b} seats, and {d} seats are taken. "
    "How many seats are empty?": lambda a, b, c, d: c * b - d,
    "A [farmer|gardener] packs {p} [plums|bulbs|apples] equally into {c} crates, then takes {d} "
    "out of one crate. How many remain in that crate?": lambda a, b, c, d: a - d,
    "A [plumber|mechanic|locksmith] charges {b} dollars to come out, plus {a} dollars an hour. "
    "How many dollars does a job of {c} hours cost?": lambda a, b, c, d: b + a * c,
    "A [novel|report|manual] has {p} pages. A student reads {b} pages a day for {c} days. "
    "How many pages are still unread?": lambda a, b, c, d: (a - b) * c,
    "A [tank|barrel|trough] contains {a} litres and leaks {c} litres an hour. "
    "How many litres are in it after {d} hours?": lambda a, b, c, d: a - c * d,
    "One [shelf|box] holds {b} [books|records], and a second holds {c} times as many. "
    "How many do the two hold together?": lambda a, b, c, d: b + b * c,
    "A [museum|zoo|pool] charges {b} pounds for an adult and {d} pounds for a child. "
    "How many pounds do {c} adults and one child pay?": lambda a, b, c, d: b * c + d,
    "A [ribbon|rope|wire] is {a} cm long. After {b} cm is cut off, the rest is cut in half. "
    "How many centimetres long is each half?": lambda a, b, c, d: (a - b) / 2,
}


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


def arithmetic(draw: Draw) -> Item:
    shape = draw.deal(tuple(_EXPRESSIONS))
    a, b = draw.sample(range(11, 80), 2)
    c, d = draw.sample(range(2, 10), 2)
    expression = shape.format(a=a, b=b, c=c, d=d, p=c * d)
    answer = _EXPRESSIONS[shape](a, b, c, d)
    return Item(expression, draw.deal(_PROMPTS).format(expression), "number", str(answer))


def word_problem(draw: Draw) -> Item:
    story = draw.deal(tuple(_STORIES))
    a, b = draw.between(40, 95), draw.between(11, 35)
    c, d = draw.sample(range(2, 7), 2)
    task = story.format(a=a, b=b, c=c, d=d, p=a * c)
    return Item(task, draw.phrase(task), "number", f"{_STORIES[story](a, b, c, d):g}")
