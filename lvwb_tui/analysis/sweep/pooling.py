"""Puts several runs on one scale: the items and cases that all of them answered."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.records import Prediction
from lvwb_tui.suites.registry import find_suite

Key = tuple[str, int]  # an item's hash, and which of its copies


@dataclass(frozen=True)
class Pool:
    tracks: Sequence[str]
    marks: Sequence[Sequence[Sequence[bool]]]  # by run, by unit, by answer
    chance: Sequence[float]  # by unit: what reading no question scores
    failed: int  # units left out for an error in any run
    unshared: int  # units left out since some run was not asked them

    @property
    def unit(self) -> str:
        return "case" if self.tracks == ["decide"] else "item"

    def accuracy(self, run: int) -> float:
        return fmean(map(fmean, self.marks[run]))


def pool(runs: Sequence[LoadedRun]) -> Pool:
    """An item that answer and reason both ask is one unit, since its two marks go together."""
    suite = find_suite(runs[0].result.suite or "lvw")
    usual = [track.name for track in suite.tracks]
    tracks = [name for name in usual if all(name in r.result.tracks for r in runs)]
    units = [_units(run, tracks) for run in runs]
    shared = [
        key
        for key, lines in units[0].items()
        if all(_questions(theirs.get(key, ())) == _questions(lines) for theirs in units)
    ]
    erred = {key for key in shared if any(x.error for own in units for x in own[key])}
    sound = [key for key in shared if suite.errors_are_wrong or key not in erred]
    decide = runs[0].result.tracks.get("decide")
    prior = decide.baselines.get("Prior") if decide else None
    floor = prior.share_right(careful=True) if prior else None
    return Pool(
        tracks=tracks,
        marks=[[[x.outcome == "right" for x in own[key]] for key in sound] for own in units],
        chance=[fmean(_chance(line, floor) for line in units[0][key]) for key in sound],
        failed=len(shared) - len(sound),
        unshared=len({key for own in units for key in own}) - len(shared),
    )


def _units(run: LoadedRun, tracks: Sequence[str]) -> dict[Key, list[Prediction]]:
    units: dict[Key, list[Prediction]] = defaultdict(list)
    for track in tracks:
        seen = Counter[tuple[str, str]]()
        for line in run.lines(track):
            units[line.item_hash, seen[line.item_hash, line.question]].append(line)
            seen[line.item_hash, line.question] += 1
    return units


def _questions(lines: Sequence[Prediction]) -> list[tuple[str, str]]:
    return [(line.track, line.question) for line in lines]


def _chance(line: Prediction, prior: float | None) -> float:
    if line.gold:
        return 1 / len(line.gold) if prior is None else prior
    choices = line.item.get("choices") or line.item.get("options")
    return 1 / len(choices) if choices else 0.0
