"""Reads CSV and its relatives: finds the delimiter and the header, and drops filler rows."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lvwb_tui.data.columns import asked_width
from lvwb_tui.data.delimited_doubts import Header, Record, check_joins, check_shifts
from lvwb_tui.data.header import HEADER_ROWS, Heading, find_heading, is_filler
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import (
    MAX_BYTES,
    MAX_ROWS,
    BareNA,
    Row,
    Table,
    cell_text,
    check_row_count,
    quoted,
)

DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n', re.IGNORECASE)
_HEADER_CHARACTERS = 2**16


def read_delimited(table: Table, text: str, options: Options) -> None:
    declared = _SEP_LINE.match(text)
    text = _without_empty_end(text[declared.end() :] if declared else text)
    candidates = [declared[1]] if declared else list(DELIMITERS)
    delimiter, heading = _find_header(text[:_HEADER_CHARACTERS], candidates, options)
    table.facts |= {
        "format": "TSV" if delimiter == "\t" else "CSV",
        "delimiter": DELIMITERS.get(delimiter, delimiter),
    }
    quotes_text = (
        text.startswith('"') and heading.start == 1
    )  # as R does, so that a bare NA is a gap
    text, unclosed = _requote(text, delimiter, options)
    if text.count("\n") > MAX_ROWS:  # counting is quick, so too long a file is refused at once
        filled = (c for c in _records(text, delimiter) if re.search(r"\w", "".join(c)))
        counted = islice(filled, heading.start, heading.start + MAX_ROWS + 1)
        check_row_count(table.name, sum(1 for _ in counted))
    records = islice(enumerate(_records(text, delimiter), start=1), heading.start, None)
    if quotes_text and _has_row_names(text[:_HEADER_CHARACTERS], delimiter):
        heading = replace(heading, names=["", *heading.names])
    names, keys = heading.names, heading.apply_to(table)
    missing = "" if quotes_text else BareNA("NA")
    added = []
    for number, written in records:
        cells = [missing if cell == "NA" else cell for cell in written]
        row = Row(f"Row {number} of {table.name}", dict(zip(keys, cells, strict=False)))
        if is_filler(cells, keys):
            continue
        if delimiter != "\t" and (opened := [cell for cell in cells if cell in unclosed]):
            raise row.fault(
                f"the quote that opens {quoted(opened[-1])} is never closed",
                "Close it, and double each quote inside a quoted cell.",
            )
        if surplus := next(filter(cell_text, cells[len(keys) :]), ""):
            raise row.fault(
                f"it has more cells than the header has names, from {quoted(surplus.strip())} on",
                f"Put quotes round any cell that holds a {table.facts['delimiter']}.",
            )
        table.add(row)
        added.append(Record(row, cells))
    if options.quoting or quotes_text:  # a program that quotes even the header quotes every cell
        return
    header = Header(
        delimiter=delimiter,
        delimiter_name=table.facts["delimiter"],
        width=len(names),
        asked_width=asked_width(keys, options),
        padded=any(name.startswith(" ") for name in names[1:]),
    )
    table.notices += [*check_joins(header, added), *check_shifts(header, added)]


def _without_empty_end(text: str) -> str:
    """Drop the empty rows at the end. Excel writes a million if a whole column was formatted."""
    end = text.find("\n", len(text.rstrip(",;\t\n ")))
    return text[: end + 1] if end > 0 else text


def _has_row_names(head: str, delimiter: str) -> bool:
    """Tell whether rows start with a number that has no header, as R's write.table saves them."""
    names, *rows = filter(any, islice(_records(head, delimiter), 4))
    numbered = all(len(row) == len(names) + 1 and row[0].isdecimal() for row in rows)
    return numbered and any(row[-1] for row in rows)


def _find_header(head: str, delimiters: list[str], options: Options) -> tuple[str, Heading]:
    """Return the delimiter that gives the best header, and that header."""
    headings = {}
    for delimiter in delimiters:
        requoted, _ = _requote(head, delimiter, options)
        rows = list(islice(_records(requoted, delimiter), HEADER_ROWS))
        headings[delimiter] = find_heading(rows, options)
    return max(headings.items(), key=lambda entry: entry[1].rank)


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_BYTES)
    lines = (f"{line}\n" for line in text.split("\n"))
    return csv.reader(lines, delimiter=delimiter)


def _requote(text: str, delimiter: str, options: Options) -> tuple[str, set[str]]:
    """Put quoted cells in standard form, and return too those whose quote is never closed.

    No `csv` dialect reads all of these: padding round a quoted cell, R's `\\"` beside other
    backslashes, and unquoted text that starts with a quotation, as in `"Hello" in French?`.
    """
    mark = re.escape(delimiter)
    if options.quoting == "none":
        quoted_cell = f'(?<![^\n{mark}])"[^\n{mark}]*+'
        return re.sub(quoted_cell, lambda m: '"' + m[0].replace('"', '""') + '"', text), set()
    pad = f"[^\\S\n{mark}]*+"
    doubled = f'{pad}"((?:[^"]++|"")*+)"{pad}'
    escaped = r'"((?:[^"\\]++|\\"?+)*+)"'
    unquoted = f'({pad}"[^\n{mark}]*+)'
    unclosed = set()

    def standard(match: re.Match[str]) -> str:
        inside, backslashed, bare = match.groups()
        if bare and bare.count('"') % 2:
            unclosed.add(bare)
        if inside is None:
            inside = (bare or backslashed.replace('\\"', '"')).replace('"', '""')
        # The space, which is stripped later, tells a quoted NA from R's missing value.
        return '"NA "' if inside == "NA" else f'"{inside}"'

    cell = f"(?<![^\n{mark}])(?:{doubled}|{escaped}|{unquoted})(?![^\n{mark}])"
    return re.sub(cell, standard, text), unclosed
