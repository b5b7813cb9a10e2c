"""Reads or generates the scenarios, and sets them up as one track."""

import json
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lvwb_tui.data.rows import converted, read_rows
from lvwb_tui.data.sources import HubDataset, LocalData, files_at, resolve_data
from lvwb_tui.data.table import check_depth, check_size
from lvwb_tui.errors import LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.base import DataReport, Task, Track, Workload
from lvwb_tui.suites.picking import board_for, grouped, picked, workload_of
from lvwb_tui.suites.workspace import marking
from lvwb_tui.suites.workspace.episode import PROMPT_VERSION, Episode, passes
from lvwb_tui.suites.workspace.generator import generate
from lvwb_tui.suites.workspace.scenario import Scenario
from lvwb_tui.suites.workspace.suite import PROFILE_SCENARIOS, is_generated

DATASET = "mertkayacs/tholos-bench"
_SUFFIXES = (".jsonl", ".parquet", ".json")  # a dataset may hold the same rows in several
_NESTED = ("workspace", "trigger", "fixtures", "respond", "interfere", "reference", "expect")
_NULL_COUNTS_IN = ("args", "rows", "where", "has", "set", "row_match")
_GENERATED = 10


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
        check_size(str(file), file.stat().st_size)
        rows = list(read_rows(file))
        if len(files) > 1 and not any({"workspace", "expect"} & row.keys() for _, row in rows):
            continue
        for place, row in rows:
            padded = _without_nulls(row, ()) if file.suffix.lower() == ".parquet" else row
            check_depth(place, unpacked := _unpacked(padded))
            fields = _without_nulls(unpacked, _NULL_COUNTS_IN)
            scenario = converted(fields, Scenario, place)
            if scenarios.setdefault(scenario.id, scenario) != scenario:
                raise LvwbError(f"{place} repeats the id {scenario.id}.", "Give each its own.")
    if not scenarios:
        raise LvwbError(
            f"{name} holds no scenarios.", "docs/reference/workspace.md describes the format."
        )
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


def load_workload(plan: Plan, progress: Progress) -> Workload:
    scenarios, record, pinned = _open(plan, progress)
    count = plan.limit or PROFILE_SCENARIOS[plan.profile]
    chosen = picked(scenarios, lambda one: one.category, plan.configs, 0)
    # The first of each, so that a longer profile reuses a shorter one's replies.
    sets = grouped(chosen, lambda one: one.category).values()
    tasks = tuple(
        Task(one.category, one.id, marking.scenario_hash(one), partial(marking.attempt, one))
        for own in sets
        for one in own[: count or None]
    )
    words = record.name, "" if plan.limit else plan.profile, "lvwb's prompts"
    track = Track(
        name="workspace",
        needs="follow schemas",
        unit="scenario",
        tasks=tasks,
        board=board_for("workspace", tasks, plan, *words, protocol=PROMPT_VERSION),
        summarise=marking.summarise,
        conclude=lambda _: [marking.NOT_COMPARABLE],
    )
    protocol = f"lvwb workspace {PROMPT_VERSION}"
    return workload_of([track], record, pinned=pinned, protocol=protocol)


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    scenarios, record, _ = _open(plan, progress)
    unsolved = [one.id for one in scenarios if one.reference and not passes(one, one.reference)]
    return DataReport(
        name=record.name,
        revision=record.revision,
        fingerprint=fingerprint(sorted(map(marking.scenario_hash, scenarios))),
        answer_types={},
        sets={"workspace": dict(Counter(one.category for one in scenarios))},
        notices=[f"The reference of {name} does not pass its checks." for name in unsolved],
        sample_prompt="\n\n".join(turn.content for turn in Episode(scenarios[0]).messages),
        sample_answer=", ".join(call.tool for call in scenarios[0].reference),
    )


def _open(plan: Plan, progress: Progress) -> tuple[list[Scenario], DataRecord, str]:
    if not is_generated(plan.data):
        return open_scenarios(plan.data, progress)
    name = f"lvwb's scenarios, seed {plan.seed}" if plan.seed else "lvwb's scenarios"
    scenarios = generate(plan.seed, plan.limit or _GENERATED)
    return scenarios, DataRecord(source="builtin", name=name), ""
