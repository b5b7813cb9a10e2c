"""Hands saved runs to their suite, to be scored again or written as the benchmark's own files."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lvwb_scorer.errors import ScorerError
from lvwb_scorer.files import read_json_lines
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand, replace_file, writing
from lvwb_tui.records import Result
from lvwb_tui.store.results import (
    load_predictions,
    load_result,
    predictions_path,
    result_path,
    stored_items,
)
from lvwb_tui.suites.base import Export, StoredRun
from lvwb_tui.suites.registry import SUITES, suite_of, suite_of_track


def has_own_files(result: Result) -> bool:
    return suite_of(result).hooks().export is not None


def export_upstream(
    runs: Sequence[LoadedRun], folder: Path, exposure: Path | None = None, *, publish: bool = False
) -> list[Path]:
    """Write the suite's own files for these runs, but never over a file that differs."""
    suites = {suite_of(run.result).name for run in runs}
    if len(suites) != 1:
        raise LvwbError(
            "Name one run, or several of one suite.", "`lvwb results` lists saved runs."
        )
    if not (export := SUITES[name := suites.pop()].hooks().export):
        able = ", ".join(other.name for other in SUITES.values() if other.hooks().export)
        raise LvwbError(f"The {name} suite has no other files.", f"--upstream is for {able}.")
    for run in runs:
        if not all(map(run.predictions_of, run.result.tracks)):
            raise LvwbError(
                f"The predictions of {run.path} are missing or cut short.",
                "Put the run's two files in one folder, whole.",
            )
    whole = [(run.result, run.predictions) for run in runs]
    with stored_items(runs[0].path):
        made = export(Export(runs=whole, exposure=exposure, publish=publish))
    files = {folder / name: content for name, content in made.items()}
    with writing("the export", folder):
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise LvwbError(f"{path} already exists.", "Name another folder.")
        for path, content in files.items():
            replace_file(path, content)
    return list(files)


def rescore(file: Path | str, data: Path | str = "") -> dict[str, Any]:
    """Score a run again from its predictions. Upstream's files default to the official data."""
    path = expand(file)
    for suite in SUITES.values():
        if report := suite.hooks().rescore_upstream(path, str(data)):
            return report
    run = StoredRun(
        path=path,
        data=str(data),
        predictions=partial(load_predictions, path),
        counts=partial(_counts, path),
    )
    with stored_items(path):
        return suite_of_track(_first_track(path)).hooks().rescore(run)


def _first_track(path: Path) -> str:
    """Return the track of the first prediction. The suite explains a file that is damaged."""
    with suppress(ScorerError):
        for _, line in read_json_lines(path if path.suffix == ".jsonl" else predictions_path(path)):
            return str(line.get("track"))
    return ""


def _counts(path: Path) -> dict[str, int]:
    beside = result_path(path)
    tracks = load_result(beside).tracks if beside.suffix == ".json" and beside.exists() else {}
    return {name: track.n for name, track in tracks.items()}
