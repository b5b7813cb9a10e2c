"""Solves every generated item from its prompt alone, and has the scorer mark the solution."""

import ast
import calendar
import json
import operator
import re
from collections import Counter
from datetime import date
from fractions import Fraction
from functools import cache
from itertools import combinations, pairwise, product

import pytest

from lvwb_scorer.items import Item
from lvwb_scorer.marking import mark_reply
from lvwb_tui.suites.lvw.builtin import generated_rows

SEEDS = [0, 1, -1, 2, 3, 2**70]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
STORIES = {
    "gives away": lambda had, bought, given: had + bought - given,
    "get off": lambda aboard, off, on: aboard - off + on,
    "the change": lambda count, price, note: note - count * price,
    "and a half hours": lambda speed, hours: speed * hours + speed / 2,
    "seats are empty": lambda rows, seats, taken: rows * seats - taken,
    "crates": lambda total, crates, taken: total / crates - taken,
    "to come out": lambda fee, rate, hours: fee + rate * hours,
    "unread": lambda pages, daily, days: pages - daily * days,
    "leaks": lambda litres, hourly, hours: litres - hourly * hours,
    "times as many": lambda first, times: first * (times + 1),
    "and one child": lambda adult, child, adults: adult * adults + child,
    "cut in half": lambda length, cut: (length - cut) / 2,
}


def evaluate(node):
    if isinstance(node, ast.Constant):
        return Fraction(node.value)
    return OPERATORS[type(node.op)](evaluate(node.left), evaluate(node.right))


def listed_words(prompt):
    return re.search(r"\w+(, \w+){3,}", prompt)[0].split(", ")


def arithmetic(item):
    expression = re.search(r"[\d(][\d\s()+*/-]*", item.prompt)[0]
    assert len(re.findall(r"[+*/-]", expression)) in (2, 3)
    value = evaluate(ast.parse(expression, mode="eval").body)
    assert value.denominator == 1
    return str(value)


def word_problem(item):
    (solve,) = [solve for cue, solve in STORIES.items() if cue in item.prompt]
    value = solve(*map(Fraction, re.findall(r"\d+", item.prompt)))
    assert value > 0
    return str(float(value)).removesuffix(".0")


def letter_count(item):
    letter, word = sorted(re.findall(r'"(\w+)"', item.prompt), key=len)
    return str(Counter(word)[letter])


def sorting(item):
    words = listed_words(item.prompt)
    assert 4 <= len(set(words)) == len(words) <= 6
    assert words != sorted(words)
    return ", ".join(sorted(words))


def weekday(item):
    days = int(re.search(r"(\d+) days", item.prompt)[1])
    start = re.search(r"(\d{4})-(\d\d)-(\d\d)", item.prompt)
    if not start:
        (today,) = [index for index, day in enumerate(DAYS) if day in item.prompt]
        return DAYS[(today + days) % 7]
    year, month, day = map(int, start.groups())
    day += days
    while day > (length := calendar.monthrange(year, month)[1]):
        year, month, day = year + month // 12, month % 12 + 1, day - length
    return date(year, month, day).isoformat()


@cache
def populations():
    """Up to six individuals are enough to witness any two premises, a claim and three kinds."""
    kinds = list(product((False, True), repeat=3))
    return [group for size in range(7) for group in combinations(kinds, size)]


def holds(statement, nouns, population):
    quantity, subject, negated, predicate = statement
    members = [each[nouns.index(predicate)] for each in population if each[nouns.index(subject)]]
    if quantity == "At least one":
        return (not negated) in members
    return all(members) if quantity == "Every" else not any(members)


def syllogism(item):
    statements = re.findall(r"(Every|No|At least one) (\w+) is (not )?a (\w+)", item.prompt)
    first, second, claim = statements
    nouns = sorted({noun for each in statements for noun in each[1::2]})
    assert len(nouns) == 3
    fitting = [it for it in populations() if holds(first, nouns, it) and holds(second, nouns, it)]
    inhabited = [it for it in fitting if all(any(each[n] for each in it) for n in range(3))]
    truths = {holds(claim, nouns, population) for population in fitting}
    assert truths == {holds(claim, nouns, population) for population in inhabited}
    verdict = "either" if len(truths) == 2 else str(truths.pop()).lower()
    (letter,) = [ab for ab, text in zip("ABC", item.choices, strict=True) if verdict in text]
    return letter


