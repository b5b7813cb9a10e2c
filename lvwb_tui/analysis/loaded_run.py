"""A run to be compared: a saved one with its predictions, or a published row without."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.presets import find_preset
from lvwb_tui.naming import run_names
from lvwb_tui.records import Prediction, Result
from lvwb_tui.store.results import (
    find_run,
    load_predictions,
    load_result,
    predictions_path,
    result_path,
)
from lvwb_tui.store.upstream import published_results

PUBLISHED = "published:"


@dataclass(frozen=True)
class LoadedRun:
    result: Result
    path: Path | None = None  # None for a published row
    predictions: Sequence[Prediction] = ()

    def predictions_of(self, track: str) -> list[Prediction]:
        """Return the track's predictions, or [] if some are missing."""
        found = [prediction for prediction in self.predictions if prediction.track == track]
        return found if len(found) == self.result.tracks[track].n else []

    def check_predictions(self) -> list[str]:
        """Return a warning for each track that lacks lines. Raise if a line stands twice."""
        lines = Counter((p.track, p.config, p.id, p.question) for p in self.predictions)
        for (track, _, item, _), count in lines.items():
            if count > 1:
                raise LvwbError(
                    f"The predictions of {self.path} repeat the {track} line for {item}.",
                    "Delete one of the two lines.",
                )
        found = Counter(prediction.track for prediction in self.predictions)
        return [
            f"The predictions of {self.path} lack {track.n - found[name]:,} of the run's "
            f"{track.n:,} {name} lines."
            for name, track in self.result.tracks.items()
            if found[name] < track.n
        ]


def load_run(path: Path) -> LoadedRun:
    path = result_path(path)
    predictions = load_predictions(path) if predictions_path(path).exists() else []
    return LoadedRun(load_result(path), path, predictions)


def find_and_load(reference: str) -> LoadedRun:
    """Load a file, a run by its id or name, or `published:` and a preset or part of a label."""
    if not reference.startswith(PUBLISHED):
        return load_run(find_run(reference))
    wanted, rows = reference.removeprefix(PUBLISHED), published_results()
    preset = find_preset(wanted)
    found = [row for row in rows if preset and row.model.repo == preset.repo] or [
        row for row in rows if wanted.casefold() in row.model.label.casefold()
    ]
    if len(found) != 1:
        names = ", ".join(row.model.label.partition(" · ")[0] for row in found or rows)
        how_many = "Several published runs match" if found else "No published run matches"
        raise LvwbError(f"{how_many} {wanted!r}.", f"Choose from: {names}.")
    return LoadedRun(found[0])


def reference_to(run: LoadedRun) -> str:
    """Return what a command calls this very run, even after its model has been run again."""
    if run.path is None:
        return PUBLISHED + run.result.model.label.partition(" · ")[0]
    at_home = run.path.absolute().parent == paths.results_folder().absolute()
    return run.result.run_id[:8] if at_home and run.result.run_id else str(run.path)


def short_names(runs: Sequence[LoadedRun]) -> list[str]:
    """Return what screens and sentences call these runs."""
    saved = iter(run_names([run.result for run in runs if run.path]))
    published = iter(run_names([run.result for run in runs if not run.path]))
    return [next(saved) if run.path else f"{next(published)} (published)" for run in runs]


def distinct_names(runs: Sequence[LoadedRun]) -> list[str]:
    """Return the names that JSON gives these runs: the shortest kind that tells them apart."""
    kinds = [
        [_name(c) for c in runs],
        [f"{_name(c)} #{c.result.model.file_sha256[:6]}" for c in runs],
        [f"{_name(c)} (run {c.result.run_id[:6]})" for c in runs],
        [f"{_name(c)} ({place})" for place, c in enumerate(runs, 1)],
    ]
    return next(names for names in kinds if len(set(names)) == len(names))


def _name(run: LoadedRun) -> str:
    result = run.result
    return (result.name or result.model.label) + ("" if run.path else " (published)")
