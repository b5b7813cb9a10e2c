"""CSV and its relatives.

The csv module either refuses padding round a quoted cell or lets a stray quote swallow the rows
after it, and people's files have both.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from lvwb_tui.data.columns import header_strength
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import (
    MAX_ROWS,
    BareNA,
    Row,
    Table,
    cell_text,
    check_row_count,
    column_key,
    quoted,
)
from lvwb_tui.errors import LvwbError

DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_RULE = re.compile(r":?-{3,}:?")
_HEADER_ROWS, _HEADER_CHARACTERS = 30, 2**16


def read_delimited(table: Table, text: str, options: Options) -> None:
    declared = _SEP_LINE.match(text)
    text = text[declared.end() :] if declared else text
    text = _without_empty_end(text)
    candidates = [declared[1]] if declared else list(DELIMITERS)
    delimiter, header_at = _find_header(text[:_HEADER_CHARACTERS], candidates, options)
    table.facts |= {
        "format": "TSV" if delimiter == "\t" else "CSV",
        "delimiter": DELIMITERS.get(delimiter, delimiter),
        "header": f"row {header_at + 1}",
    }
    records = islice(enumerate(_records(text, delimiter), start=1), header_at, None)
    _, (names, _) = next(records)
    if text.count("\n") > MAX_ROWS:
        _check_length(table.name, text, delimiter, header_at)
    quotes_text = text.startswith('"') and header_at == 0  # as R does, so that a bare NA is a gap
    if quotes_text and _has_row_names(text[:_HEADER_CHARACTERS], delimiter):
        names = ["", *names]
    keys = [column_key(name) for name in names]
    while keys and not keys[-1]:
        keys.pop()
    table.columns = {key: cell_text(name) for key, name in zip(keys, names, strict=False) if key}
    table.repeated = {key for key, count in Counter(keys).items() if count > 1}
    for number, (cells, unclosed) in records:
        if quotes_text:
            cells = ["" if isinstance(cell, BareNA) else cell for cell in cells]
        row = Row(f"Row {number} of {table.name}", dict(zip(keys, cells, strict=False)))
        if _is_filler(cells, keys):
            continue
        if unclosed and delimiter != "\t":
            raise row.fault(
                f"the quote that opens {quoted(unclosed)} is never closed",
                "Close it, and double each quote inside a quoted cell.",
            )
        if surplus := next(filter(cell_text, cells[len(keys) :]), ""):
            raise row.fault(
                f"it has more cells than the header has names, from {quoted(surplus)} on",
                f"Put quotes round any cell that holds a {table.facts['delimiter']}.",
            )
        table.add(row)


def _without_empty_end(text: str) -> str:
    """Excel writes a million empty rows if a whole column was formatted."""
    end = text.find("\n", len(text.rstrip(",;\t\n ")))
    return text[: end + 1] if end > 0 else text


def _check_length(name: str, text: str, delimiter: str, header_at: int) -> None:
    """Counts rows without splitting them, so that too long a file is refused at once."""
    mark = re.escape(delimiter)
    cell = f'(?:"(?:[^"]++|"")*+"(?=[\n{mark}])|[^\n{mark}]*+)'
    filled = re.compile(f"(?=[^\n]*?\\w){cell}(?:{mark}{cell})*+\n|([^\n]*+\n)")
    rows = (match for match in filled.finditer(text + "\n") if match[1] is None)
    check_row_count(name, sum(1 for _ in islice(rows, header_at + 1, header_at + MAX_ROWS + 2)))


def _has_row_names(head: str, delimiter: str) -> bool:
    """R's write.table numbers the rows in a first column, and gives that column no name."""
    names, *rows = (cells for cells, _ in islice(_records(head, delimiter), 4) if any(cells))
    numbered = all(len(row) == len(names) + 1 and row[0].isdecimal() for row in rows)
    return numbered and any(row[-1] for row in rows)


def _is_filler(cells: list[str], keys: list[str]) -> bool:
    """An empty row, a Markdown rule, or the header again where two files were joined."""
    if all(not cell_text(cell) or _RULE.fullmatch(cell.strip()) for cell in cells):
        return True
    return len(cells) >= len(keys) and all(
        column_key(cell) == key for cell, key in zip(cells, keys, strict=False)
    )


def _find_header(head: str, delimiters: list[str], options: Options) -> tuple[str, int]:
    """The row that names the most known columns, or else the first of the widest."""
    ranked = []
    for delimiter in delimiters:
        for index, (cells, _) in enumerate(islice(_records(head, delimiter), _HEADER_ROWS)):
            keys = [key for cell in cells if (key := column_key(cell))]
            strength = header_strength(keys, options)
            ranked.append(
                ((strength, 0 if strength else min(len(keys), 2), -index), len(keys), delimiter)
            )
    if not ranked:
        raise LvwbError("The file holds no rows.", "Add a header and some questions.")
    (_, _, index), _, delimiter = max(ranked, key=lambda entry: entry[:2])
    return delimiter, -index


def _records(text: str, delimiter: str) -> Iterator[tuple[list[str], str]]:
    """Each row's cells, and the cell whose opening quote has no partner, if there is one."""
    mark = re.escape(delimiter)
    pad = f"[^\\S\n{mark}]*+"
    doubled = f'{pad}"((?:[^"]++|"")*+)"{pad}'
    escaped = r'"((?:[^"\\]++|\\"?+)*+)"'  # R's write.table
    cell = re.compile(f"(?:{doubled}|{escaped}|([^\n{mark}]*+))({mark}|\n|\\Z)")
    cells: list[str] = []
    unclosed = ""
    for match in cell.finditer(text):
        inside, backslashed, bare, end = match.groups()
        if inside is not None:
            cells.append(inside.replace('""', '"'))
        elif backslashed is not None:
            cells.append(backslashed.replace('\\"', '"'))
        else:
            cells.append(BareNA(bare) if bare == "NA" else bare)
        if bare and bare.count('"') % 2 and bare.lstrip().startswith('"'):
            unclosed = bare
        if end != delimiter:
            yield cells, unclosed
            cells, unclosed = [], ""
        if not end:
            return
