"""Says what a sweep's marks show about its models, which are given by their places in the pool."""

import math
from statistics import fmean

from lvwb_scorer.differences import beats_guessing, is_above, mean_is_above
from lvwb_tui.analysis.compare.paired import Gap, mean_gap, paired_gap
from lvwb_tui.analysis.marks import ALPHA
from lvwb_tui.analysis.sweep.pool import Pool
from lvwb_tui.metrics import RIGHT, Metric


class Evidence:
    """The tests of a sweep. With `copies`, a test is made as if every item came that often."""

    def __init__(self, pool: Pool, margin: float, metric: Metric = RIGHT) -> None:
        self.pool, self.margin, self.metric = pool, margin, metric
        self.runs = range(len(pool.marks))
        self._shares = [pool.shares(run) for run in self.runs]
        self.scores = list(map(fmean, self._shares))
        # The risk is shared among all pairs, since any model might have come out best.
        self._alpha = ALPHA / max(1, math.comb(len(self.runs), 2))

    def merit(self, run: int) -> float:
        """Return a number that is higher for a better score."""
        return self.metric.sign * self.scores[run]

    def gap(self, a: int, b: int, copies: int = 1) -> Gap:
        """Return the gap of `b` against `a`."""
        if self.pool.grades and self.pool.n > 1:
            ours, theirs = (self._shares[run] * copies for run in (a, b))
            return mean_gap(ours, theirs, self.metric, self.margin, self._alpha)
        units = zip(self.pool.marks[a], self.pool.marks[b], strict=True)
        pairs = [list(zip(ours, theirs, strict=True)) for ours, theirs in units]
        return paired_gap(pairs * copies, self.margin, self._alpha)

    def beats_guessing(self, run: int, copies: int = 1) -> bool:
        return beats_guessing(self._shares[run], self.pool.chance, len(self.runs), copies)

    def beats_guessing_only_alone(self, run: int) -> bool:
        """Tell whether a model passes the test for one model, and fails that for all of them."""
        return not self.beats_guessing(run) and beats_guessing(self._shares[run], self.pool.chance)

    def is_sound(self, run: int, copies: int = 1) -> bool:
        """Tell whether a model may be recommended at all."""
        return self.beats_guessing(run, copies)

    def is_within_margin(self, run: int, other: int, copies: int = 1) -> bool:
        """Tell whether a model is shown to be less than the margin behind another, or ahead."""
        return self._leads_by(run, other, -self.margin / 100, copies)

    def is_ahead(self, run: int, other: int, copies: int = 1) -> bool:
        return self._leads_by(run, other, 0, copies) and (
            self.gap(other, run, copies).p_value < self._alpha
        )

    def _leads_by(self, run: int, other: int, least: float, copies: int) -> bool:
        leads = [a - b for a, b in zip(self._shares[run], self._shares[other], strict=True)]
        return is_above(leads, least, self._alpha / 2, copies)


class LossEvidence(Evidence):
    """The same tests on the losses of two or more units. The margin is in percent."""

    def __init__(self, pool: Pool, margin: float, metric: Metric) -> None:
        super().__init__(pool, margin, metric)
        self.scores = list(map(fmean, pool.losses))
        self._alpha /= 2  # on few items with skewed losses, a t-test errs more often than it states

    def gap(self, a: int, b: int, copies: int = 1) -> Gap:
        ours, theirs = (list(self.pool.losses[run]) * copies for run in (a, b))
        return mean_gap(ours, theirs, self.metric, self.margin, self._alpha)

    def is_sound(self, run: int, copies: int = 1) -> bool:
        """Rule out a model that failed on more than the margin of items that another scored."""
        pool = self.pool
        return pool.lost[run] - pool.lost_by_all <= self.margin / 100 * (pool.n + pool.unscored)

    def is_within_margin(self, run: int, other: int, copies: int = 1) -> bool:
        better = min(self.scores[run], self.scores[other])
        return self._leads_by(run, other, -self.margin / 100 * better, copies)

    def is_ahead(self, run: int, other: int, copies: int = 1) -> bool:
        return self._leads_by(run, other, 0, copies)

    def _leads_by(self, run: int, other: int, least: float, copies: int) -> bool:
        leads = [b - a for a, b in zip(self.pool.losses[run], self.pool.losses[other], strict=True)]
        return mean_is_above(leads, least, self._alpha / 2, copies)
