"""Measures how far apart two scores are, with 95% intervals and exact tests.

A paired difference is one unit's share right under one model, less its share under the other. The
unit is an item, or a whole case when its decisions depend on each other.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import NormalDist, fmean, pstdev

import numpy as np

from lvwb_scorer.statistics import wilson_interval

_HALVINGS = 40
_GUESSING_RISK = 0.025
# A continuity correction, in units. Without it coverage dips under 93% at 40 items.
_SLACK = 0.25


def paired_interval(
    differences: Sequence[float], alpha: float = 0.05, *, slack: float = _SLACK
) -> tuple[float, float]:
    """Return the score interval for their mean. On items, with no slack, it is Tango's (1998).

    Each candidate mean is tested with the variance of the likeliest distribution on [-1, 1] that
    has it, so a few units that all agree still give a wide interval.
    """
    n, counts, mean = len(differences), Counter(differences), fmean(differences)
    limit = NormalDist().inv_cdf(1 - alpha / 2) ** 2

    def plausible(candidate: float) -> bool:
        return _score_statistic(counts, mean, candidate, n, slack) <= limit

    return edge(plausible, mean, -1), edge(plausible, mean, 1)


def is_above(differences: Sequence[float], bound: float, risk: float, copies: int = 1) -> bool:
    """Tell whether the mean is shown to be above a bound, by the test of `paired_interval`.

    The risk is one-sided. With `copies`, each difference counts that many times.
    """
    mean, n = fmean(differences), copies * len(differences)
    limit = NormalDist().inv_cdf(1 - risk) ** 2
    return mean > bound and _score_statistic(Counter(differences), mean, bound, n, _SLACK) > limit


def beats_guessing(
    shares: Sequence[float], levels: Sequence[float], models: int = 1, copies: int = 1
) -> bool:
    """Tell whether a model is shown to beat guessing, by 95% intervals that hold for all models.

    Only the lower end counts, so the risk is 2.5%. A test at 5% would exceed that on few items.
    """
    gains = [share - level for share, level in zip(shares, levels, strict=True)]
    return is_above(gains, 0, _GUESSING_RISK / models, copies)


def paired_p_value(gains: Sequence[int]) -> float:
    """Return the exact two-sided p over all swaps of the models. On items, it is McNemar's.

    A gain is how many more of a unit's answers one model got right than the other.
    """
    chances = np.ones(1)  # of each total that the units won by one side could have
    for size, count in Counter(abs(gain) for gain in gains if gain).items():
        spaced = np.zeros(size * count + 1)
        spaced[::size] = _fair_binomial(count)
        chances = np.convolve(chances, spaced)
    lesser = min(sum(g for g in gains if g > 0), -sum(g for g in gains if g < 0))
    return min(1.0, 2 * float(chances[: lesser + 1].sum()))


def unpaired_interval(first: tuple[int, int], second: tuple[int, int]) -> tuple[float, float]:
    """Return Newcombe's (1998) interval for second less first, each given as right and n."""
    a, b = first[0] / first[1], second[0] / second[1]
    (a_low, a_high), (b_low, b_high) = wilson_interval(*first), wilson_interval(*second)
    return b - a - math.hypot(b - b_low, a_high - a), b - a + math.hypot(b_high - b, a - a_low)


def unpaired_p_value(first: tuple[int, int], second: tuple[int, int]) -> float:
    """Return the two-sided p of Fisher's exact test."""
    (a, m), (b, n) = first, second
    right = a + b

    def log_chance(x: int) -> float:
        return _log_choose(m, x) + _log_choose(n, right - x) - _log_choose(m + n, right)

    seen = log_chance(a) + 1e-7
    chances = map(log_chance, range(max(0, right - n), min(m, right) + 1))
    return min(1.0, sum(math.exp(chance) for chance in chances if chance <= seen))


def mean_interval(values: Sequence[float], alpha: float = 0.05) -> tuple[float, float]:
    """Return Student's interval for the mean of two or more values, such as paired differences."""
    angle = edge(lambda angle: _t_within(angle, len(values) - 1) < 1 - alpha, 0, math.pi / 2)
    reach = math.tan(angle) * pstdev(values)
    return fmean(values) - reach, fmean(values) + reach


def mean_p_value(values: Sequence[float]) -> float:
    """Return the two-sided p of Student's test that two or more values have a mean of zero."""
    return max(0.0, 1 - _t_within(math.atan2(abs(fmean(values)), pstdev(values)), len(values) - 1))


def mean_is_above(values: Sequence[float], bound: float, risk: float, copies: int = 1) -> bool:
    """Tell whether Student's one-sided test shows the mean of two or more values above a bound.

    With `copies`, each value counts that many times.
    """
    angle = math.atan2(fmean(values) - bound, float(np.std(values)))
    return angle > 0 and _t_within(angle, copies * len(values) - 1) > 1 - 2 * risk


def _t_within(angle: float, freedom: int) -> float:
    """Return the chance that |t| < tan(angle) * sqrt(freedom): Abramowitz and Stegun, 26.7.3-4."""
    cos, odd = math.cos(angle), freedom % 2
    term, total = cos**odd, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cos * cos * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total


def edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Find where a condition that holds at `inside` stops holding on the way to `outside`."""
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        if middle == outside:
            break
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return outside


def _score_statistic(
    counts: Counter[float], mean: float, candidate: float, n: int, slack: float
) -> float:
    """Return the squared z of the observed mean, if the true one is the candidate."""
    gap = abs(mean - candidate) - slack / n
    return n * gap**2 * _tilt(counts, candidate) / (mean - candidate) if gap > 0 else 0.0


def _tilt(counts: Counter[float], mean: float) -> float:
    """Return the Lagrange multiplier that moves the observed distribution to this mean."""

    def too_small(tilt: float) -> bool:
        return sum(n * (d - mean) / (1 + tilt * (d - mean)) for d, n in counts.items()) > 0

    return edge(too_small, -1 / (1 - mean), 1 / (1 + mean))


def _fair_binomial(count: int) -> list[float]:
    return [math.exp(_log_choose(count, k) - count * math.log(2)) for k in range(count + 1)]


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
