"""The careful reading of a reply whose gold is a formula, a fraction or a tuple of numbers."""

import math
import re
from dataclasses import replace

from lvwb_scorer.items import Item
from lvwb_scorer.marking import algebra, number
from lvwb_scorer.marking.latex import FUNCTIONS, MAX_FORMULA, is_formula, spelling, standard
from lvwb_scorer.marking.notation import spell_values
from lvwb_scorer.marking.numerals import find_numerals
from lvwb_scorer.marking.original import plain_decimal
from lvwb_scorer.marking.statements import (
    DECLINED,
    Reading,
    declines,
    find_statements,
    read_own_answer,
    sentences,
    unwrap,
)
from lvwb_scorer.marking.text import quoted
from lvwb_scorer.marking.verdict import Verdict, no_answer

_ENTRY = r"-?\d{1,30}(?:\.\d{1,30})?"
_TUPLE = re.compile(rf"[(\[]{_ENTRY}(?:,{_ENTRY})+[)\]]")
_FRACTION = re.compile(r"-?([1-9]\d{0,8})/([1-9]\d{0,8})")
_PROSE = re.compile(
    r"\\(?:text|mbox|begin|end)[a-z]{0,2} ?\{[^{}]{0,80}\}|\\[A-Za-z]+"  # passed over
    rf"|(?P<word>(?<![^\s*(\"])(?!(?:{FUNCTIONS}|and)\b)(?:[A-Za-z][a-z'’]{{2,}}|[Ii][fnst]|[Ss]o"
    r"|[Ww]e|[Aa][nst]|[Bb][ey]|of|on|to|us|[AIa](?= [a-z]{2}))(?![^\s.,:;!?*])[,:]?"
    r"|[\u3040-\u9fff，：]+|: )"
)
_ASIDE = re.compile(r",? (?:because|since|which|where|when|for|as|not)\b|,? ?(?:≈|\\approx)")
_UNIT_OUTSIDE = re.compile(r"(\S ?(?:\$|\\\))) (?:[ckm]?[mg]|s|ft)\b(?![$\\^])")
_DENIAL = re.compile(r"\bnot\b|n['’]t\b|\bcannot\b")


def lacks_algebra(item: Item) -> bool:
    """Return whether an item's verdict can depend on math-verify, and that is not installed."""
    if item.answer_type != "exact" or item.meta.get("assertions"):
        return False
    return (
        is_formula(item.answer) and _plain_value(item.answer) is None and not algebra.is_available()
    )


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict | None:
    """Return the verdict, or None to leave the reply to the rules for text."""
    if len(item.answer) > MAX_FORMULA:
        return None
    value, is_tuple = _plain_value(item.answer), _TUPLE.fullmatch(spelling(item.answer))
    if value is None and not is_tuple and not is_formula(item.answer):
        return None
    golds = [item.answer, *(item.meta.get("accept") or [])]
    reading = read_own_answer(item, text, cut_off, _read)
    given = reading.value if reading else ""
    found = f"{reading.rule} gives {quoted(given, 60)}" if reading else ""
    wrong = f"{found}, not {quoted(item.answer, 60)}."
    if len(text) <= MAX_FORMULA and spelling(text) in map(spelling, golds):
        return Verdict("right", f"The reply gives {quoted(text, 60)}.", text)
    if given and _last_side(given, item.answer) in map(spelling, golds):
        return Verdict("right", f"{found}.", given)
    if is_tuple:
        return _as_tuple(item, given, found, wrong)
    if given and _repeats_question(item, given):
        return Verdict("wrong", f"{found}, which only repeats the question.", given)
    if value is not None:
        return _as_number(item, text, cut_off, value)
    if not reading:
        return no_answer(cut_off, "The reply gives no formula as its answer.")
    return (
        _by_algebra(item, golds, given, found, wrong)
        if given
        else Verdict("unparsed", reading.rule)
    )


def _plain_value(gold: str) -> float | None:
    """Return the number that a gold such as `\\frac{3}{8}`, `3/8` or `45^\\circ` stands for."""
    if len(gold) > 60:
        return None
    if fraction := _FRACTION.fullmatch(gold):
        if math.gcd(int(fraction[1]), int(fraction[2])) > 1:
            return None  # 50/50 and 10/12 are more likely to be text
    elif not re.search(r"[\\^]|\{,\}", gold):
        return None
    plain = unwrap(spell_values(standard(gold.replace(",\\!", ","))))
    if len(numerals := find_numerals(plain)) != 1 or numerals[0].spelt_out:
        return None
    (numeral,) = numerals
    is_whole = numeral.start == 0 and plain[numeral.end :].strip() in ("", "°", "%")
    # The number rules compare within a millionth.
    return numeral.value if is_whole and 1e-3 < abs(numeral.value) < 1e15 else None


