"""Bootstrap intervals for the adjusted scores. Upstream gives none.

The unit is a group of related cases, which all the benchmarks of a subset share. Baselines stay
fixed.
"""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.s1mb import metrics
from lvwb_tui.suites.s1mb.asking import Asked

Array = NDArray[np.float64]
Scored = tuple[Asked, metrics.Shares]
DRAWS = 1000
_FEWEST_GROUPS = 20  # with fewer, a resample is too like the sample to show the uncertainty


class Sums:
    """One run's terms, added up by benchmark and group."""

    def __init__(self, answers: Sequence[Scored]) -> None:
        by_benchmark = grouped(answers, lambda answer: answer[0].benchmark.definition.id)
        self.benchmarks = {name: rows[0][0].benchmark for name, rows in by_benchmark.items()}
        self._group_rows: dict[str, dict[str, int]] = {}  # by subset and group
        for asked, _ in answers:
            index = self._group_rows.setdefault(asked.benchmark.definition.subset, {})
            index.setdefault(asked.group, len(index))
        self.terms = {name: self._sum_by_group(rows) for name, rows in by_benchmark.items()}

    def weights(self, draw: Callable[[np.random.RandomState, int], Array]) -> dict[str, Array]:
        """Draw the groups' weights: for each benchmark, an array with a row for each draw."""
        rng = np.random.RandomState(1)  # its stream is the same in every NumPy version
        drawn = {subset: draw(rng, len(index)) for subset, index in self._group_rows.items()}
        return {name: drawn[b.definition.subset] for name, b in self.benchmarks.items()}

    def scores(self, sums: Mapping[str, Array]) -> dict[str, Array]:
        """Return each eligible benchmark's adjusted score in each draw."""
        found = {}
        for name, benchmark in self.benchmarks.items():
            task, base = benchmark.definition.task, benchmark.baselines
            rows = [self.terms[name].sum(axis=0).tolist(), *sums[name].tolist()]
            whole, *drawn = (metrics.from_sums(task, row, base)[metrics.ADJUSTED] for row in rows)
            if whole is not None:
                found[name] = np.array([whole if score is None else score for score in drawn])
        return found

    def overall(self, scores: Mapping[str, Array]) -> Array:
        """Return each draw's mean over the tasks that are present."""
        tasks = grouped(scores, lambda name: self.benchmarks[name].definition.task).values()
        means = [np.mean([scores[name] for name in names], axis=0) for names in tasks]
        return np.asarray(np.mean(means, axis=0))

    def weighted(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        return {name: weights[name] @ terms for name, terms in self.terms.items()}

    def groups_in(self, names: Sequence[str]) -> int:
        subsets = {b.definition.subset for name, b in self.benchmarks.items() if name in names}
        return sum(len(self._group_rows[subset]) for subset in subsets)

    def _sum_by_group(self, rows: Sequence[Scored]) -> Array:
        index = self._group_rows[rows[0][0].benchmark.definition.subset]
        sums = np.zeros((len(index), 6))
        for asked, shares in rows:
            sums[index[asked.group]] += metrics.terms(asked.decision, shares)
        return sums


def resampled(rng: np.random.RandomState, groups: int) -> Array:
    return rng.multinomial(groups, np.full(groups, 1 / groups), DRAWS).astype(np.float64)


def swapped(rng: np.random.RandomState, groups: int) -> Array:
    return rng.randint(0, 2, (DRAWS, groups)).astype(np.float64)


def around(value: float, draws: Array, groups: int, floor: float = 0.0) -> tuple[float, float]:
    """Return a 95% interval: the spread of the draws, centred on `value`.

    Centring undoes the upward bias from clipping at zero. With few groups or nearly equal draws,
    the rule of three sets the least width.
    """
    low, high = np.quantile(draws, (0.025, 0.975)) - fmean(draws)
    least = 3 / groups if groups < _FEWEST_GROUPS or high - low < 3 / groups else 0.0
    low, high = value + min(low, -least), value + max(high, least)
    return round(max(floor, float(low)), 4), round(min(1.0, float(high)), 4)
