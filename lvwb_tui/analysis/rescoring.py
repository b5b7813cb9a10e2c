"""Rescoring, with the data fetched when a file needs it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import lvwb_scorer
from lvwb_scorer.errors import MissingData, ScorerError
from lvwb_scorer.files import read_json_lines
from lvwb_tui.errors import LvwbError, scorer_errors
from lvwb_tui.progress import no_progress
from lvwb_tui.records import Score
from lvwb_tui.store.results import (
    load_predictions,
    load_result,
    predictions_path,
    result_path,
    stored_items,
)
from lvwb_tui.suites.lvw.data import dataset_folder
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.registry import SUITES, suite_of_track


def rescore(file: Path | str, data: Path | str = "") -> dict[str, Any]:
    """A run's scores again, from its predictions. Upstream's files default to the official data."""
    path = Path(file).expanduser()
    for suite in SUITES.values():
        if suite.rescore_upstream and (report := suite.rescore_upstream(path, str(data))):
            return report
    if suite_of_track(_first_track(path)).rescore:
        return _by_own_rules(path)
    if path.name.endswith(("-test-v1.json", ".json.xz")):
        raise LvwbError(f"{path} is not a run's file.", "`lvwb validate` checks S1MB's own files.")
    return _by_lvw_rules(file, data)


def _first_track(path: Path) -> str:
    """Whatever is wrong with the file is left for the scorer to explain."""
    with suppress(ScorerError):
        for _, line in read_json_lines(path if path.suffix == ".jsonl" else predictions_path(path)):
            return str(line.get("track"))
    return ""


def _by_own_rules(path: Path) -> dict[str, Any]:
    beside = result_path(path)
    counted = load_result(beside).tracks if beside.suffix == ".json" and beside.exists() else {}
    report: dict[str, dict[str, Any]] = {}
    for name, lines in grouped(load_predictions(path), lambda line: line.track).items():
        marking = suite_of_track(name).rescore
        if not marking or len({(p.config, p.id, p.question) for p in lines}) < len(lines):
            raise LvwbError(f"{path} holds lines of more than one run.", "Rescore each alone.")
        with stored_items(path):
            track = marking(lines)
        report[name] = _figures(track) | {
            "sets": {part: _figures(score) for part, score in track.per_config.items()},
            "groups": {part: _figures(score) for part, score in track.groups.items()},
        }
    for name, track in counted.items():
        if (missing := track.n - report.get(name, {}).get("n", 0)) > 0:
            report.setdefault(name, {})["missing"] = missing
    return report


def _figures(score: Score) -> dict[str, Any]:
    return {
        "n": score.n,
        "score": score.ranked_score(),
        "interval": None if score.unscored else list(score.interval(careful=True)),
        "accuracy": score.accuracy,
        **score.figures,
    }


def _by_lvw_rules(file: Path | str, data: Path | str) -> dict[str, Any]:
    with scorer_errors():
        try:
            return lvwb_scorer.rescore(
                file, dataset_folder(str(data), no_progress) if data else None
            )
        except MissingData:
            if data:
                given = "the built-in data" if data in ("builtin", "auto") else data
                raise LvwbError(
                    f"{file} holds no items, and {given} does not hold upstream's.",
                    "Leave --data out to fetch the official data, or give a copy with --data DIR.",
                ) from None
        try:
            official = dataset_folder("official", no_progress)
        except LvwbError as error:
            raise LvwbError(
                f"{file} holds no items, and the official data cannot be had. {error.cause}",
                "Give a copy of the dataset with --data DIR.",
            ) from error
        return lvwb_scorer.rescore(file, official)
