"""Finds the rows of a delimited file that a stray quote joined or a stray delimiter shifted.

Such a file is still valid CSV, so the evidence is in how a row differs from the others.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lvwb_tui.data.table import Row, quoted, with_others

_AS_WRITTEN = "If the row is right as it is, give --data-options quoting=standard."
_BEFORE_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}\Z")
_THOUSANDS = re.compile(r"\d{3}(?!\d)")
_SHORT_NUMBER = re.compile(r"\s*[-+]?[$€£]?\d{1,3}")


class Record(NamedTuple):
    row: Row
    cells: list[str]


class _Shift(NamedTuple):
    record: Record
    text: str  # what was probably meant as one cell
    certain: bool


@dataclass(frozen=True, kw_only=True)
class Header:
    delimiter: str
    delimiter_name: str
    width: int
    asked_width: int  # the columns up to the last one that holds a question, option or answer
    padded: bool  # a space follows each delimiter

    def fits(self, line: str) -> bool:
        """Tell whether a line would be a whole row if quotes had no meaning."""
        marks = line.count(self.delimiter)
        if self.delimiter != "\t" and not self.padded:
            marks -= line.count(f"{self.delimiter} ")  # punctuation
        return max(self.asked_width, 2) <= marks + 1 <= self.width


def check_joins(header: Header, records: Sequence[Record]) -> list[str]:
    """Warn of the rows whose quoted cell seems to have swallowed other cells or rows.

    They are read as they are, because a question that quotes a small table looks the same.
    """
    if not (joined := [record for record in records if _seems_joined(header, record)]):
        return []
    cell = next(c for c in joined[0].cells if "\n" in c or header.delimiter in c)
    return [
        f"{with_others(joined[0].row.place, len(joined))}: a pair of quotes makes one cell of "
        f"{quoted(cell)}, which looks like several. If the quotes are part of the text, give "
        f"--data-options quoting=none. {_AS_WRITTEN}"
    ]


def _seems_joined(header: Header, record: Record) -> bool:
    """Tell whether a record would make better sense if its quotes were text."""
    text = header.delimiter.join(record.cells)
    if "\n" not in text:
        lost_cells = header.delimiter == "\t" and len(record.cells) <= text.count("\t")
        return lost_cells and header.fits(text)
    asked = record.cells[: header.asked_width]
    if header.delimiter not in "".join(record.cells) and "\n" not in "".join(asked):
        return False  # only a note that runs over several lines
    # A tab at the start of a line is indentation, as in code.
    fitting = [header.fits(line.lstrip("\t")) for line in text.split("\n") if line]
    return sum(fitting) > max(1, len(fitting) / 2)


def check_shifts(header: Header, records: Sequence[Record]) -> list[str]:
    """Refuse a row whose cells were plainly pushed one column on, and warn of doubtful ones."""
    end = header.asked_width
    widths = [len(record.cells) for record in records if len(record.cells) >= end]
    narrowest = min(widths, default=0)
    # A shift is harmless or was refused already, unless it pushes a value into an unused column.
    spilling = [r for r in records if len(r.cells) > end and r.cells[end].strip()]
    found = [_shift(header, record, narrowest) for record in spilling]
    sound = [r.cells for r, shift in zip(spilling, found, strict=True) if not shift]
    shifts = [shift for shift in found if shift]
    if narrowest == max(widths, default=0):  # a program may have written it, so ask for more
        numbers = any(cells[end].strip()[0].isdigit() for cells in sound)
        shifts = [shift for shift in shifts if not numbers or ", " in shift.text]
        if len(shifts) > max(1, len(records) / 2):
            return []
    if not shifts:
        return []
    certain = [shift for shift in shifts if shift.certain and not sound]
    row, text = (certain or shifts)[0].record.row, (certain or shifts)[0].text
    name = header.delimiter_name
    problem = f"the {name} in {quoted(text)} starts a new cell, and moves the rest one column on"
    fix = f"Put quotes round any cell that holds a {name}. {_AS_WRITTEN}"
    if certain:
        raise row.fault(problem, fix)
    return [f"{with_others(row.place, len(shifts))}: {problem}. {fix}"]


def _shift(header: Header, record: Record, narrowest: int) -> _Shift | None:
    """Find two neighbouring cells that read as one text or one number."""
    cells, end = record.cells, header.asked_width
    wider = len(cells) > min(narrowest, header.width)
    comma, tab = header.delimiter == ",", header.delimiter == "\t"
    for at in range(end):
        left, right = cells[at : at + 2]
        text, last = f"{left}{header.delimiter}{right}", at == end - 1
        if not (tab or header.padded) and left.strip() and re.match(r" \S", right):
            # A later cell without the space shows that it is punctuation, and no padding.
            if (punctuation := not cells[end].startswith(" ")) or (wider and last):
                return _Shift(record, text, wider and punctuation)
        elif comma and _BEFORE_THOUSANDS.search(left) and _THOUSANDS.match(right):
            if wider or last:
                whole = last and bool(_SHORT_NUMBER.fullmatch(left))
                return _Shift(record, text, wider and whole)
        elif comma and wider and last and _SHORT_NUMBER.fullmatch(left) and right.isdecimal():
            return _Shift(record, text, certain=False)  # a decimal comma
    if len(cells) > max(header.width, narrowest):
        return _Shift(record, header.delimiter.join(cells[end - 1 : end + 1]), certain=False)
    return None
