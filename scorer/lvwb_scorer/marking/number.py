"""The careful reading of a reply whose answer is a number."""

import re
from dataclasses import replace

from lvwb_scorer.items import Item
from lvwb_scorer.marking.calculations import spell_equations
from lvwb_scorer.marking.notation import SYMBOL, ends_in_variable, is_in_formula, spell_values
from lvwb_scorer.marking.numerals import Numeral, find_numerals, spell_fractions
from lvwb_scorer.marking.original import plain_decimal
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
from lvwb_scorer.marking.text import quoted
from lvwb_scorer.marking.verdict import Verdict, no_answer

_LIST_MARKER = re.compile(
    r"^[#*\- ]{0,6}(?:step \d{1,3}\b[:.)]?|\d{1,2}[.)](?= \S))|\bstep \d{1,3}\b", re.IGNORECASE
)
_LEAD = re.compile(r"(?:[^\w]|_|about|around|approximately|roughly|exactly|just|only|USD)*+")
_ASIDE = re.compile(r" \((?=[^()]*[a-z=]|[^()]*\)\W*$)|[,;]? (?:because|since|as|which|not)\b|;")
_OPERATOR_AFTER = re.compile(r"[ )%]{0,3}(?:[+×÷^=]|[-*/x](?=[ (]{0,2}(?:\d|$)))")
_OPERATOR_BEFORE = re.compile(r"(?:[+×÷^]|[\d)] ?[-*/x]) ?\(?$")
_ALTERNATIVE = re.compile(r"[ %a-z]{0,12},? \(?or (?:maybe |possibly |perhaps )?$|[-–]$| to $")
_DENIED = re.compile(r"(?:\bnot|n't|\bcannot)(?: be)? $")
_CIRCUMSTANCE = re.compile(
    r"\b(?:in|for|after|over|across|on|per|with|from|every|each|the|all|at|among|between|into"
    r"|during|within|buy|buying|those|these|his|her|their|of) $"
)
_COUNTING = re.compile(r"\b(?:is|are|has|have|contains|appears|occurs)(?: only| exactly)? $")
_EXPLANATION = re.compile(r"\W*(?:explanation|note|check|reasoning|solution|here|this)\b", re.I)
_OPENS_WITH_SYMBOL = re.compile(rf"[^\w\\√π]{{0,8}}{SYMBOL}")
_SEVERAL = re.compile(r"(?:,|,? and|,? ?&) ?$")
_TWO_SOLUTIONS = re.compile(
    r"\b([a-z])_?\d? ?= ?(-?[\d./]{1,20})(?:,|,? and|,? or) "
    r"\1_?\d? ?= ?(?!\2\W*$)-?[\d./]{1,20}\W*$"
)
_COUNTED = re.compile(r"\bhow many (?:more |fewer |total )?([a-z]+)")
_SHARE = re.compile(
    r"\b(?:what(?:['’]s| is| are| was)|find|calculate|compute|determine)(?: [\w'’]+){1,3}"
    r" (?:probability|chances?|likelihood|proportion"
    r"|(?:pass|success|failure|win|error|interest|tax|growth) rate)\b"
)
_FORM_OF_SHARE = re.compile(r"percent|per cent|%|decimal|fraction|how m(?:any|uch)")
_PROFIT = re.compile(r"\b(?:profit|gain)\b")

# Chinese and Japanese put no space round a number. 第3 is an ordinal.
_HAN = r"(?!第)[\u3040-\u9fff]"
_BESIDE_HAN = re.compile(rf"(?<={_HAN})(?=-?\d)|(?<=\d)(?={_HAN})")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．％＝＋（）", "0123456789.%=+()")

_SPEED = re.compile(r"(\d+) ?(?:km/h|kph|mph|(?:km|kilomet\w+|miles) (?:per|an) hour)")
_HALF_HOURS = re.compile(r"(\d+)(?:\.5 ?h| and a half h| ?h\w*,?(?: and)? 30 ?min)")
_MINUTES = re.compile(r"(\d+) ?min")


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict:
    reading = read_own_answer(item, text, cut_off, _read)
    if reading is None:
        return no_answer(cut_off, "The reply gives no number as its answer.")
    if not reading.value:
        return Verdict("unparsed", reading.rule)
    stored = float(item.answer.replace(",", ""))
    gold = _true_gold(item, stored)
    found = f"{reading.rule} gives {quoted(reading.value)[1:-1]}"
    note = f" (the dataset rounds it down to {item.answer})" if gold != stored else ""
    # A formula, such as "3√2", has no value to compare.
    if re.fullmatch(r"-?\d+(?:\.\d+)?", reading.value):
        value = float(reading.value)
        if abs(value - gold) < 1e-6:
            return Verdict("right", f"{found}{note}.", reading.value)
        if _is_same_share(item, value, reading.percent, gold):
            same = f"%, which is {item.answer}" if reading.percent else f", which is {item.answer}%"
            return Verdict("right", f"{found}{same}.", reading.value)
    return Verdict("wrong", f"{found}, not {plain_decimal(gold)}{note}.", reading.value)


