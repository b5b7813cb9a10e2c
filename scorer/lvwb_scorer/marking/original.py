"""The 0.1.0 rules for letters, numbers, exact text and Mermaid, faults included.

Published scores rest on these rules, so they must not be improved. Quantifiers are possessive
wherever that leaves the matches unchanged, because Python backtracks and Go does not.
"""

import math
import re
from decimal import Decimal

from lvwb_scorer.items import Item
from lvwb_scorer.marking.text import SPACE, fenced_blocks, normalise, trim

_GAP = f"{SPACE}*+"
_CUE = rf"(?i:answer{_GAP}(?:is)?){_GAP}[:：]?{_GAP}\**+"
_NUMERAL = r"-?[0-9,]*\.?[0-9]+"
_CUED_LETTER = re.compile(rf"{_CUE}\(?([A-Ja-j])(?![A-Za-z])", re.ASCII)
_OPENING_LETTER = re.compile(r"\**+\(?([A-J])\)?\**+(?:[.):]|\Z)")
_CUED_NUMERAL = re.compile(rf"{_CUE}{_GAP}\$?{_GAP}({_NUMERAL})", re.ASCII)
# The second branch steps over a run of bare commas instead of retrying at each one.
_ANY_NUMERAL = re.compile(rf"({_NUMERAL})|,+")
_ANSWER_LINE = re.compile(
    rf"^[ \t\f\r]*+\**+answer\**+{_GAP}[:：]{_GAP}(.+)", re.ASCII | re.IGNORECASE | re.MULTILINE
)
_NO_BREAK_SPACES = str.maketrans("\u00a0\u202f", "  ")

_HEADER = re.compile(rf"(?:flowchart|graph){SPACE}+(?:TD|TB|LR|RL|BT);?")
_LABEL = "{1,2000}+"  # without a bound, every unclosed bracket would read to the line's end
_NODE = re.compile(
    rf"\b(\w++){_GAP}(?:\[([^\]]{_LABEL})\]|\(([^)]{_LABEL})\)|\{{([^}}]{_LABEL})\}})", re.ASCII
)
_EDGE = re.compile(
    rf"\b(\w++){_GAP}"
    rf"(?:\[[^\]]{_LABEL}\]|\([^)]{_LABEL}\)|\{{[^}}]{_LABEL}\}}|\[\]|\(\)|\{{\}})?{_GAP}"
    rf"(?:-->|---|-\.->|==>){_GAP}(?:\|[^|]*+\|)?{_GAP}(\w++)",
    re.ASCII,
)


def mark_choice(item: Item, text: str) -> tuple[bool, str]:
    letter = _letter(item, text)
    return bool(letter) and letter == item.answer, letter


def _letter(item: Item, text: str) -> str:
    cued: list[str] = _CUED_LETTER.findall(text)
    if cued and (cued[-1].islower() or cued[-1] in item.letters):
        return cued[-1]
    if (opening := _OPENING_LETTER.match(text)) and opening[1] in item.letters:
        return opening[1]
    lowered = text.lower()
    named = [
        letter
        for letter, choice in zip(item.letters, item.choices, strict=False)
        if trim(choice) and trim(choice).lower() in lowered
    ]
    return named[0] if len(named) == 1 else ""


def mark_number(item: Item, text: str) -> tuple[bool, str]:
    numerals = _CUED_NUMERAL.findall(text) or list(filter(None, _ANY_NUMERAL.findall(text)))
    if not numerals or math.isinf(value := float(numerals[-1].replace(",", ""))):
        return False, ""
    return abs(value - float(item.answer.replace(",", ""))) < 1e-6, plain_decimal(value)


def plain_decimal(value: float) -> str:
    return format(Decimal(repr(value)), "f").removesuffix(".0")


def mark_exact(item: Item, text: str) -> tuple[bool, str]:
    value = trim((_ANSWER_LINE.findall(text) or text.split("\n"))[-1])
    accepted = [item.answer, *(item.meta.get("accept") or [])]
    given, *wanted = (normalise(x.translate(_NO_BREAK_SPACES)) for x in (value, *accepted))
    return given in wanted, value


def mark_mermaid(item: Item, text: str) -> tuple[bool, str]:
    lines = [trim(line) for line in (fenced_blocks(text) or [text])[0].split("\n")]
    lines = [line for line in lines if line and not line.startswith("%%")]
    header = next((i for i, line in enumerate(lines) if _HEADER.fullmatch(line)), len(lines))
    labels: dict[str, str] = {}
    links: list[tuple[str, str]] = []
    for line in lines[header + 1 :]:
        labels |= {node: normalise("".join(label)) for node, *label in _NODE.findall(line)}
        links += _EDGE.findall(line)
    drawn = {tuple(labels.get(node, normalise(node)) for node in link) for link in links}
    wanted = {tuple(map(normalise, edge)) for edge in item.meta.get("edges") or []}
    return bool(wanted) and wanted <= drawn, ""
