"""Hands a saved run to its suite, to be scored again."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lvwb_scorer.errors import ScorerError
from lvwb_scorer.files import read_json_lines
from lvwb_tui.store.results import (
    load_predictions,
    load_result,
    predictions_path,
    result_path,
    stored_items,
)
from lvwb_tui.suites.base import StoredRun
from lvwb_tui.suites.registry import SUITES, suite_of_track


def rescore(file: Path | str, data: Path | str = "") -> dict[str, Any]:
    """Score a run again from its predictions. Upstream's files default to the official data."""
    path = Path(file).expanduser()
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
