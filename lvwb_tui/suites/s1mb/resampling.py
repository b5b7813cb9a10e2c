"""How far the adjusted scores would move on other cases. Upstream gives no intervals.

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
        own = grouped(answers, lambda answer: answer[0].benchmark.definition.id)
        self.benchmarks = {name: rows[0][0].benchmark for name, rows in own.items()}
        self._places: dict[str, dict[str, int]] = {}  # by subset and group
        for asked, _ in answers:
            places = self._places.setdefault(asked.benchmark.definition.subset, {})
            places.setdefault(asked.group, len(places))
        self.terms = {name: self._added(rows) for name, rows in own.items()}

    def weights(self, draw: Callable[[np.random.RandomState, int], Array]) -> dict[str, Array]:
        """By benchmark, a row for each draw. RandomState's stream is the same in every NumPy."""
        stream = np.random.RandomState(1)
        drawn = {subset: draw(stream, len(places)) for subset, places in self._places.items()}
        return {name: drawn[b.definition.subset] for name, b in self.benchmarks.items()}

    def scores(self, sums: Mapping[str, Array]) -> dict[str, Array]:
        """Each eligible benchmark's adjusted score in each draw."""
        found = {}
        for name, benchmark in self.benchmarks.items():
            task, base = benchmark.definition.task, benchmark.baselines
            rows = [self.terms[name].sum(axis=0).tolist(), *sums[name].tolist()]
            whole, *drawn = (metrics.from_sums(task, row, base)[metrics.ADJUSTED] for row in rows)
            if whole is not None:
                found[name] = np.array([whole if score is None else score for score in drawn])
        return found

    def overall(self, scores: Mapping[str, Array]) -> Array:
        """The mean over the tasks that are there."""
        tasks = grouped(scores, lambda name: self.benchmarks[name].definition.task).values()
        means = [np.mean([scores[name] for name in names], axis=0) for names in tasks]
        return np.asarray(np.mean(means, axis=0))

    def weighted(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        return {name: weights[name] @ terms for name, terms in self.terms.items()}

    def groups_in(self, names: Sequence[str]) -> int:
        subsets = {b.definition.subset for name, b in self.benchmarks.items() if name in names}
        return sum(len(self._places[subset]) for subset in subsets)

    def _added(self, rows: Sequence[Scored]) -> Array:
        places = self._places[rows[0][0].benchmark.definition.subset]
        sums = np.zeros((len(places), 6))
        for asked, shares in rows:
            sums[places[asked.group]] += metrics.terms(asked.decision, shares)
        return sums


def resampled(stream: np.random.RandomState, groups: int) -> Array:
    return stream.multinomial(groups, np.full(groups, 1 / groups), DRAWS).astype(np.float64)


def swapped(stream: np.random.RandomState, groups: int) -> Array:
    return stream.randint(0, 2, (DRAWS, groups)).astype(np.float64)


def around(value: float, draws: Array, groups: int, floor: float = 0.0) -> tuple[float, float]:
    """Clipping at zero lifts every resample, so their spread is centred on the value.

    Where the draws are too few or too alike to tell, the rule of three sets the least width.
    """
    low, high = np.quantile(draws, (0.025, 0.975)) - fmean(draws)
    least = 3 / groups if groups < _FEWEST_GROUPS or high - low < 3 / groups else 0.0
    low, high = value + min(low, -least), value + max(high, least)
    return round(max(floor, float(low)), 4), round(min(1.0, float(high)), 4)
