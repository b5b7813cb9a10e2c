"""Reads an Excel workbook (.xlsx) as a table, through openpyxl."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from lvwb_tui.data.cell_formats import as_shown
from lvwb_tui.data.columns import find_roles
from lvwb_tui.data.header import HEADER_ROWS, find_heading, is_filler
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import (
    Row,
    Table,
    Uncalculated,
    cell_text,
    check_row_count,
    check_size,
    quoted,
)
from lvwb_tui.errors import LvwbError, check_choice

MAX_CELLS = 5_000_000
_LAST_ROW = 2**20  # of any sheet that Excel can open
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_FORMULA = re.compile(rb"<(?:\w{1,9}:)?f[ >/]")
_Cells = dict[int, list[Any]]  # by row number, without the empty rows


def is_workbook(raw: bytes, name: str) -> bool:
    """Tell whether the bytes are a workbook. Refuse one that is encrypted or cut short."""
    if raw.startswith(b"\xd0\xcf\x11\xe0") and _ENCRYPTED in raw:
        raise LvwbError(
            f"{name} is encrypted with a password.",
            "Open it in Excel, remove the password under File > Info, and save it again.",
        )
    if not raw.startswith(b"PK\x03\x04"):
        return False
    try:
        return any(re.fullmatch(r"xl/workbook\d*\.xml", n) for n in _archive(raw).namelist())
    except (BadZipFile, NotImplementedError, ValueError):
        raise _damaged(name, "its list of contents cannot be read") from None


def read_workbook(table: Table, raw: bytes, options: Options) -> None:
    """Read the named sheet, or else every visible sheet that has known columns."""
    # zipfile never unpacks more than an entry declares.
    check_size(f"{table.name}, unpacked,", sum(e.file_size for e in _archive(raw).infolist()))
    try:
        with warnings.catch_warnings(action="ignore"):  # about features that openpyxl drops
            sheets = _Reader(raw, table.name).sheets(options.sheet)
    except LvwbError:
        raise
    except Exception as error:  # damaged XML can raise nearly anything there
        reason = str(error.__cause__ or error).partition("\n")[0][:200].rstrip(".")
        raise _damaged(table.name, reason) from error
    if not sheets:
        raise LvwbError(f"{table.name} is empty.", "Add some rows, or choose another sheet.")
    read = {name: _sheet_table(table.name, name, cells, options) for name, cells in sheets.items()}
    chosen = {name: part for name, (part, known) in read.items() if known and part.rows}
    if not chosen:
        largest = max(read, key=lambda name: len(read[name][0].rows))
        chosen = {largest: read[largest][0]}
    _join(table, chosen, options)
    if others := [name for name in read if name not in chosen]:
        table.notices.append(
            f"These sheets of {table.name} are not read: {', '.join(map(quoted, others[:10]))}. "
            "--data-options sheet=NAME takes one of them."
        )


def _archive(raw: bytes) -> ZipFile:
    return ZipFile(io.BytesIO(raw))


def _damaged(name: str, reason: str) -> LvwbError:
    return LvwbError(
        f"{name} is a damaged Excel workbook or zip archive: {reason}.",
        "Fetch a fresh copy, or open it in a spreadsheet program and save the sheet as CSV UTF-8.",
    )


class _Reader:
    def __init__(self, raw: bytes, name: str) -> None:
        self._raw, self._name = raw, name
        self._rows = self._cells = self._characters = 0
        self._formulas: Any = None  # the workbook again, with formulas in place of their values

    def sheets(self, wanted: str) -> dict[str, _Cells]:
        every = self._open(values=True).worksheets
        chosen = [sheet for sheet in every if sheet.sheet_state == "visible"]
        if wanted:
            chosen = [s for s in every if s.title.strip().casefold() == wanted.casefold()][:1]
            if not chosen:
                check_choice(f"sheet of {self._name}", wanted, [sheet.title for sheet in every])
        return {sheet.title: cells for sheet in chosen if (cells := self._read(sheet))}

    def _open(self, *, values: bool) -> Any:
        import openpyxl

        stream = io.BytesIO(self._raw)
        return openpyxl.load_workbook(stream, read_only=True, data_only=values, keep_links=False)

    def _read(self, sheet: Any) -> _Cells:
        # In its streaming mode, openpyxl does not tell of merged cells or count the rows.
        xml = _archive(self._raw).read(sheet._worksheet_path)
        check_row_count(self._name, xml.count(b"</v></c></row>") - HEADER_ROWS)
        cells: _Cells = {}
        blanks = set()
        for number, row in _rows(sheet):
            self._count(len(row))
            blanks |= {(number, at) for at, cell in enumerate(row) if _may_be_formula(cell)}
            shown = ["" if c.value is None else as_shown(c.value, c.number_format) for c in row]
            if any(value != "" for value in shown):
                cells[number] = shown
                self._rows += 1
                self._characters += sum(len(value) for value in shown if isinstance(value, str))
                check_row_count(self._name, self._rows - HEADER_ROWS)
                check_size(self._name, self._characters)  # cells can share one long text
        if blanks and _FORMULA.search(xml):
            self._flag_uncalculated(sheet.title, cells, blanks)
        self._fill_merged(cells, xml)
        return cells

    def _count(self, cells: int) -> None:
        self._cells += cells
        if self._cells > MAX_CELLS:
            raise LvwbError(
                f"{self._name} has more than {MAX_CELLS:,} cells, counting gaps in its rows.",
                "Copy the rows and columns that you need into a new workbook.",
            )

    def _flag_uncalculated(self, title: str, cells: _Cells, blanks: set[tuple[int, int]]) -> None:
        self._formulas = self._formulas or self._open(values=False)
        for number, row in _rows(self._formulas[title]):
            for at, cell in enumerate(row):
                if cell.data_type == "f" and (number, at) in blanks:
                    cells.setdefault(number, [""] * len(row))[at] = Uncalculated(cell.coordinate)

    def _fill_merged(self, cells: _Cells, xml: bytes) -> None:
        """Give the value of a cell that spans several rows, such as a passage, to each of them."""
        from openpyxl.utils import column_index_from_string

        for letters, first, last in _MERGED.findall(xml):
            at, top = column_index_from_string(letters.decode()) - 1, cells.get(int(first), [])
            below = range(int(first) + 1, min(int(last), _LAST_ROW) + 1) if top[at:] else ()
            self._count(len(below))
            for row in filter(None, map(cells.get, below)):
                self._count(max(0, at + 1 - len(row)))
                row += [""] * (at + 1 - len(row))
                row[at] = top[at]


def _rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs record too few rows
    return enumerate(islice(sheet.iter_rows(), _LAST_ROW), start=1)


def _may_be_formula(cell: Any) -> bool:
    """Tell whether a cell is stored without a value. A formula that gave "" has another type."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")


