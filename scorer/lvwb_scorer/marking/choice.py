"""The careful reading of a multiple-choice reply."""

import re
from dataclasses import dataclass
from itertools import pairwise

from lvwb_scorer.items import Item
from lvwb_scorer.marking.option_names import Label, Options, flatten, is_denied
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
from lvwb_scorer.marking.verdict import Verdict, no_answer

_ENDORSED = re.compile(
    r"\b(?:is|seems|would be|must be) (?:the |my )?"
    r"(?:answer|(?:only |most )?(?:correct|right|best|accurate|appropriate)\b(?! in\b| about\b))"
    r"|[(:–—-] ?correct\b|[✓✔✅]",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(
    r"\b(?:so|therefore|thus|hence|leaves|conclusion|conclude|must be|has to be)\b", re.IGNORECASE
)


@dataclass
class _Line:
    text: str
    start: int
    label: Label | None
    # Part of a walk through the options, which chooses none of them.
    listed: bool = False


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict:
    reading = read_own_answer(item, text, cut_off, _read)
    if reading is None:
        return no_answer(cut_off, "The reply does not single out an option.")
    if not reading.value:
        return Verdict("unparsed", reading.rule)
    if reading.value == item.answer:
        return Verdict("right", f"{reading.rule} gives {reading.value}.", reading.value)
    return Verdict(
        "wrong", f"{reading.rule} gives {reading.value}, not {item.answer}.", reading.value
    )


def _read(item: Item, text: str, cut_off: bool) -> Reading | None:
    options = Options(item)
    lines = _lines(options, text)
    if not lines:
        return None
    prose = "\n".join(line.text for line in lines if not line.listed).replace(item.prompt, "")
    return (
        _stated(options, text, lines, cut_off, supposed=False)
        or _standing_alone(options, lines, cut_off)
        or _endorsed(options, lines)
        or _opening(options, lines[0])
        or _stated(options, text, lines, cut_off, supposed=True)
        or _in_prose(options, prose, cut_off)
    )


def _lines(options: Options, text: str) -> list[_Line]:
    lines = []
    labels: dict[str, Label | None] = {}
    for match in re.finditer(r"[^\n]+", text):
        if not re.search(r"[^\W_]", line := match[0].strip()):
            continue
        if line not in labels:
            label = options.label(re.sub(r"^\d{1,2}\. ", "", line))
            labels[line] = label if label and (label.marked or label.bare) else None
        lines.append(_Line(line, match.start(), labels[line]))
    labelled = [(index, line.label) for index, line in enumerate(lines) if line.label]
    for (before, first), (after, second) in pairwise(labelled):
        letters_only = any(label.bare and not label.has_wording for label in (first, second))
        if first.letter < second.letter and (after == before + 1 or not letters_only):
            # In "B", then "C) Copper is solid", the letter is the answer and the list explains it.
            lines[before].listed |= first.has_wording or not first.bare or second.bare
            lines[after].listed = True
    return lines


def _stated(
    options: Options, text: str, lines: list[_Line], cut_off: bool, *, supposed: bool
) -> Reading | None:
    listed = {text.find(line.text, line.start) for line in lines if line.listed}
    # Repeating the words that followed an opening letter does not change that letter.
    opening = lines[0].label
    seen = {opening.rest.rstrip(".")} if opening and len(opening.rest) > 2 else set()
    for statement in find_statements(text, cut_off):
        # "A:" labels an option here, and "Answer:" above a list of options chooses nothing.
        if statement.cue == "gsm" or statement.start in listed or statement.supposed != supposed:
            continue
        if (value := statement.value.rstrip(".")) not in seen:
            seen.add(value)
            if reading := _read_value(options, statement.value, statement.rule):
                return reading
    return None


def _read_value(options: Options, value: str, rule: str) -> Reading | None:
    if not re.match(r"\W*[A-Z]\)", value) and (letter := options.worded_as(value)):
        return Reading(letter, rule)
    first_sentence = (sentences(unwrap(value)) or [""])[0]
    if label := options.label(value):
        if options.offers_another(label):
            return HEDGED
        if is_denied(f" {label.rest}", 0, 0) and not label.marked:
            return None
        return Reading(label.letter, rule)
    named = options.named_in(first_sentence)
    if len(named) == 1:
        return Reading(named.pop(), rule)
    if declines(first_sentence):
        return DECLINED
    clause = re.split(r"[,;]| because | since | as ", first_sentence)[0]
    if len(in_clause := options.named_in(clause)) == 1 and " or " not in first_sentence:
        return Reading(in_clause.pop(), rule)
    return HEDGED if re.search(r"\beither\b|\b[A-Z]\)? or \(?[A-Z]\b", first_sentence) else None


def _standing_alone(options: Options, lines: list[_Line], cut_off: bool) -> Reading | None:
    """A line that is nothing but a letter, an option's wording, or both."""
    # Midway through a reply that was cut off, such a line may open a walk through the options.
    candidates = lines[:1] if cut_off else lines[::-1]
    for line in candidates:
        if line.label and line.label.bare and not line.listed:
            return Reading(line.label.letter, "The letter on a line of its own")
    worded = {options.worded_as(text) for text in {line.text for line in lines}} - {""}
    if len(worded) == 1 and any(
        options.worded_as(lines[i].text) for i in (0, 0 if cut_off else -1)
    ):
        return Reading(worded.pop(), "The option's wording")
    return None


def _endorsed(options: Options, lines: list[_Line]) -> Reading | None:
    """Reads "B is correct", provided that no other option is called correct too."""
    letters: set[str] = set()
    for text, label in {line.text: line.label for line in lines}.items():
        for sentence in dict.fromkeys(sentences(unwrap(text))):
            if not (praise := _ENDORSED.search(sentence)) or re.search(r"\b[Ii]f\b|\?", sentence):
                continue
            subject = re.split(r"[,;] |\b(?:[Ss]o|think|that) ", sentence[: praise.start()])[-1]
            own = options.label(subject)
            named = {own.letter} if own and own.bare else options.named_in(subject)
            letters |= {label.letter} if label and not named else named
    return Reading(letters.pop(), "The option called correct") if len(letters) == 1 else None


def _opening(options: Options, line: _Line) -> Reading | None:
    label = options.label(line.text)
    if line.listed or label is None:
        return None
    if options.offers_another(label):
        return HEDGED
    explained = re.match(r"[,(]|because\b|since\b", label.rest)
    if (label.marked or explained) and not is_denied(f" {label.rest}", 0, 0):
        return Reading(label.letter, "The opening letter")
    return None


def _in_prose(options: Options, prose: str, cut_off: bool) -> Reading | None:
    parts = [part for part in sentences(prose) if not part.rstrip().endswith("?")]
    if not parts:
        return None
    if not cut_off:
        in_last = options.named_in(parts[-1].rpartition("=")[2])
        if len(in_last) == 1 and _CONCLUSION.search(parts[-1]):
            return Reading(in_last.pop(), "The closing sentence", stated=False)
        # A number in the working is not a choice, even if an option has that value.
        named = in_last | options.named_in(" ".join(parts[:-1]), numbers=False)
        if len(named) == 1 and not declines(parts[-1]):
            return Reading(named.pop(), "The only option named", stated=False)
    if letter := _opening_sentence(options, parts[0]):
        return Reading(letter, "The opening sentence")
    return DECLINED if not cut_off and declines(parts[-1]) else None


def _opening_sentence(options: Options, sentence: str) -> str:
    """Reads "Yes, because ..." and "The liquid one is mercury."."""
    clause, *more = re.split(r"[,;:]| because |[.!]$", sentence)
    if more and (letter := options.worded_as(clause)):
        return letter if len(options.named_in(sentence) - {letter}) == 0 else ""
    named = options.named_in(sentence)
    if len(named) != 1 or not sentence.rstrip(" *\"'").endswith((".", "!")):
        return ""
    letter = named.pop()
    ending = rf"\b(?:is|are|was|were|be):? (?:the |an? )?\W?(?:\(?{letter.lower()}\b\W* ?)?"
    wording = re.escape(options.wording[letter])
    return letter if re.search(rf"{ending}(?:{wording})?\W*$", flatten(sentence)) else ""
