"""Chooses a sweep's model, and the models on its Pareto fronts, from what the evidence shows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lvwb_tui.analysis.compare.paired import Gap, questions_to_settle
from lvwb_tui.analysis.marks import units_until
from lvwb_tui.analysis.sweep.evidence import Evidence

_SAME_SIZE = 1.002  # the files of one training run can differ in their names and other metadata


@dataclass(frozen=True)
class Doubt:
    """A model that may be within the margin of every other, but is not shown to be."""

    run: int
    rival: int  # the highest scorer among those that it may be too far behind
    gap: Gap  # against the rival
    units_needed: int | None  # in all, to probably settle it


@dataclass(frozen=True)
class Choice:
    """Models are given by their places in the pool."""

    best: int  # it has the best score here, which may be luck
    gaps: dict[int, Gap]  # of each other model against the best
    above_chance: Sequence[bool]  # by loss, whether each is sound, since no guess has a loss
    safe: int | None  # the smallest that is sound and within the margin of every other
    doubt: Doubt | None  # the smallest that is in doubt, if it is smaller than the safe one
    units_to_beat_chance: int | None  # for the best, if no model is shown to beat guessing

    @property
    def pick(self) -> int | None:
        """The model to recommend. To name the best would not say whether a smaller one will do."""
        return None if self.doubt and self.safe == self.best else self.safe


def choose(evidence: Evidence, sizes: Sequence[int]) -> Choice:
    """Pick a model, and find what stands in the way of a smaller one."""
    by_size, safe = _by_size(evidence, sizes), safe_choice(evidence, sizes)
    best = max(by_size, key=evidence.merit)
    gaps = {run: evidence.gap(best, run) for run in by_size if run != best}
    above = [evidence.is_sound(run) for run in evidence.runs]
    sound = [run for run in by_size if above[run]]
    smaller = [run for run in sound if safe is None or _cost(sizes[run]) < _cost(sizes[safe])]
    open_ = next((run for run in smaller if run == best or gaps[run].verdict != "worse"), None)
    doubt = None if open_ is None else _doubt(evidence, open_, best)
    needed = None if sound else units_until(evidence.pool.n, lambda c: evidence.is_sound(best, c))
    return Choice(best, gaps, above, safe, doubt, needed)


def safe_choice(evidence: Evidence, sizes: Sequence[int]) -> int | None:
    """Return the smallest model that is sound, and shown to be within the margin of the rest."""
    sound = filter(evidence.is_sound, _by_size(evidence, sizes))
    return next((run for run in sound if not _rivals(evidence, run)), None)


def pareto_front(evidence: Evidence, costs: Mapping[int, float], noise: float = 0) -> set[int]:
    """Return the models whose place on the front is shown, and does not rest on luck.

    Such a model is ahead of each one that costs no more. Each one that costs more is either ahead
    of it or at most the margin better. Costs that differ by less than the share `noise` are equal.
    """

    def holds(run: int, other: int) -> bool:
        if costs[other] <= costs[run] * (1 + noise):
            return evidence.is_ahead(run, other)
        return evidence.is_within_margin(run, other) or evidence.is_ahead(other, run)

    return {run for run in costs if all(holds(run, other) for other in costs if other != run)}


def rounded_sizes(sizes: Sequence[int]) -> list[int]:
    """Give files of nearly the same size the least of their sizes, so that the score decides."""
    return [min(other for other in sizes if size <= other * _SAME_SIZE) for size in sizes]


def _cost(size: int) -> float:
    return size or math.inf  # a size of 0 is unknown


def _by_size(evidence: Evidence, sizes: Sequence[int]) -> list[int]:
    return sorted(evidence.runs, key=lambda run: (_cost(sizes[run]), -evidence.merit(run)))


def _rivals(evidence: Evidence, run: int) -> list[int]:
    """List the models that this one is not shown to be within the margin of."""
    return [o for o in evidence.runs if o != run and not evidence.is_within_margin(run, o)]


def _doubt(evidence: Evidence, run: int, best: int) -> Doubt:
    rivals = _rivals(evidence, run)

    def settled(copies: int) -> bool:
        within = all(evidence.is_within_margin(run, other, copies) for other in rivals)
        return within or evidence.is_ahead(best, run, copies)

    rival = max(rivals, key=evidence.merit)
    gap, asked = evidence.gap(rival, run), evidence.pool.n
    if run == best:  # it need only be shown to be no worse, which takes fewer than a comparison
        return Doubt(run, rival, gap, units_until(asked, settled))
    more = questions_to_settle(gap, evidence.metric, evidence.margin)
    needed = asked + more if more else None
    if needed and (len(evidence.runs) > 2 or evidence.pool.losses):  # stricter than a comparison
        strict = units_until(asked, settled)
        needed = max(needed, strict) if strict else None
    return Doubt(run, rival, gap, needed)