def _sheet_table(file: str, name: str, cells: _Cells, options: Options) -> tuple[Table, bool]:
    """Return a sheet as a table, and whether lvwb knows its columns."""
    numbers = sorted(cells)
    heading = find_heading([list(map(cell_text, cells[n])) for n in numbers[:HEADER_ROWS]], options)
    table = Table(f"The sheet {quoted(name)} of {file}")
    keys = heading.apply_to(table)
    if heading.written:
        table.facts["header"] = f"row {numbers[heading.start - 1]}"
    for number in numbers[heading.start :]:
        if not is_filler(list(map(str, cells[number])), keys):
            place = f"Row {number} of the sheet {quoted(name)} of {file}"
            table.add(Row(place, dict(zip(keys, cells[number], strict=False))))
    return table, bool(heading.known)


def _join(table: Table, sheets: dict[str, Table], options: Options) -> None:
    """Make one table of the sheets. Each is a set, or a split if one is called train or test."""
    first, *others = sheets.values()
    table.facts |= {"format": "Excel workbook", "sheet": ", ".join(sheets), **first.facts}
    table.positions = first.positions
    added = ""
    if others:
        roles = [find_roles(part, options, complete=False) for part in sheets.values()]
        if any(r.get(role) != roles[0].get(role) for r in roles for role in ("question", "answer")):
            raise LvwbError(
                f"The sheets of {table.name} have different columns: {table.facts['sheet']}.",
                f"Choose one, as in --data-options sheet={next(iter(sheets))}.",
            )
        added = "split" if {"train", "test"} & {name.strip().lower() for name in sheets} else "set"
        added = "" if added in roles[0] else added
    for name, part in sheets.items():
        table.columns |= part.columns | ({added: "sheet"} if added else {})
        table.repeated |= part.repeated
        table.notices += part.notices
        for row in part.rows:
            table.add(replace(row, cells={added: name, **row.cells}) if added else row)
