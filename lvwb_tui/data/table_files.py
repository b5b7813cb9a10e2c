"""Reads one file as a table. Its content says what it is; its extension is often wrong."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from lvwb_tui.data.decoding import decode
from lvwb_tui.data.delimited import read_delimited
from lvwb_tui.data.json_rows import looks_like_json, read_json
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import MAX_BYTES, Table, check_row_count, check_size, column_key
from lvwb_tui.errors import LvwbError

_SAVE_AS_CSV = "If it is a spreadsheet, save the sheet as CSV UTF-8 and give that file."
_OTHER_FORMATS = {
    b"PK\x03\x04": ("an Excel workbook or another zip archive", _SAVE_AS_CSV),
    b"\xd0\xcf\x11\xe0": ("an old Excel or Office file", _SAVE_AS_CSV),
    b"\x1f\x8b": ("compressed with gzip", "Unpack it and give the file inside."),
    b"%PDF": ("a PDF", "Put the questions in a CSV or JSON file."),
    b"{\\rtf": ("rich text", "Save it as plain text."),
    b"version https://git-lfs": ("only a Git LFS pointer", "Fetch it with `git lfs pull`."),
}
_FENCED = re.compile(r"\s*```[\w-]*[ \t]*(\n.*\n)[ \t]*```\s*", re.DOTALL)


def read_table(path: Path, options: Options, name: str = "") -> Table:
    table = Table(name or path.name)
    try:
        check_size(table.name, path.stat().st_size)
        with path.open("rb") as stream:
            raw = stream.read(MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise LvwbError(
            f"{path} cannot be read: {error.strerror}.", "Name a file that you may read."
        ) from None
    check_size(table.name, len(raw))
    for magic, (what, next_step) in _OTHER_FORMATS.items():
        if raw.startswith(magic):
            raise LvwbError(f"{table.name} is {what}, which lvwb does not read.", next_step)
    if raw.startswith(b"PAR1"):
        _read_parquet(table, raw)
    else:
        _read_text(table, raw, options)
    return table


def class_names(features: Any) -> dict[str, list[str]]:
    """The names that `datasets` keeps for the numbers in a `ClassLabel` column."""
    return {
        column_key(name): list(map(str, feature["names"]))
        for name, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _read_text(table: Table, raw: bytes, options: Options) -> None:
    decoded = decode(raw, table.name, options.encoding)
    text = decoded.text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if not text.strip():
        raise LvwbError(f"{table.name} is empty.", "Save or export it again.")
    if looks_like_json(text):
        read_json(table, text, options)
    else:
        read_delimited(table, text, options)
    table.facts["encoding"] = decoded.encoding
    table.notices += [decoded.notice] if decoded.notice else []


def _read_parquet(table: Table, raw: bytes) -> None:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(raw))
        check_row_count(table.name, file.metadata.num_rows)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(table.name, sum(group.total_byte_size for group in groups))
        rows: list[dict[str, Any]] = []
        size = 0
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            check_size(table.name, size := size + batch.nbytes)  # repeats are stored only once
            rows += map(as_written, batch.to_pylist())
    except (OSError, ValueError, OverflowError, pyarrow.ArrowException):
        raise LvwbError(
            f"{table.name} is not a readable parquet file.", "Save or fetch it again."
        ) from None
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        about = json.loads(file.schema_arrow.metadata[b"huggingface"])
        table.class_names = class_names(about["info"]["features"])
    table.facts["format"] = "parquet"
    table.add_records((f"Row {number}", row) for number, row in enumerate(rows, start=1))


def as_written(row: dict[str, Any]) -> dict[str, Any]:
    """Arrow gives each object the keys of all rows, with nulls, and gives a map as pairs."""

    def restored(value: Any) -> Any:
        if isinstance(value, list) and value and isinstance(value[0], tuple):
            return {str(key): restored(inner) for key, inner in value}
        if isinstance(value, dict):
            return {key: restored(inner) for key, inner in value.items() if inner is not None}
        return list(map(restored, value)) if isinstance(value, list) else value

    return {name: restored(value) for name, value in row.items()}