def _question(item: Item) -> str:
    """Return the prompt from its last question on, or else its last sentence, in lower case."""
    parts = sentences(item.prompt.lower())
    asked = [index for index, part in enumerate(parts) if part.rstrip().endswith("?")]
    return " ".join(parts[asked[-1] if asked else -1 :])


def _is_same_share(item: Item, value: float, percent: bool, gold: float) -> bool:
    """Return whether the two are 25% and 0.25, where the question leaves the form open."""
    question = _question(item)
    if not _SHARE.search(question) or _FORM_OF_SHARE.search(question):
        return False
    share, percentage = (gold, value) if percent else (value, gold)
    return 0.01 < share <= 1 and abs(100 * share - percentage) < 1e-6


def has_floored_gold(item: Item) -> bool:
    """Tell whether this is a generated distance problem whose stored gold is wrong."""
    if item.answer_type != "number" or not item.answer.isdecimal():
        return False
    return _true_gold(item, float(item.answer)) != float(item.answer)


def _true_gold(item: Item, stored: float) -> float:
    """The generated distance problem drops the half from speed × time; this puts it back."""
    if item.meta.get("family") != "word_problem" or len(speeds := _SPEED.findall(item.prompt)) != 1:
        return stored
    hours = [float(whole) + 0.5 for whole in _HALF_HOURS.findall(item.prompt)] or [
        float(minutes) / 60 for minutes in _MINUTES.findall(item.prompt)
    ]
    floored = len(hours) == 1 and float(speeds[0]) * hours[0] == stored + 0.5
    return stored + 0.5 if floored else stored


def _read(item: Item, text: str, cut_off: bool) -> Reading | None:
    statements = find_statements(text, cut_off)
    lines = [line for line in _plain(text).split("\n") if re.search(r"[^\W_]", line)]
    return (
        _stated(item, text, [s for s in statements if not s.supposed], cut_off)
        or _standing_alone(item, lines, cut_off)
        or _stated(item, text, [s for s in statements if s.supposed and not cut_off], cut_off)
        or (None if cut_off else _closing(item, text))
    )


def _plain(text: str) -> str:
    text = _BESIDE_HAN.sub(" ", text.translate(_FULL_WIDTH))
    return spell_equations(spell_fractions(unwrap(spell_values(text)))).strip()


def _reading(item: Item, numeral: Numeral, rule: str, *, stated: bool = True) -> Reading:
    in_those_units = re.search(r"\bin (?:thousand|million|billion)s\b", item.prompt)
    value = numeral.unscaled if in_those_units else numeral.value
    return Reading(plain_decimal(value + 0.0), rule, stated, numeral.percent)


def _stated(item: Item, text: str, statements: list[Statement], cut_off: bool) -> Reading | None:
    digit = re.search(r"\d", text[::-1])
    digits_end = len(text) - digit.start() if digit else 0
    for statement in statements:
        value = _plain(statement.value)
        if declines(value):
            return DECLINED
        # "Answer:" often heads the working, and then its first line is only the first step.
        explained = bool(_EXPLANATION.match(text, statement.end))
        closing = explained or (not cut_off and digits_end <= statement.end)
        if not closing and statement.cue == "label" and _opens_working(item, value):
            continue
        complete = closing or statement.cue in ("box", "prose", "gsm")
        if reading := _read_value(item, value, statement, complete, closing):
            return reading
    return None


def _opens_working(item: Item, value: str) -> bool:
    """Recognises "1. Count the boxes" and, with 6 in the question, "6 boxes hold 8 each"."""
    opening = re.match(r"(\d+)(?: [a-z]+){2}", value)
    restates = opening and re.search(rf"\b{opening[1]}\b", item.prompt)
    return bool(restates or re.match(r"(?:1[.)] |Step \d)", value))


