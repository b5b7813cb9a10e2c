"""Rows of named cells, whatever they were read from, and the limits on them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

from lvwb_tui.errors import LvwbError

MAX_BYTES = 256 * 2**20
MAX_ROWS = 200_000
MAX_DEPTH = 64

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\x1a\u200b\ufeff]")
_FIXED_SPACE = re.compile("[\xa0\u202f]")
_EXCEL_TEXT = re.compile(r'="([^"]*)"')
_SURROGATE = re.compile("[\ud800-\udfff]")


class Numeral(str):
    """The text of a value that was stored as a number, so that its point is a decimal point."""


class BareNA(str):
    """`NA` without quotes in a delimited file, which is how R writes a missing value."""


class Uncalculated(str):
    """The address of a workbook's cell that has a formula, but no stored value."""


@dataclass(frozen=True)
class Row:
    place: str  # such as "Row 3 of quiz.csv"
    cells: Mapping[str, Any]  # by column key
    folder: Path | None = None  # of its own file, in a table that joins several

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        if isinstance(value, list) and len(value) == 1:  # R's jsonlite wraps every value
            value = value[0]
        if isinstance(value, dict | list | bytes):
            raise self.fault(
                f"its {column} is not text", "Name a column of text with --columns, or correct it."
            )
        return self.clean(value)

    def clean(self, value: Any) -> str:
        if isinstance(value, Uncalculated):
            raise self.fault(
                f"the formula in {value} has never been calculated",
                "Open the workbook in a spreadsheet program, and save it again.",
            )
        text = cell_text(value)
        self.check_unicode(text)
        return text

    def check_unicode(self, text: str) -> None:
        if _SURROGATE.search(text):
            raise self.fault("it holds half of a Unicode character", "Retype that text.")

    def fault(self, problem: str, fix: str) -> LvwbError:
        return LvwbError(f"{self.place}: {problem}.", fix)


@dataclass
class Table:
    name: str
    folder: Path | None = None  # where the files that its cells name would be
    root: Path | None = None  # the folder that they must be within, if it is a higher one
    columns: dict[str, str] = field(default_factory=dict)  # key to the name as written
    positions: list[str] = field(default_factory=list)  # keys in the file's order; "" if unnamed
    rows: list[Row] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)  # format, encoding, delimiter
    notices: list[str] = field(default_factory=list)
    repeated: set[str] = field(default_factory=set)  # keys that name several columns
    class_names: dict[str, list[str]] = field(default_factory=dict)  # of `ClassLabel` columns

    def add(self, row: Row) -> None:
        self.rows.append(row)
        check_row_count(self.name, len(self.rows))

    def add_records(self, records: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
        for place, record in records:
            cells = {}
            for name, value in record.items():
                key = column_key(name)
                if key in cells:
                    self.repeated.add(key)
                if key not in self.columns:
                    self.columns[key] = _SURROGATE.sub("?", cell_text(name))
                cells[key] = value
            row = Row(f"{place} of {self.name}", cells)
            check_depth(row.place, cells)
            if any(value not in (None, "") for value in cells.values()):
                self.add(row)


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """Normalise a column's name, so that `Option A`, `option_a` and `optionA` are the same."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


def cell_text(value: Any) -> str:
    """Return a cell as text, without padding, invisible characters or Excel's `="…"`."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, int | float | Decimal):
        return Numeral(plain_decimal(Decimal(str(value))))
    text = _FIXED_SPACE.sub(" ", _INVISIBLE.sub("", normalise_text(str(value)))).strip()
    if guarded := _EXCEL_TEXT.fullmatch(text):
        return guarded[1]
    return text.capitalize() if text.lower() in ("true", "false") else text  # Excel writes TRUE


def normalise_text(text: str) -> str:
    """Compose accents (NFC) and end lines with LF."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")


def plain_decimal(number: Decimal) -> str:
    text = format(number, "f") if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def quoted(text: str) -> str:
    """Quote a cell for a message, shortened to 40 characters."""
    return repr(text if len(text) <= 40 else f"{text[:39]}…")


def with_others(place: str, count: int) -> str:
    """Name the first of `count` rows, and say how many more there are."""
    return f"{place} and {count - 1:,} more" if count > 1 else place


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise LvwbError(
            f"{name} holds more than {MAX_BYTES // 2**20} MiB of data.",
            "Give a smaller file or split: a sample of the rows is enough.",
        )


def check_row_count(name: str, count: int) -> None:
    if count > MAX_ROWS:
        raise LvwbError(
            f"{name} has more than {MAX_ROWS:,} rows.",
            "Give a smaller file or split: a sample of the rows is enough.",
        )


def check_depth(place: str, value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        holders = [v.values() if isinstance(v, dict) else v for v in level if _holds(v)]
        if not (level := [inner for holder in holders for inner in holder if _holds(inner)]):
            return
    raise too_deep(place)


def too_deep(place: str) -> LvwbError:
    return LvwbError(f"{place} is nested more than {MAX_DEPTH} levels deep.", "Flatten it.")


def _holds(value: Any) -> bool:
    return isinstance(value, dict | list)
