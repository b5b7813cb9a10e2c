"""Puts several runs on one scale: the items and cases that all of them answered."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.records import Prediction
from lvwb_tui.suites.registry import suite_of

Key = tuple[str, int]  # an item's hash, and which of its copies


@dataclass(frozen=True)
class Pool:
    tracks: Sequence[str]
    unit: str
    marks: Sequence[Sequence[Sequence[bool]]]  # by run, by unit, by answer
    chance: Sequence[float]  # by unit: what reading no question scores
    failed: int  # units left out for an error in any run
    unshared: int  # units left out since some run was not asked them

    def accuracy(self, run: int) -> float:
        return fmean(map(fmean, self.marks[run]))


def pool(runs: Sequence[LoadedRun]) -> Pool:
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
    erred = {key for key in shared if any(x.error for own in units for x in own[key])}
    sound = [key for key in shared if suite.errors_are_wrong or key not in erred]
    chance, first = suite.hooks().chance, runs[0].result.tracks
    return Pool(
        tracks=tracks,
        unit=suite.unit_of(tracks[0]) if len(tracks) == 1 else suite.unit,
        marks=[[[x.outcome == "right" for x in own[key]] for key in sound] for own in units],
        chance=[
            fmean(chance(prediction, first[prediction.track]) for prediction in units[0][key])
            for key in sound
        ],
        failed=len(shared) - len(sound),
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