def _read_value(
    item: Item, value: str, statement: Statement, complete: bool, closing: bool
) -> Reading | None:
    clause = _ASIDE.split((sentences(value) or [""])[0], maxsplit=1)[0]
    numerals = find_numerals(clause)
    if (complete or "=" not in clause) and (formula := _formula(clause, statement.cue == "box")):
        return Reading(formula, statement.rule)
    if not numerals:
        return None
    if len(numerals) > 1 and (_is_alternative(clause, *numerals[:2]) or _is_list(clause, numerals)):
        return HEDGED
    first = numerals[0]
    leads = _LEAD.fullmatch(clause, 0, first.start) and not (
        first.spelt_out and re.match(r" (?:of|that|who)\b", clause[first.end :])
    )
    if leads and not _is_operand(clause, first) and "=" not in clause:
        return _reading(item, first, statement.rule)
    if re.search("[=≈]", clause) and (complete or leads):
        numeral = _result(clause, numerals)
    elif closing and statement.cue != "prose":
        numeral = _main_numeral(item, (sentences(value) or [""])[-1])
    else:
        numeral = _main_numeral(item, clause) if re.match(r"that |equal", clause) else None
    return _reading(item, numeral, statement.rule) if numeral else None


def _formula(clause: str, boxed: bool) -> str:
    """Return the formula that a clause gives in place of a number, or an empty string."""
    sides = re.split("[=≈]", clause)
    if len(sides) > 1 and re.fullmatch(r" ?-?[\d.,]+ ?", sides[0]):
        return ""
    side = sides[-1].strip(" .")
    numerals = find_numerals(side)
    if _OPENS_WITH_SYMBOL.match(side):
        return side
    if numerals and (boxed or _LEAD.fullmatch(side, 0, numerals[0].start)):
        start, end = numerals[0].start, numerals[0].end
        if is_in_formula(side, start, end) or (boxed and ends_in_variable(side, end)):
            return side
    return ""


def _is_list(clause: str, numerals: list[Numeral]) -> bool:
    """Recognise "1 and -4", "(1, 2)" and "x = 1 or x = -4"."""
    first, second = numerals[:2]
    return bool(_TWO_SOLUTIONS.search(clause)) or bool(
        first.value != second.value
        and "=" not in clause
        and _SEVERAL.match(clause, first.end, second.start)
        and not re.match(r"%? (?!and\b|or\b)", clause[second.end :])
    )


def _is_alternative(text: str, first: Numeral, second: Numeral) -> bool:
    between = text[first.end : second.start]
    if "=" in text or first.value == second.value or not _ALTERNATIVE.match(between):
        return False
    # "0.5 hours or 30 minutes" is one answer in two units.
    units = [re.match(r" ?([a-z%]*)", text[n.end :]) for n in (first, second)]
    names = {unit[1] for unit in units if unit} - {"", "or", "to"}
    return len(names) < 2


def _is_operand(text: str, numeral: Numeral) -> bool:
    return bool(
        _OPERATOR_AFTER.match(text, numeral.end)
        or _OPERATOR_BEFORE.search(text[max(0, numeral.start - 6) : numeral.start])
        or is_in_formula(text, numeral.start, numeral.end)
    )


def _result(clause: str, numerals: list[Numeral]) -> Numeral | None:
    """The side of an equation that is a plain number: 48 in "6 × 8 = 48" and in "48 = 6 × 8"."""
    equals = max(clause.rfind("="), clause.rfind("≈"))
    right = [numeral for numeral in numerals if numeral.start > equals]
    if right and not _is_operand(clause, right[0]):
        return right[0]
    return numerals[0] if right and len(numerals) - len(right) == 1 else None


def _standing_alone(item: Item, lines: list[str], cut_off: bool) -> Reading | None:
    """A first or last line that is one number, with at most a unit."""
    if not lines:
        return None
    candidates = [(lines[0], "first")] if len(lines) > 1 else []
    if not cut_off:
        candidates.insert(0, (lines[-1], "last" if len(lines) > 1 else "only"))
    for line, place in candidates:
        numerals = find_numerals(line[:200])
        if len(numerals) != 1 or not _LEAD.fullmatch(line, 0, numerals[0].start):
            continue
        if is_in_formula(line, numerals[0].start, numerals[0].end):
            continue
        rest = re.fullmatch(r"(?P<unit>[a-zA-Z/]{0,15})\W{0,4}", line[numerals[0].end :].strip())
        # A first line such as "6 boxes", with 6 in the question, starts the working.
        restates = place == "first" and rest and rest["unit"] and numerals[0].value in _given(item)
        if rest and not restates and not re.search(r"[-+×÷=:/]$", line):
            return _reading(item, numerals[0], f"The {place} line")
    return None


