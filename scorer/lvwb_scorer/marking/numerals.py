"""Finds the numbers in a piece of text, as a person would read them."""

import math
import re
from dataclasses import dataclass

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 20 + 10 * index for index, word in enumerate(_TENS.split())
}
_TIMES = {"once": 1, "twice": 2}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_FRACTIONS = {"½": " 1/2", "¼": " 1/4", "¾": " 3/4", "⅓": " 1/3", "⅔": " 2/3"}

_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)%])-[€£]?|\b(?:negative|minus) (?=\d))?"
    r"(?:(?<![\d.])(?:(?P<whole>\d{1,9}) )?(?P<top>\d{1,9})/"
    r"(?P<bottom>[1-9]\d{0,8})(?![\d/]|[.,]\d)"
    r"|(?<![^\W_])(?<!\^)(?P<digits>\d{1,3}(?:,\d{3})++(?!\d)(?:\.\d++)?|\d++(?:\.\d++)?"
    r"|(?<!\.)\.\d++)(?P<exponent>e[-+]?\d{1,2}\b)?"
    rf"|\b(?P<word>{'|'.join([*_WORDS, *_TIMES])})\b(?:(?<=ty)[- ](?P<unit>"
    rf"{'|'.join(_SMALL.split()[1:10])})\b)?)"
    rf"(?P<half> and a half)?(?: (?P<scale>{'|'.join(_SCALES)})\b)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Numeral:
    value: float
    start: int
    end: int
    spelt_out: bool
    # The 1.5 of "1.5 million": the question may have asked for the answer in millions.
    unscaled: float
    percent: bool


def spell_fractions(text: str) -> str:
    return re.sub(f" ?([{''.join(_FRACTIONS)}])", lambda match: _FRACTIONS[match[1]], text)


def find_numerals(text: str) -> list[Numeral]:
    found = []
    for match in _NUMBER.finditer(text):
        unscaled = (_magnitude(match) + (0.5 if match["half"] else 0)) * (
            -1 if match["minus"] else 1
        )
        value = unscaled * _SCALES.get((match["scale"] or "").casefold(), 1)
        if math.isfinite(value):
            percent = text.startswith(("%", " %", " percent", " per cent"), match.end())
            found.append(Numeral(value, *match.span(), bool(match["word"]), unscaled, percent))
    return found


def _magnitude(match: re.Match[str]) -> float:
    if match["top"]:
        return int(match["whole"] or 0) + int(match["top"]) / int(match["bottom"])
    if match["digits"]:
        return float(match["digits"].replace(",", "") + (match["exponent"] or ""))
    words = (match["word"].casefold(), (match["unit"] or "zero").casefold())
    return float(sum((_WORDS | _TIMES).get(word, math.nan) for word in words))
