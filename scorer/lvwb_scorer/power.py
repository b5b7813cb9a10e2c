"""Estimates how many more paired questions would settle a comparison that is too close to call.

A comparison is settled once its 95% interval leaves out zero, or lies within the margin. The gap
seen so far is itself uncertain, so the chance of that is averaged over the gaps that the data allow
(predictive power). Taking the observed gap as the true one would promise too much.

Files of one model are often truly level, which takes the most questions to show. So where the gap
is within one standard error of zero, the estimate also gives level models an even chance.
"""

import math
from functools import partial
from statistics import NormalDist

LIKELY = 0.75  # the chance of a settled comparison that the estimate aims for
MOST_QUESTIONS = 100_000
_Z_95 = NormalDist().inv_cdf(0.975)
_GROWTH = 1.05


def questions_to_settle(
    n: int, gap: float, spread: float, margin: float, *, marks: bool = False
) -> int | None:
    """Return how many further questions would probably settle it, or None if too many would.

    `gap` and `spread` are the mean and the standard deviation of the `n` paired differences, and
    `margin` is in their units. `marks` says that they are differences of right and wrong marks.
    """
    more = max(5, n // 10)
    may_be_level = abs(gap) <= spread / math.sqrt(n)
    while more <= MOST_QUESTIONS:
        chance = partial(chance_to_settle, n, more, gap, spread, margin, marks=marks)
        if chance() >= LIKELY and (not may_be_level or chance(level=True) >= 0.5):
            step = max(5, 10 ** (len(str(more)) - 2))  # two significant digits
            return math.ceil(more / step) * step
        more = math.ceil(more * _GROWTH)
    return None


def spread_of(interval: tuple[float, float], n: int) -> float:
    """Return the standard deviation that gives a mean of `n` values this 95% interval."""
    return (interval[1] - interval[0]) / 2 / _Z_95 * math.sqrt(n)


def chance_to_settle(
    n: int,
    more: int,
    gap: float,
    spread: float,
    margin: float,
    *,
    marks: bool = False,
    level: bool = False,
) -> float:
    """Return the chance that the comparison is settled after `more` further questions.

    With `level`, it is the chance if the true gap is zero.
    """
    total = n + more
    if marks:
        # One imagined disagreement, since a few answers that all agree do not show that all will.
        variance = (n * spread**2 + 1) / (n + 1)
        apart = _Z_95 * math.sqrt((variance + gap**2) / total) + 1 / total
        # If the true gap were the margin, at least that share of the answers would differ.
        reach = _Z_95 * math.sqrt(max(variance, margin) / total) + 1 / total
    else:
        variance = spread**2 * n / max(1, n - 3)
        apart = reach = _Z_95 * math.sqrt(variance / total)
    within = margin - reach
    if within >= apart or not variance:
        return float(within > 0 or gap != 0)
    if level:
        final_gap = NormalDist(gap * n / total, math.sqrt(variance * more) / total)
    else:
        final_gap = NormalDist(gap, math.sqrt(variance * (1 / n - 1 / total)))

    def chance_under(size: float) -> float:
        return final_gap.cdf(size) - final_gap.cdf(-size)

    return 1 - chance_under(apart) + chance_under(max(0, within))