def _as_number(item: Item, text: str, cut_off: bool, value: float) -> Verdict | None:
    asked = replace(item, answer=plain_decimal(value), answer_type="number")
    verdict = number.mark_careful(asked, text, cut_off)
    if verdict.outcome != "right" and item.meta.get("accept"):
        return None
    return replace(verdict, why=verdict.why.replace(f"not {asked.answer}.", f"not {item.answer}."))


def _as_tuple(item: Item, given: str, found: str, wrong: str) -> Verdict | None:
    """Compare the brackets too, since (1, 4) and [1, 4] are different intervals."""
    if not _TUPLE.fullmatch(offered := _last_side(given, item.answer)):
        return None
    parts = [
        (one[0], one[-1], [entry.removesuffix(".0") for entry in one[1:-1].split(",")])
        for one in (offered, spelling(item.answer))
    ]
    return (
        Verdict("right", f"{found}.", given)
        if parts[0] == parts[1]
        else Verdict("wrong", wrong, given)
    )


def _by_algebra(item: Item, golds: list[str], given: str, found: str, wrong: str) -> Verdict:
    if not algebra.is_available():
        return Verdict("wrong", f"{wrong} They were compared as text, without math-verify.", given)
    equal = algebra.is_equal([standard(gold) for gold in golds], standard(given))
    if equal:
        return Verdict("right", f"{found}, which equals {quoted(item.answer, 60)}.", given)
    if equal is None:
        return Verdict("wrong", f"{found}, which math-verify could not work out in time.", given)
    return Verdict("wrong", wrong, given)


def _last_side(given: str, gold: str) -> str:
    return spelling(given if "=" in gold or " or " in given else given.rpartition("=")[2])


def _repeats_question(item: Item, given: str) -> bool:
    """Recognise "(x+1)^2" in reply to "Expand (x+1)^2", which is equal but is no answer."""
    shown = {spelling(run) for run in _formulas(item.prompt[-2000:])}
    return len(key := spelling(given)) > 2 and key in shown and spelling(item.answer) not in shown


def _read(item: Item, text: str, cut_off: bool) -> Reading | None:
    for statement in find_statements(text, cut_off):
        value = statement.value
        if statement.cue == "box":
            if box := re.fullmatch(r"\\\w+ ?\{(.*)\}", value, re.DOTALL):
                return (
                    Reading(box[1].strip()[:MAX_FORMULA], statement.rule)
                    if box[1].strip()
                    else None
                )
            continue
        unfinished = statement.end == len(text) and spelling(value) != spelling(item.answer)
        if cut_off and (statement.supposed or unfinished):
            continue
        if declines(value):
            return DECLINED
        if runs := _claimed((sentences(value) or [""])[0]):
            return Reading(runs[-1], statement.rule)
    lines = [line for line in text.split("\n") if re.search(r"[^\W_]", line)]
    if len(lines) > 1 and cut_off and _formulas(lines[0]) == [lines[0].strip(" .")]:
        return Reading(lines[0].strip(" ."), "The first line")
    parts = [] if cut_off else [p for p in sentences("\n".join(lines[-3:])) if p[-1] != "?"]
    for sentence in parts[:-3:-1]:  # the very last may be a sign-off
        if declines(sentence):
            return DECLINED
        if runs := _claimed(sentence):
            return Reading(runs[-1], "The closing sentence", stated=False)
    return None


def _claimed(sentence: str) -> list[str]:
    """Return the formulas of a sentence's main clause, unless it denies them."""
    sentence = re.sub(r"^\W*(?:[Ss]ince|[Bb]ecause|[Aa]s)\b", "", sentence[-2 * MAX_FORMULA :])
    clause, *rest = _ASIDE.split(sentence)
    if _DENIAL.search(clause) or (rest and sentence[len(clause) :].startswith(" not")):
        return []
    return _formulas(clause) or (_formulas(rest[-1]) if rest else [])


def _formulas(text: str) -> list[str]:
    """Return the stretches of a text that lie between its words."""
    text = _UNIT_OUTSIDE.sub(r"\1", re.sub(r"^\s*<([^<>]+)>\W*$", r"\1", text))
    marked = _PROSE.sub(lambda match: "\n" if match["word"] else match[0], text)
    runs = (
        re.sub(r"^(?:and|or)\b|\b(?:and|or)$", "", run.strip(" .,;:?。\"'")).strip(" *")
        for run in marked.split("\n")
    )
    return [run for run in runs if re.search(r"[^\W_]", run) and len(run) <= MAX_FORMULA]
