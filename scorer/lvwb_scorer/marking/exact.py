"""The careful reading of a reply whose answer is a word, a date or a list of words."""

import re
from collections.abc import Iterator

from lvwb_scorer.items import Item
from lvwb_scorer.marking.statements import (
    DECLINED,
    HEDGED,
    Reading,
    declines,
    find_statements,
    read_own_answer,
    sentences,
    unwrap,
)
from lvwb_scorer.marking.text import normalise, quoted
from lvwb_scorer.marking.verdict import Verdict, no_answer

_FORMS = (
    re.compile(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"),
    re.compile(r"\b\d{4}-\d\d-\d\d\b"),
)
_ASIDE = re.compile(r" \(| [-–—] |[,;]? (?:because|since|which|as it|not)\b|;")
_LINK = re.compile(
    r"\b(?:(?:is|are|was|be|it's)(?: (?:known as|called|named))?|get|gives(?: us)?"
    r"|(?:falls|lands|fall|land) on)\b:?|[:=→]",
    re.IGNORECASE,
)
_FILLER = re.compile(r"^(?:(?:so|therefore|thus|on|an?|the|word|item),? )+")
_DENIAL = re.compile(r"\bnot\b|n't\b|\bcannot\b")
_LIST_ENTRY = r" {0,8}(?:(?:[-*•]|\d{1,2}[.)]) {1,3})?([^\s,:`$]{1,40}+),? {0,3}"
_VERTICAL_LIST = re.compile(rf"^{_LIST_ENTRY}(?:\n{_LIST_ENTRY}$)+", re.MULTILINE)


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict:
    reading = read_own_answer(item, text, cut_off, _read)
    if reading is None:
        return no_answer(cut_off, "The reply gives no answer of the kind asked for.")
    if not reading.value:
        return Verdict("unparsed", reading.rule)
    found = f"{reading.rule} gives {quoted(reading.value, 60)}"
    if reading.value in _accepted(item):
        return Verdict("right", f"{found}.", reading.value)
    return Verdict("wrong", f"{found}, not {quoted(item.answer, 60)}.", reading.value)


def _accepted(item: Item) -> list[str]:
    return [_tidy(answer) for answer in (item.answer, *(item.meta.get("accept") or []))]


def _tidy(text: str) -> str:
    entries = (entry.strip(" .!*_\"'<>[]:。") for entry in normalise(unwrap(text)).split(","))
    joined = ", ".join(filter(None, entries))
    if joined.startswith("(") and joined.endswith(")"):
        joined = joined[1:-1]
    return (re.sub(r",? and (?=\S+$)", ", ", joined) if "," in joined else joined) or normalise(
        text
    )


def _read(item: Item, text: str, cut_off: bool) -> Reading | None:
    if "," in item.answer:
        text = _VERTICAL_LIST.sub(lambda m: ", ".join(re.findall(_LIST_ENTRY, m[0])), text)
    shape = _Shape(item)
    lines = [line for line in text.split("\n") if re.search(r"[^\W_]", line)]
    opens_with_answer = bool(lines and shape.alone(lines[0]))
    text_end = len(text.rstrip())
    unrecognised = None
    for statement in find_statements(text, cut_off):
        unfinished = cut_off and statement.end == len(text) and "." not in statement.value
        if statement.supposed and (cut_off or opens_with_answer):
            continue
        reading = shape.read(statement.value, statement.rule)
        if reading and not (unfinished and reading.value not in shape.accepted):
            return reading
        if statement.cue != "prose" and not cut_off and statement.end >= text_end:
            unrecognised = Reading(_tidy(re.sub(r"^\d\. ", "", statement.value)), statement.rule)
            break
    return unrecognised or _unstated(item, shape, lines, cut_off)


def _unstated(item: Item, shape: "_Shape", lines: list[str], cut_off: bool) -> Reading | None:
    lines = [line for line in lines if line.strip() not in item.prompt or shape.alone(line)]
    if not lines:
        return None
    # Several bare entries are the question's list written out, not an answer.
    if len({shape.alone(line) for line in set(lines)} - {""}) <= 2:
        if not cut_off and (value := shape.alone(lines[-1])):
            return Reading(value, "The last line")
        opening, *more = sentences("\n".join(lines[:2]))
        if more and (value := shape.alone(opening)):
            return Reading(value, "The opening")
    if cut_off:
        return None
    parts = [part for part in sentences("\n".join(lines)) if not part.rstrip().endswith("?")]
    # The very last sentence may be a sign-off.
    for sentence in parts[:-3:-1]:
        in_a_list = shape.alone(sentence) and len(parts) > 2 and "," not in item.answer
        if not in_a_list and (reading := shape.read(sentence, "The closing sentence")):
            return Reading(reading.value, reading.rule, stated=False)
    return None


class _Shape:
    """The kind of thing that an item's answer is, which lets a sentence around it be set aside."""

    def __init__(self, item: Item) -> None:
        self.accepted = _accepted(item)
        gold = self.accepted[0]
        self._form = next((form for form in _FORMS if form.fullmatch(gold)), None)
        self._is_list = "," in gold
        self._length = len(gold.split())
        given = set(re.findall(r"\w+", item.prompt.lower()))
        self._vocabulary = given if set(re.findall(r"\w+", gold)) <= given else None

    def alone(self, text: str) -> str:
        """The text as an answer, if the whole of it is one."""
        value = _tidy(text)
        if value in self.accepted:
            return value
        value = _FILLER.sub("", value).strip("\"'<>*")
        return value if value in self.accepted or self._fits(value) else ""

    def _fits(self, value: str) -> bool:
        if self._form:
            return bool(self._form.fullmatch(value))
        if self._is_list:
            entries = [entry.strip() for entry in value.split(",")]
            # A slip of spelling is still an attempt at the list; "Sure, done" is not.
            related = any(entry[:3] in self.accepted[0] for entry in entries)
            brief = all(len(entry.split()) <= 2 and ":" not in entry for entry in entries)
            return len(entries) > 1 and related and brief
        words = re.findall(r"\w+", value)
        known = self._vocabulary is None or self._vocabulary.issuperset(words)
        return bool(words) and len(value.split()) == self._length and known

    def read(self, text: str, rule: str) -> Reading | None:
        if _tidy(text) in self.accepted:
            return Reading(_tidy(text), rule)
        sentence = (sentences(unwrap(text)) or [""])[0]
        if declines(sentence):
            return DECLINED
        for piece in self._pieces(sentence):
            options = [self.alone(option) for option in re.split(r",? or |/", piece, maxsplit=3)]
            if len(set(options)) > 1 and all(options):
                return HEDGED
            if value := self.alone(piece) or self._within(piece):
                return Reading(value, rule)
        return None

    def _pieces(self, sentence: str) -> Iterator[str]:
        """The parts of a sentence that can hold its answer, likeliest first."""
        clause = _ASIDE.split(re.sub(r" \([^()]{1,200}\)", "", sentence), maxsplit=1)[0]
        if _DENIAL.search(clause) or clause.endswith((" is", " be")):
            return
        parts = _LINK.split(clause)
        yield parts[-1]
        if len(parts) > 1 and not self._is_list:
            yield re.split(r" in (?:the|this) |, (?:right |just )?(?:after|before) ", parts[-1])[0]
        if len(parts) == 2 and parts[1].lstrip().startswith("the "):
            yield parts[0]  # "Ladder is the third item."

    def _within(self, piece: str) -> str:
        """The one weekday or date in a piece such as "Sunday, 1 March"."""
        found = set(self._form.findall(piece.lower())) if self._form else set()
        counting_from = re.search(r"\b(?:after|from|before|since)\b", piece)
        return found.pop() if len(found) == 1 and not counting_from else ""