def _closing(item: Item, text: str) -> Reading | None:
    """The number in the last sentence that has one, in a reply that ended by itself."""
    lines = (_LIST_MARKER.sub("", line) for line in text.replace(item.prompt, "").split("\n"))
    parts = [part for part in sentences("\n".join(lines)) if part.rstrip()[-1] not in "?？"]
    for sentence in dict.fromkeys(reversed(parts)):
        plain = _plain(re.sub(r"\b\d+(?:st|nd|rd|th)\b", "", sentence))
        if declines(plain):
            return DECLINED
        numerals = [n for n in find_numerals(plain) if not n.spelt_out]
        if len(numerals) > 1 and _is_alternative(plain, *numerals[-2:]):
            return HEDGED
        bold = re.findall(r"\*\*([^*\n]{1,60})\*\*", sentence)
        numeral = _main_numeral(item, _plain(bold[0])) if len(bold) == 1 else None
        if numeral := numeral or _main_numeral(item, plain):
            return _reading(item, numeral, "The last sentence with a number", stated=False)
        if numerals or re.search(SYMBOL, plain):
            return None
    return None


def _given(item: Item) -> set[float]:
    return {numeral.value for numeral in find_numerals(item.prompt)}


def _main_numeral(item: Item, sentence: str) -> Numeral | None:
    """The last number of a sentence, other than operands and the question's own circumstances."""
    sentence = re.sub(r"(?<=[\w%]) \([^()]{1,80}\)(?=\W*$)", "", sentence)
    given = _given(item)
    if numeral := _in_asked_unit(item, sentence):
        return numeral
    claim = re.split(r",? (?:because|since) |, which is ", sentence)[0]
    if "=" not in sentence and any(n.value not in given for n in find_numerals(claim)):
        sentence = claim
    equals = max(sentence.rfind("="), sentence.rfind("≈"))
    numerals = find_numerals(sentence)
    concludes = re.search(r"\b(?:so|therefore|thus|then|leaving|which)\b", sentence[equals:])
    if equals >= 0 and not concludes:
        return _result(sentence, numerals)
    repeated = fallback = None
    for numeral in reversed(numerals):
        before = sentence[max(0, numeral.start - 24) : numeral.start]
        if numeral.start < equals:
            break
        if _is_operand(sentence, numeral) or _DENIED.search(before):
            continue
        if numeral.spelt_out and (
            not _COUNTING.search(before) or sentence[numeral.end :][:3] == " of"
        ):
            continue
        if numeral.value in given and _CIRCUMSTANCE.search(before):
            fallback = fallback or numeral
        elif numeral.value not in given:
            return _signed(item, sentence, numeral)
        elif _repeats_question(item, sentence, numeral):
            repeated = repeated or numeral
        else:
            return _signed(item, sentence, repeated or numeral)
    return repeated or fallback


def _word_after(text: str, numeral: Numeral) -> str:
    word = re.match(r" ([a-z]+)", text[numeral.end : numeral.end + 30])
    return word[1] if word else ""


def _counted(item: Item) -> str:
    """Return "eggs" for a question that asks "How many eggs"."""
    return match[1] if (match := _COUNTED.search(_question(item))) else ""


def _repeats_question(item: Item, sentence: str, numeral: Numeral) -> bool:
    """Recognise the "2 buns" of a question that gives 2 buns and asks about something else."""
    word = _word_after(sentence, numeral)
    phrase = rf"(?<![\d.,]){re.escape(sentence[numeral.start : numeral.end])} {word}\b"
    return len(word) > 3 and word != _counted(item) and bool(re.search(phrase, item.prompt))


def _in_asked_unit(item: Item, sentence: str) -> Numeral | None:
    """Of "2 hours, which is 120 minutes", return the amount in the unit that was asked for."""
    if len(pair := find_numerals(sentence)[-2:]) < 2 or not (unit := _counted(item)):
        return None
    restates = re.fullmatch(r" [a-z]+,? (?:or|which is) ", sentence[pair[0].end : pair[1].start])
    asked = [numeral for numeral in pair if _word_after(sentence, numeral) == unit]
    has_units = re.fullmatch(r" [a-z]+\W*", sentence[pair[1].end :])
    return asked[0] if restates and has_units and len(asked) == 1 else None


def _signed(item: Item, sentence: str, numeral: Numeral) -> Numeral:
    """Read "a loss of 40" as -40, if the question asks only for the profit."""
    is_loss = sentence.endswith("loss of ", 0, numeral.start) or (
        _word_after(sentence, numeral) == "loss"
    )
    if is_loss and _PROFIT.search(asked := _question(item)) and not re.search(r"\blos[set]", asked):
        return replace(numeral, value=-abs(numeral.value), unscaled=-abs(numeral.unscaled))
    return numeral
