"""Lines a sweep's runs up on the items that all of them were asked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import guessing_levels, is_lost, is_right, weighted_values
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Prediction
from lvwb_tui.suites.base import Loss
from lvwb_tui.suites.registry import suite_of

Key = tuple[str, int]  # an item's hash, and which of its copies


@dataclass(frozen=True)
class Pool:
    tracks: Sequence[str]
    unit: str
    marks: Sequence[Sequence[Sequence[bool]]]  # by run, by unit, by answer
    chance: Sequence[float]  # by unit: what a trivial reply scores
    lost: Sequence[int] = ()  # by run: the units that failed with an error
    unshared: int = 0  # units left out since some run was not asked them
    losses: Sequence[Sequence[float]] = ()  # by run, by unit: their mean is the run's loss
    unscored: int = 0  # units left out of the losses, since they failed in some run
    lost_by_all: int = 0  # those of them that failed in every run
    grades: Sequence[Sequence[float]] = ()  # by run, by unit, if a graded score such as chrF leads

    @property
    def n(self) -> int:
        return len(self.chance)

    def shares(self, run: int) -> list[float]:
        if self.grades:
            return list(self.grades[run])
        return [sum(marks) / len(marks) for marks in self.marks[run]]

    def accuracy(self, run: int) -> float:
        return fmean(sum(marks) / len(marks) for marks in self.marks[run])


def shared_tracks(runs: Sequence[LoadedRun]) -> list[str]:
    usual = [track.name for track in suite_of(runs[0].result).tracks]
    return [name for name in usual if all(name in run.result.tracks for run in runs)]


def accuracy_tracks(runs: Sequence[LoadedRun]) -> list[str]:
    """List the shared tracks, without those that have nothing but a loss."""
    loss, tracks = suite_of(runs[0].result).hooks().loss, runs[0].result.tracks
    return [n for n in shared_tracks(runs) if not (loss and tracks[n].metric == loss.metric)]


def graded_metric(runs: Sequence[LoadedRun]) -> Metric | None:
    """Return the graded score, such as chrF, that leads the runs' tracks, if one does."""
    if not (runs and suite_of(runs[0].result).hooks().grade):
        return None
    leads = {run.result.tracks[name].metric for run in runs for name in shared_tracks(runs)}
    return lead if len(leads) == 1 and not (lead := leads.pop()).counts_right else None


def pool(runs: Sequence[LoadedRun], metric: Metric, loss: Loss | None = None) -> Pool:
    """Align the marks. An item that two tracks ask is one unit, as its marks go together.

    A loss comes from one track, since a few long documents would outweigh all the other's items.
    """
    suite = suite_of(runs[0].result)
    tracks = shared_tracks(runs)[:1] if loss else accuracy_tracks(runs)
    units = [_units(run, tracks) for run in runs]
    shared = [
        key
        for key, predictions in units[0].items()
        if all(_questions(theirs.get(key, ())) == _questions(predictions) for theirs in units)
    ]
    failures = {key: [is_lost(own[key]) for own in units] for key in shared}
    kept = [key for key in shared if not (loss and any(failures[key]))]
    by_run = [[own[key] for key in kept] for own in units]
    grade = suite.hooks().grade if graded_metric(runs) else None
    return Pool(
        tracks=tracks,
        unit=suite.unit_of(tracks[0]) if len(tracks) == 1 else suite.unit,
        marks=[[[is_right(p, metric) for p in unit] for unit in own] for own in by_run],
        chance=guessing_levels(runs[0], by_run[0]) or [0] * len(kept),
        lost=[sum(is_lost(own[key]) for key in shared) for own in units],
        unshared=len({key for own in units for key in own}) - len(shared),
        losses=[weighted_values(own, loss.weight) for own in by_run] if loss and kept else (),
        unscored=len(shared) - len(kept),
        lost_by_all=sum(map(all, failures.values())),
        grades=[[fmean(map(grade, unit)) for unit in own] for own in by_run] if grade else (),
    )


def _units(run: LoadedRun, tracks: Sequence[str]) -> dict[Key, list[Prediction]]:
    units: dict[Key, list[Prediction]] = defaultdict(list)
    for track in tracks:
        seen = Counter[tuple[str, str]]()
        for prediction in run.predictions_of(track):
            units[prediction.item_hash, seen[prediction.item_hash, prediction.question]].append(
                prediction
            )
            seen[prediction.item_hash, prediction.question] += 1
    return units


def _questions(predictions: Sequence[Prediction]) -> list[tuple[str, str]]:
    return [(prediction.track, prediction.question) for prediction in predictions]
