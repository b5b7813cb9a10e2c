"""Reads JSON Lines and parquet files."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lvwb_scorer.errors import ScorerError

PlacedRow = tuple[str, dict[str, Any]]
"""A row's place, such as "Line 3 of test.jsonl", and its fields."""

# str.splitlines would also split at U+2028, which JSON strings may hold unescaped.
_LINE_BREAK = re.compile(r"\r\n|\n|\r")


class Parquet(NamedTuple):
    rows: list[dict[str, Any]]
    metadata: Mapping[bytes, bytes]


def read_text(path: Path) -> str:
    """Read a JSON file in any of the Unicode encodings that `json` accepts."""
    raw = _read_bytes(path)
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise ScorerError(
            f"Line {line} of {path} is not valid {error.encoding.upper()} text.",
            "Save the file as UTF-8, or fetch a fresh copy.",
        ) from None


def read_json_lines(path: Path) -> Iterator[PlacedRow]:
    yield from parse_json_lines(read_text(path), str(path))


def parse_json_lines(text: str, name: str) -> Iterator[PlacedRow]:
    for number, line in enumerate(_LINE_BREAK.split(text), start=1):
        # Files joined with cat keep a BOM at the start of each part.
        if not (content := line.removeprefix("\ufeff").strip()):
            continue
        place = f"Line {number} of {name}"
        try:
            value = json.loads(content)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise ScorerError(
                f"{place} is not a complete JSON object.",
                "Repair or delete that line, or fetch a fresh copy of the file.",
            )
        yield place, value


def read_parquet_rows(path: Path) -> Iterator[PlacedRow]:
    for number, row in enumerate(parse_parquet(_read_bytes(path), str(path)).rows, start=1):
        yield f"Row {number} of {path}", row


def parse_parquet(
    raw: bytes, name: str, check: Callable[[int, int], None] = lambda _rows, _size: None
) -> Parquet:
    """Unpack a parquet file. `check` is told its rows and unpacked bytes, and may raise to stop."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ScorerError(
            f"Reading {name} needs pyarrow, which is not installed.",
            "Install pyarrow, or give the dataset as JSON Lines.",
        ) from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(raw))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check(file.metadata.num_rows, sum(group.total_byte_size for group in groups))
        rows, size = [], 0
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            size += batch.nbytes  # can pass the declared size, which counts a repeated value once
            check(file.metadata.num_rows, size)
            rows += batch.to_pylist()
    except (OSError, ValueError, OverflowError, pyarrow.ArrowException):
        raise ScorerError(
            f"{name} is not a readable parquet file.", "Delete it, and save or fetch it again."
        ) from None
    return Parquet(rows, file.schema_arrow.metadata or {})


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ScorerError(
            f"{path} cannot be read: {error.strerror}.", "Check the path and its permissions."
        ) from None