def list_index(item):
    words = listed_words(item.prompt)
    assert 5 <= len(set(words)) == len(words) <= 8
    places = ["last", "first", "second", "third", "fourth", "fifth"]
    (place,) = [index for index, name in enumerate(places) if name in item.prompt]
    return words[place - 1]


def json_object(item):
    pairs = re.findall(r'"(\w+)" is ("[^"]+"|\d+)', item.prompt)
    values = {key: json.loads(value) for key, value in pairs}
    assert values == item.meta["values"]
    assert len(values) in (3, 4)
    return json.dumps(values)


def mermaid(item):
    steps = re.findall(r'"([^"]+)"', item.prompt)
    assert [list(pair) for pair in pairwise(steps)] == item.meta["edges"]
    assert 3 <= len(set(steps)) == len(steps) <= 5
    links = [f"  n{i}[{a}] --> n{i + 1}[{b}]" for i, (a, b) in enumerate(pairwise(steps))]
    return "\n".join(["```mermaid", re.search("flowchart (TD|LR)", item.prompt)[0], *links, "```"])


FAMILIES = {
    "arithmetic": ("number", arithmetic),
    "word_problem": ("number", word_problem),
    "letter_count": ("number", letter_count),
    "sorting": ("exact", sorting),
    "weekday": ("exact", weekday),
    "syllogism": ("mc", syllogism),
    "list_index": ("exact", list_index),
    "json": ("json", json_object),
    "mermaid": ("mermaid", mermaid),
}


def items_of(family, seed):
    items = map(Item.from_row, generated_rows(seed))
    return [item for item in items if item.meta["family"] == family]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_solution_is_the_answer_and_both_rules_mark_it_right(family):
    answer_type, solve = FAMILIES[family]
    for item in (item for seed in SEEDS for item in items_of(family, seed)):
        solution = solve(item)
        free_form = answer_type in ("json", "mermaid")
        assert (item.answer_type, item.answer) == (answer_type, "" if free_form else solution)
        reasoned = f"<think>Hmm.</think>\n{'' if free_form else 'Answer: '}{solution}"
        for reply in (solution, reasoned):
            mark = mark_reply(item, reply)
            assert (mark.correct, mark.careful) == (True, True), (item.prompt, reply, mark.why)


@pytest.mark.parametrize("family", FAMILIES)
def test_items_are_distinct_and_no_constant_answer_does_well(family):
    for seed in range(20):
        items = items_of(family, seed)
        assert len({item.prompt for item in items}) == 25
        answers = Counter(item.answer or json.dumps(item.meta) for item in items)
        limit = {"syllogism": 10, "letter_count": 8, "sorting": 1, "json": 1, "mermaid": 1}
        assert max(answers.values()) <= limit.get(family, 5)


def test_syllogism_verdicts_are_balanced_and_options_do_not_contain_each_other():
    items = items_of("syllogism", 0)
    verdicts = Counter(item.choices["ABC".index(item.answer)] for item in items)
    assert len(verdicts) == 3
    assert min(verdicts.values()) >= 7
    assert not any(a.lower() in b.lower() for a, b in product(verdicts, repeat=2) if a != b)


def test_rows_have_the_official_layout():
    rows = generated_rows()
    assert [row["id"] for row in rows] == [
        f"builtin_generated_{family}_{index:02}" for family in FAMILIES for index in range(25)
    ]
    for row in rows:
        assert " ".join(row) == "id config prompt choices answer answer_type meta source license"
        assert (row["config"], json.loads(row["meta"])["seed"]) == ("generated", 7)
        assert len(row["choices"]) == (3 if row["answer_type"] == "mc" else 0)
        assert not re.search(r"[\[\]{}|]", row["prompt"])


def test_seed_7_is_the_default():
    assert generated_rows(7) == generated_rows(0) == generated_rows()


def test_any_other_seed_gives_a_fresh_set():
    seeds = [7, -7, 1, -1, 2**32 + 7, 2**64 + 7, 10**5000]
    prompts = [{row["prompt"] for row in generated_rows(seed)} for seed in seeds]
    assert all(len(one & other) <= 5 for one, other in combinations(prompts, 2))


def test_a_caller_cannot_spoil_the_cache():
    generated_rows()[0]["choices"].append("spoilt")
    assert generated_rows()[0]["choices"] == []
