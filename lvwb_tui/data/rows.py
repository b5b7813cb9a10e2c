"""Reads files whose format a benchmark fixes. `table_files` reads the user's own tables."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec

from lvwb_scorer.files import PlacedRow, parse_json_lines, read_parquet_rows
from lvwb_tui.errors import LvwbError, scorer_errors
from lvwb_tui.files import read_text

T = TypeVar("T")


class NotStrictJson(ValueError):
    """JSON with a repeated key, NaN or Infinity. The workspace suite shows models the message."""


def parse_strict_json(text: str | bytes) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            raise NotStrictJson("a key is given twice")
        return fields

    def refuse(constant: str) -> NoReturn:
        raise NotStrictJson(f"{constant} is not a JSON number")

    return json.loads(text, object_pairs_hook=without_repeats, parse_constant=refuse)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        cause = f"Line {error.lineno} of {path} is not valid JSON: {error.msg.lower()}."
    except (ValueError, RecursionError):
        cause = f"{path} is nested too deeply, or has too long a number."
    raise LvwbError(cause, "Repair the file, or fetch a fresh copy.")


def read_rows(path: Path) -> Iterator[PlacedRow]:
    """Read parquet, JSON Lines, or JSON that holds one object or a list of them."""
    with scorer_errors():
        if path.suffix.lower() == ".parquet":
            yield from read_parquet_rows(path)
        elif path.suffix.lower() == ".json":
            rows = held if isinstance(held := read_json(path), list) else [held]
            for number, row in enumerate(rows, 1):
                place = f"Row {number} of {path}" if len(rows) > 1 else str(path)
                yield place, converted(row, dict[str, Any], place)
        else:
            yield from parse_json_lines(read_text(path), str(path))


def converted(value: Any, kind: type[T], place: str) -> T:
    """Convert a value to a type, and refuse what no request or result file could hold."""
    try:
        json.dumps(value, ensure_ascii=False, allow_nan=False, default=str).encode()
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`").replace("`", "'")
    except (ValueError, RecursionError):
        problem = "It holds NaN, half a Unicode character, or too deep a nesting"
    raise LvwbError(f"{place} does not fit the format. {problem}.", "Repair it.")
