"""Matches rows against queries, and values against the patterns that checks expect."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import Any

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
    ":": operator.eq,
    "~": operator.contains,
}
_TOKEN = re.compile(r"""\s*(?:"[^"]*"|'[^']*'|&&|[=!<>]=|[^\s"',=<>:~!&]+|\S)""")
_SEPARATORS = (",", "&&", "and")
_LONGEST_COLUMN = 4  # words


def number_in(value: Any) -> Decimal | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        number = Decimal(str(value).strip())
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def contains(text: Any, part: Any) -> bool:
    return str(part).casefold() in str(text).casefold()


def fits(value: Any, pattern: Any) -> bool:
    if isinstance(pattern, dict):
        return _fits_object(value, pattern)
    ours, theirs = number_in(value), number_in(pattern)
    if ours is not None and theirs is not None:
        return ours == theirs
    if isinstance(value, str) and isinstance(pattern, str):
        return value.strip().casefold() == pattern.strip().casefold()
    return type(value) is type(pattern) and bool(value == pattern)


def all_fit(values: Any, patterns: dict[str, Any]) -> bool:
    return isinstance(values, dict) and all(
        key in values and fits(values[key], pattern) for key, pattern in patterns.items()
    )


def _fits_object(value: Any, pattern: dict[str, Any]) -> bool:
    if "contains" in pattern:
        return contains(value, pattern["contains"])
    if isinstance(pattern.get("in"), list):
        return any(fits(value, option) for option in pattern["in"])
    if "nonempty" in pattern:
        return (value is not None and bool(str(value).strip())) == bool(pattern["nonempty"])
    if pattern.keys() & {"gte", "lte"}:
        number = number_in(value)
        low, high = (number_in(pattern.get(key, value)) for key in ("gte", "lte"))
        return number is not None and low is not None and high is not None and low <= number <= high
    return all_fit(value, pattern)


@dataclass
class _Condition:
    column: str
    sign: str
    words: list[str] = field(default_factory=list)


class Query:
    """A parsed row filter. Parsing raises `ValueError` for an unclosed quote."""

    def __init__(self, text: str | None, columns: Sequence[str]) -> None:
        self._columns = {column.casefold(): column for column in columns}
        self._conditions: list[_Condition] = []
        self._phrase: list[str] = []
        tokens = _TOKEN.findall(text or "")
        if len(tokens) == 1:
            tokens = _TOKEN.findall(_text(tokens)) if set(tokens[0]) & set("=<>:~") else tokens
        bare = [token.strip() for token in tokens]
        if {'"', "'"} & set(bare):
            raise ValueError("The query has an unclosed quote")
        self.lists_columns = "," in bare and not _OPERATORS.keys() & bare
        if not self.lists_columns and _text(tokens) not in ("*", "all"):
            self._parse(tokens)
        self.ignored = sorted({c.column for c in self._conditions if c.column not in columns})

    def holds(self, cells: dict[str, Any]) -> bool:
        joined = " ".join(map(str, cells.values())).casefold()
        return _text(self._phrase) in joined and all(
            _compare(cells[c.column], c.sign, _text(c.words))
            for c in self._conditions
            if c.column in cells
        )

    def _parse(self, tokens: list[str]) -> None:
        words, start = self._phrase, 0  # a column's name cannot reach back before `start`
        for token in tokens:
            sign = token.strip()
            if sign.lower() in _SEPARATORS:
                words, start = self._phrase, len(self._phrase)
            elif sign in _OPERATORS and (column := self._take_column(words, start)):
                self._conditions.append(_Condition(column, sign))
                words, start = self._conditions[-1].words, 1
            else:
                words.append(token)

    def _take_column(self, words: list[str], start: int) -> str:
        """Pop the column name that ends `words`, if any. In a value it must be a known one."""
        for first in range(max(start, len(words) - _LONGEST_COLUMN), len(words)):
            if column := self._columns.get(_text(words[first:])):
                del words[first:]
                return column
        return _text([words.pop()]) if words is self._phrase and len(words) > start else ""


def _text(tokens: Sequence[str]) -> str:
    unquoted = (re.sub(r"""^(\s*)(["'])(.*)\2$""", r"\1\3", token, flags=re.S) for token in tokens)
    return "".join(unquoted).strip().casefold()


def _compare(cell: Any, sign: str, value: str) -> bool:
    text = str(cell).strip().casefold()
    numbers = number_in(cell), number_in(value)
    if sign != "~" and None not in numbers:
        return _OPERATORS[sign](*numbers)
    if sign in ":~":
        return value in text
    if sign[0] in "<>" and (not text or numbers.count(None) == 1):
        return False
    return _OPERATORS[sign](text, value)
