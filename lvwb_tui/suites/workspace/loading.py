"""Reads scenarios from a folder, a file or a Hub dataset."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from lvwb_tui.data.hub import HubDataset
from lvwb_tui.data.rows import converted, read_rows
from lvwb_tui.data.sources import LocalData, files_at, resolve_data
from lvwb_tui.errors import LvwbError
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.workspace.scenario import Scenario

DATASET = "mertkayacs/tholos-bench"
_SUFFIXES = (".jsonl", ".parquet", ".json")  # a dataset may hold the same rows in several
_NESTED = ("workspace", "trigger", "fixtures", "respond", "interfere", "reference", "expect")
_NULL_COUNTS_IN = ("args", "rows", "where", "has", "set", "row_match")


def open_scenarios(data: str, progress: Progress) -> tuple[list[Scenario], DataRecord, str]:
    """Return the scenarios, their record, and the `--data` value that gives them again."""
    expected = "official, a folder, a JSON Lines file, or a Hub dataset as org/name"
    source = resolve_data(data, {"official": HubDataset(DATASET)}, expected, any_hub_id=True)
    if isinstance(source, LocalData):
        return _read(files_at(source.path, _SUFFIXES), data), source.record, source.pinned
    snapshot = source.snapshot(progress)
    kinds = ([name for name in sorted(snapshot.sizes) if name.endswith(end)] for end in _SUFFIXES)
    files = snapshot.fetch(next(filter(None, kinds), []))
    record = DataRecord(source="hub", name=source.repo, revision=snapshot.commit)
    return _read(files, source.repo), record, snapshot.pinned


def _read(files: list[Path], name: str) -> list[Scenario]:
    """Read scenarios. Among several files, skip any that holds none, such as a file of results."""
    scenarios: dict[str, Scenario] = {}
    for file in files:
        rows = list(read_rows(file))
        if len(files) > 1 and not any({"workspace", "expect"} & row.keys() for _, row in rows):
            continue
        for place, row in rows:
            padded = _without_nulls(row, ()) if file.suffix.lower() == ".parquet" else row
            fields = _without_nulls(_unpacked(padded), _NULL_COUNTS_IN)
            scenario = converted(fields, Scenario, place)
            if scenarios.setdefault(scenario.id, scenario) != scenario:
                raise LvwbError(f"{place} repeats the id {scenario.id}.", "Give each its own.")
    if not scenarios:
        raise LvwbError(f"{name} holds no scenarios.", "docs/workspace.md describes the format.")
    return list(scenarios.values())


def _unpacked(row: dict[str, Any]) -> dict[str, Any]:
    """Parse the nested fields that a table of scenarios holds as JSON text."""
    for key in _NESTED:
        if isinstance(text := row.get(key), str):
            with suppress(ValueError, RecursionError):
                row[key] = json.loads(text or "null")
    return row


def _without_nulls(value: Any, but_in: tuple[str, ...]) -> Any:
    """Drop the nulls that a table pads its rows with, except under the keys in `but_in`."""
    if isinstance(value, list):
        return [_without_nulls(inner, but_in) for inner in value]
    if not isinstance(value, dict):
        return value
    return {
        key: inner if key in but_in else _without_nulls(inner, but_in)
        for key, inner in value.items()
        if inner is not None
    }
