"""Marks a reply whose gold is yes, no, true or false. Yes means true, and no means false."""

import re

from lvwb_scorer.items import Item
from lvwb_scorer.marking.statements import (
    HEDGED,
    Reading,
    find_statements,
    read_own_answer,
    unwrap,
)
from lvwb_scorer.marking.text import normalise, quoted
from lvwb_scorer.marking.verdict import Verdict

_TRUTH = {"yes": True, "true": True, "no": False, "false": False}
_WORD = "(yes|no|true|false)"
# "No one knows" and "True love" do not answer.
_OPENING = re.compile(
    rf"\W{{0,8}}{_WORD}(?=[*_\"'>\])]{{0,4}}(?:$|[.,!:;/。，]| [-–—(/]|[–—]"
    r"| (?:because|since|as|it|or|and)\b))"
)
_SECOND = re.compile(rf"\W{{0,4}}(?:(?:or|and) |(?<=/)|(?<=/ )){_WORD}(?! [a-z])")


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict | None:
    """Return the verdict, or None to leave the reply to the rules for any other word."""
    gold = _TRUTH.get(normalise(item.answer))
    if gold is None or item.meta.get("accept"):
        return None
    if not (reading := read_own_answer(item, text, cut_off, _read)):
        return None
    if not reading.value:
        return Verdict("unparsed", reading.rule)
    found = f"{reading.rule} gives {quoted(reading.value)}"
    if _TRUTH[reading.value] == gold:
        return Verdict("right", f"{found}.", reading.value)
    return Verdict("wrong", f"{found}, not {quoted(item.answer)}.", reading.value)


def _read(item: Item, text: str, cut_off: bool) -> Reading | None:
    for statement in find_statements(text, cut_off):
        if not statement.supposed:
            return _opening(statement.value, statement.rule)
    lines = [line for line in text.split("\n") if re.search(r"[^\W_]", line)] or [""]
    if len(lines) == 2 and {_TRUTH.get(normalise(line)) for line in lines} == {True, False}:
        return HEDGED
    if not cut_off and (last := normalise(unwrap(lines[-1]))) in _TRUTH:
        return Reading(last, "The last line")
    # "True and False is False" works out an expression from the question.
    return (
        None
        if re.match(rf"(?i){_WORD} (?:and|or) \S+ ", text)
        else _opening(lines[0], "The opening")
    )


def _opening(text: str, rule: str) -> Reading | None:
    plain = unwrap(text[:200]).lower()
    if not (word := _OPENING.match(plain)):
        return None
    second = _SECOND.match(plain, word.end())
    return HEDGED if second and _TRUTH[second[1]] != _TRUTH[word[1]] else Reading(word[1], rule)
