"""Lines a sweep's runs up on the items that all of them were asked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import guessing_levels, is_lost, is_right
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Prediction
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

    @property
    def n(self) -> int:
        return len(self.chance)

    def shares(self, run: int) -> list[float]:
        return [sum(marks) / len(marks) for marks in self.marks[run]]

    def accuracy(self, run: int) -> float:
        return fmean(self.shares(run))


def pool(runs: Sequence[LoadedRun], metric: Metric) -> Pool:
    """Align the marks. An item that two tracks ask is one unit, as its marks go together."""
    suite = suite_of(runs[0].result)
    usual = [track.name for track in suite.tracks]
    tracks = [name for name in usual if all(name in r.result.tracks for r in runs)]
    units = [_units(run, tracks) for run in runs]
    shared = [
        key
        for key, predictions in units[0].items()
        if all(_questions(theirs.get(key, ())) == _questions(predictions) for theirs in units)
    ]
    return Pool(
        tracks=tracks,
        unit=suite.unit_of(tracks[0]) if len(tracks) == 1 else suite.unit,
        marks=[[[is_right(p, metric) for p in own[key]] for key in shared] for own in units],
        chance=guessing_levels(runs[0], [units[0][key] for key in shared]) or [0] * len(shared),
        lost=[sum(is_lost(own[key]) for key in shared) for own in units],
        unshared=len({key for own in units for key in own}) - len(shared),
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
