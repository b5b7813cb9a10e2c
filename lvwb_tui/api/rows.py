"""Saves rows that are in memory as a file, so that suites read them as they read any other."""

import datetime
import hashlib
import io
import json
import math
import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from lvwb_tui import paths
from lvwb_tui.data.table import MAX_DEPTH, MAX_ROWS, check_row_count, check_size, too_deep
from lvwb_tui.data.table_files import as_written, class_names
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import replace_file, writing

_NAME = "The data"
_GIVE_ROWS = "Give a path, a list of dicts, a pandas DataFrame or a datasets.Dataset."


def save_rows(data: Any) -> Path:
    """Write the rows under LVWB_HOME, where `lvwb resume` finds them again."""
    if _is_a(data, "datasets", "Dataset") and class_names(data.features.to_dict()):
        name, content = "rows.parquet", _as_parquet(data)  # JSON would lose the classes' names
    else:
        name, content = "rows.json", _as_json(_records(data))
    check_size(_NAME, len(content))
    path = paths.home() / "data" / "rows" / hashlib.sha256(content).hexdigest()[:24] / name
    with writing("the rows", path.parent):
        replace_file(path, content)
    return path


def _is_a(value: object, module: str, name: str) -> bool:
    """Test for a library's class without importing it. Whoever has such a value already has."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _records(data: Any) -> Iterable[Any]:
    if _is_a(data, "pandas", "DataFrame"):
        check_row_count(_NAME, len(data))
        if not data.columns.is_unique:
            raise LvwbError("The DataFrame has two columns with one name.", "Rename or drop one.")
        return list(data.to_dict("records"))
    if _is_a(data, "datasets", "Dataset"):
        check_row_count(_NAME, len(data))
        return ({key: as_written(cell) for key, cell in row.items()} for row in data.to_list())
    if _is_a(data, "datasets", "DatasetDict"):
        raise LvwbError("The data holds several splits.", 'Give one, such as data["test"].')
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise LvwbError(f"The data cannot be of type {type(data).__name__}.", _GIVE_ROWS)
    return data


def _as_json(records: Iterable[Any]) -> bytes:
    rows = list(islice(records, MAX_ROWS + 1))
    check_row_count(_NAME, len(rows))
    if not rows:
        raise LvwbError("The data has no rows.", "Add some.")
    lines = []
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, Mapping):
            cause = f"Row {number} is of type {type(row).__name__}, and not a dict."
            raise LvwbError(cause, _GIVE_ROWS)
        lines.append(json.dumps(_plain(row, f"Row {number}")))
    return ("[" + ",\n".join(lines) + "]\n").encode()  # row N is on line N, for error messages


def _plain(value: Any, place: str, depth: int = 0) -> Any:
    """Turn a value into what JSON can hold. Each kind of missing value becomes null."""
    if depth > MAX_DEPTH:
        raise too_deep(place)
    if _is_a(value, "numpy", "floating"):
        value = float(str(value))  # a 32-bit 0.1 would otherwise become 0.10000000149
    elif hasattr(value, "tolist"):  # the scalars and arrays of numpy, pandas and PyTorch
        value = value.tolist()
    if _is_missing(value):
        return None
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(inner, place, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner, place, depth + 1) for inner in value]
    if isinstance(value, Decimal | datetime.date | datetime.time | PurePath | UUID):
        return str(value)
    raise LvwbError(
        f"{place} holds a value of type {type(value).__name__}, which lvwb cannot read.",
        "Turn it into text, or leave its column out.",
    )


def _is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return True
    return value is None or (isinstance(value, float) and math.isnan(value))


def _as_parquet(dataset: Any) -> bytes:
    """Write what `Dataset.to_parquet` does, without its progress bar."""
    from pyarrow import parquet

    check_row_count(_NAME, len(dataset))
    table, stream = dataset.with_format("arrow")[:], io.BytesIO()
    parquet.write_table(
        table.replace_schema_metadata(dataset.features.arrow_schema.metadata), stream
    )
    return stream.getvalue()
