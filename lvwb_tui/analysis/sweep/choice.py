"""Chooses a sweep's model: the smallest shown to match the best on the items that all answered."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from lvwb_scorer.differences import paired_interval
from lvwb_tui.analysis.compare.paired import ALPHA, Gap, paired_gap
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.records import Prediction
from lvwb_tui.suites.registry import suite_of

Key = tuple[str, int]  # an item's hash, and which of its copies
UNSETTLED = "not enough evidence"
MOST_UNITS = 100_000  # beyond this, "more items" is no advice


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


@dataclass(frozen=True)
class Choice:
    """Models are given by their places in the pool."""

    best: int
    gaps: dict[int, Gap]  # of each other model against the best
    above_chance: Sequence[bool]
    pick: int | None
    doubt: int | None  # the smallest model that may match the best, if smaller than the pick
    units_needed: int | None  # to settle that doubt, if its gap stays as it is


def choose(pool: Pool, sizes: Sequence[int], margin: float) -> Choice:
    """Pick a model. The risk is shared among all pairs, since any might have come out best."""
    count = len(sizes)
    alpha = ALPHA / max(1, math.comb(count, 2))
    scores = [pool.accuracy(run) for run in range(count)]
    by_size = sorted(range(count), key=lambda run: (sizes[run] or math.inf, -scores[run]))
    best = max(by_size, key=scores.__getitem__)
    gaps = {run: paired_gap(_pairs(pool, best, run), margin, alpha) for run in by_size}
    del gaps[best]
    above = [_beats_chance(pool, run, 2 * ALPHA / count) for run in range(count)]
    sound = [run for run in by_size if above[run]]
    pick = next((r for r in sound if r == best or gaps[r].verdict == "equivalent"), None)
    limit = math.inf if pick is None else sizes[pick] or math.inf
    smaller = [run for run in sound if run != best and (sizes[run] or math.inf) < limit]
    doubt = next((run for run in smaller if gaps[run].verdict == UNSETTLED), None)
    needed = None if doubt is None else _units_needed(_pairs(pool, best, doubt), margin, alpha)
    if doubt is not None and pick == best:
        pick = None
    return Choice(best, gaps, above, pick, doubt, needed)


def pareto_front(points: dict[int, tuple[float, float]]) -> set[int]:
    """Return the points that no other matches on both counts and beats on one. More is better."""
    return {
        key
        for key, point in points.items()
        if not any(x >= point[0] and y >= point[1] and (x, y) != point for x, y in points.values())
    }


def _pairs(pool: Pool, a: int, b: int) -> list[list[tuple[bool, bool]]]:
    units = zip(pool.marks[a], pool.marks[b], strict=True)
    return [list(zip(ours, theirs, strict=True)) for ours, theirs in units]


def _beats_chance(pool: Pool, run: int, alpha: float) -> bool:
    units = zip(pool.marks[run], pool.chance, strict=True)
    return paired_interval([fmean(marks) - chance for marks, chance in units], alpha)[0] > 0


def _units_needed(
    units: Sequence[Sequence[tuple[bool, bool]]], margin: float, alpha: float
) -> int | None:
    """Estimate the items that a verdict needs, by repeating the evidence until it gives one."""
    gaps = [fmean(b - a for a, b in marks) for marks in units]
    copies = 2
    while copies * len(gaps) <= MOST_UNITS:
        low, high = (100 * end for end in paired_interval(gaps * copies, alpha))
        promising = high < 0 or (-margin < low and high < margin)  # the exact test is slower
        if promising and paired_gap([*units] * copies, margin, alpha).verdict != UNSETTLED:
            return int(float(f"{copies * len(gaps):.2g}"))
        copies += max(1, copies // 4)
    return None
