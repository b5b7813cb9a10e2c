"""The careful reading of a multiple-choice reply."""

import re

from lvwb_scorer.items import Item
from lvwb_scorer.marking.lead_ins import introduces_answer, is_neutral
from lvwb_scorer.marking.option_lines import Line, introduced_wording, read_lines
from lvwb_scorer.marking.option_names import ENDORSED, Label, Options, flatten, is_denied
from lvwb_scorer.marking.statements import (
    DECLINED,
    HEDGED,
    Reading,
    Statement,
    declines,
    find_statements,
    read_own_answer,
    sentences,
    unwrap,
)
from lvwb_scorer.marking.verdict import Verdict, no_answer

_CONCLUSION = re.compile(
    r"\b(?:so|therefore|thus|hence|leaves|conclusion|conclude|must be|has to be)\b", re.IGNORECASE
)
# What a model puts between a placeholder, such as "<answer>", and its letter.
_FILLS_IN = re.compile(r"^[*_ ]{0,4}(?:</?[a-z]{2,12}> ?)?(?:=>?|-{1,2}>|[→⇒]|is\b:?) ?")
_LETTER_MENTION = re.compile(
    r"(?<!\S)[*_]{0,2}"
    r"(?:(?i:option|choice) [*(]{0,3}[A-Z]\b|\(?[A-Z]\)|(?<=\*)[A-Z][*.:]|[A-Z]\. )"
)
_SECOND_THOUGHT = re.compile(r"\W*(?:but|however|wait|or|and|versus|vs)\b", re.IGNORECASE)
_MAX_SENTENCE = 600
_LEAD_IN = "The option after the lead-in"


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
    statements = find_statements(text, cut_off)
    lines = read_lines(options, text, statements, cut_off)
    if not lines:
        return None
    prose = "\n".join(line.text for line in lines if not line.listed).replace(item.prompt, "")
    return (
        _stated(options, statements, lines, supposed=False)
        or _standing_alone(options, lines, cut_off)
        or _endorsed(options, lines)
        or _opening(options, lines[0])
        or _introduced(options, lines, cut_off)
        or _stated(options, statements, lines, supposed=True)
        or _in_prose(options, prose, cut_off)
    )


def _stated(
    options: Options, statements: list[Statement], lines: list[Line], *, supposed: bool
) -> Reading | None:
    listed = {line.start for line in lines if line.listed}
    # Repeating the words that followed an opening letter does not change that letter.
    opening = lines[0].label
    seen = {opening.rest.rstrip(".")} if opening and len(opening.rest) > 2 else set()
    for statement in statements:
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
    value = _FILLS_IN.sub("", value)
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


def _standing_alone(options: Options, lines: list[Line], cut_off: bool) -> Reading | None:
    """A line that is nothing but a letter, an option's wording, or both."""
    # Midway through a reply that was cut off, such a line may open a walk through the options.
    candidates = [*_introduced_lines(lines, cut_off), lines[0]] if cut_off else lines[::-1]
    for line in candidates:
        if line.label and line.label.bare and not line.listed:
            return Reading(line.label.letter, "The letter on a line of its own")
    worded = {options.worded_as(text) for text in {line.text for line in lines}} - {""}
    if len(worded) == 1 and any(
        options.worded_as(lines[i].text) for i in (0, 0 if cut_off else -1)
    ):
        return Reading(worded.pop(), "The option's wording")
    return None


def _endorsed(options: Options, lines: list[Line]) -> Reading | None:
    """Reads "B is correct", provided that no other option is called correct too."""
    letters: set[str] = set()
    for text, label in {line.text: line.label for line in lines}.items():
        for sentence in dict.fromkeys(sentences(unwrap(text))):
            if not (praise := ENDORSED.search(sentence)) or re.search(r"\b[Ii]f\b|\?", sentence):
                continue
            subject = re.split(r"[,;] |\b(?:[Ss]o|think|that) ", sentence[: praise.start()])[-1]
            own = options.label(subject)
            named = {own.letter} if own and own.bare else options.named_in(subject)
            letters |= {label.letter} if label and not named else named
    return Reading(letters.pop(), "The option called correct") if len(letters) == 1 else None


def _opening(options: Options, line: Line) -> Reading | None:
    label = options.label(line.text)
    if line.listed or label is None:
        return None
    if options.offers_another(label):
        return HEDGED
    explained = re.match(r"[,(]|because\b|since\b", label.rest)
    if (label.marked or explained) and not is_denied(f" {label.rest}", 0, 0):
        return Reading(label.letter, "The opening letter")
    return None


def _introduced_lines(lines: list[Line], cut_off: bool) -> list[Line]:
    """Return the options that a lead-in offers as the answer, the last one first."""
    # A reply that is cut off at "A" or "I" may have been starting a sentence.
    whole = lines[:-1] if cut_off and lines[-1].text.lstrip("*") in ("A", "I") else lines
    return [line for line in reversed(whole) if line.introduced and not line.listed]


def _introduced(options: Options, lines: list[Line], cut_off: bool) -> Reading | None:
    """Read "The cause is:" and then a line such as "B) Rust, which forms in damp air"."""
    for line in _introduced_lines(lines, cut_off)[:1]:
        # Further into the working, a letter with other words may be the name of a variable.
        if line.label and (line.label.has_wording or line in lines[:3]):
            return Reading(line.label.letter, _LEAD_IN) if _stands(options, line.label) else None
    if cut_off and (letter := introduced_wording(options, lines)):
        return Reading(letter, _LEAD_IN)
    return None


def _stands(options: Options, label: Label) -> bool:
    """Return whether the words after an option leave it as the only one offered."""
    return not (
        options.offers_another(label)
        or is_denied(f" {label.rest}", 0, 0)
        or _SECOND_THOUGHT.match(label.rest)
    )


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
    if not cut_off and declines(parts[-1]):
        return DECLINED
    # Further into the working, a sentence brings up an option without settling on it.
    claims = dict.fromkeys([*parts[:2], *filter(_CONCLUSION.search, parts[-3:])])
    offered = {_offered(options, claim[:_MAX_SENTENCE]) for claim in claims} - {""}
    return Reading(offered.pop(), _LEAD_IN) if len(offered) == 1 else None


def _offered(options: Options, sentence: str) -> str:
    """Read "The cause is B) Rust, which ..." and "The cause is **rust** (B)"."""
    mention = _LETTER_MENTION.search(sentence)
    if mention and (label := options.label(sentence[mention.start() :])):
        lead_in, label = sentence[: mention.start()], options.completed(label)
        ends_sentence = label.has_wording and label.bare and sentence.rstrip("* ").endswith(".")
        if introduces_answer(lead_in, options.question) or (ends_sentence and is_neutral(lead_in)):
            # In "the liquid is B) Mercury and the solid is C) Copper", nothing is singled out.
            is_alone = options.named_in(label.rest, numbers=False) <= {label.letter}
            is_aside = re.match(r"\W*(?:which|because|since|as|unlike|not)\b", label.rest)
            return label.letter if _stands(options, label) and (is_alone or is_aside) else ""
    for bold in re.finditer(r"\*\*([^*]+)\*\*(?=[.,]| \(| because|$)", sentence):
        if (
            (letter := options.worded_as(bold[1]))
            and options.named_in(sentence) == {letter}
            and introduces_answer(sentence[: bold.start()], options.question)
            and not _SECOND_THOUGHT.match(sentence, bold.end())
        ):
            return letter
    return ""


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
