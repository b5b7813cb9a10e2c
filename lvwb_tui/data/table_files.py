"""Reads one file as a table. Its content says what it is; its extension is often wrong."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from lvwb_scorer.files import parse_parquet
from lvwb_tui.data.delimited import read_delimited
from lvwb_tui.data.json_rows import looks_like_json, read_json_table
from lvwb_tui.data.nested import add_nested_columns
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import MAX_BYTES, Table, check_row_count, check_size, column_key
from lvwb_tui.data.workbook import is_workbook, read_workbook
from lvwb_tui.errors import LvwbError, scorer_errors
from lvwb_tui.files import check_format, decode, read_bytes

_SAVE_AS_TABLE = (
    "If it is a spreadsheet, save the sheet as CSV UTF-8 and give that file. "
    "Otherwise put the questions in a plain CSV or JSON file."
)
_FENCED = re.compile(r"\s*```[\w-]*[ \t]*(\n.*\n)[ \t]*```\s*", re.DOTALL)


def read_table(path: Path, options: Options, name: str = "") -> Table:
    table = Table(name or path.name, folder=path.parent)
    raw = read_bytes(path, MAX_BYTES + 1)
    check_size(table.name, len(raw))
    if is_workbook(raw, table.name):
        read_workbook(table, raw, options)
    elif options.sheet:
        raise LvwbError(
            f"{table.name} is not a workbook, so it has no sheets.", "Leave sheet= out."
        )
    elif raw.startswith(b"PAR1"):
        _read_parquet(table, raw)
    else:
        check_format(raw, table.name, _SAVE_AS_TABLE)
        _read_text(table, raw, options)
    add_nested_columns(table, options)
    return table


def class_names(features: Any) -> dict[str, list[str]]:
    """Return the names that `datasets` keeps for the numbers in each `ClassLabel` column."""
    return {
        column_key(name): list(map(str, feature["names"]))
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _read_text(table: Table, raw: bytes, options: Options) -> None:
    try:
        decoded = decode(raw, table.name, options.encoding)
    except LvwbError as error:
        fix = "Save it as UTF-8, or name its encoding, as in --data-options encoding=cp1252."
        raise LvwbError(error.cause, fix) from None
    text = decoded.text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if not text.strip():
        raise LvwbError(f"{table.name} is empty.", "Save or export it again.")
    if looks_like_json(text):
        read_json_table(table, text, options)
    else:
        read_delimited(table, text, options)
    table.facts["encoding"] = decoded.encoding
    if not options.encoding and (guess := decoded.guess()):
        table.notices.append(
            f"{table.name} {guess}. "
            "If that is wrong, name the encoding with --data-options encoding=NAME."
        )


def _read_parquet(table: Table, raw: bytes) -> None:
    def check(rows: int, size: int) -> None:
        check_row_count(table.name, rows)
        check_size(table.name, size)

    with scorer_errors():
        parquet = parse_parquet(raw, table.name, check)
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        about = json.loads(parquet.metadata[b"huggingface"])
        table.class_names = class_names(about["info"]["features"])
    table.facts["format"] = "parquet"
    add_arrow_rows(table, parquet.rows)


def add_arrow_rows(table: Table, rows: list[dict[str, Any]]) -> None:
    table.add_records(
        (f"Row {number}", {name: as_written(value) for name, value in row.items()})
        for number, row in enumerate(rows, start=1)
    )


def as_written(value: Any) -> Any:
    """Undo Arrow's changes: it pads objects with nulls, and gives a map as a list of pairs."""
    if isinstance(value, list) and value and isinstance(value[0], tuple):
        return {str(key): as_written(inner) for key, inner in value}
    if isinstance(value, dict):
        return {key: as_written(inner) for key, inner in value.items() if inner is not None}
    return list(map(as_written, value)) if isinstance(value, list) else value
