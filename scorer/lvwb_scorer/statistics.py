"""Intervals, rounding and the latency figure."""

import math
from collections.abc import Iterable, Sequence

_Z_95 = 1.959963984540054


def wilson_interval(successes: float, n: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval, or (0, 1) with no trials."""
    if n == 0:
        return 0.0, 1.0
    z2 = _Z_95**2
    centre = (successes + z2 / 2) / (n + z2)
    half = _Z_95 * math.sqrt(successes * (n - successes) / n + z2 / 4) / (n + z2)
    return (0.0 if successes == 0 else centre - half, 1.0 if successes == n else centre + half)


def bootstrap_interval(outcomes: Sequence[bool]) -> tuple[float, float]:
    """Return 0.1.0's interval: positions 25 and 974 in the sorted means of 1000 resamples."""
    n = len(outcomes)
    if n == 0:
        return 0.0, 0.0
    import numpy

    # The successes in a resample of 0/1 outcomes are binomial, so their order plays no part.
    # RandomState's stream is frozen across NumPy versions, which Generator's is not.
    counts = sorted(numpy.random.RandomState(1).binomial(n, sum(outcomes) / n, size=1000))
    return int(counts[25]) / n, int(counts[974]) / n


def round_half_away(value: float, digits: int) -> float:
    """Round halves away from zero, where `round` would take the even neighbour."""
    scale = 10.0**digits
    fraction, whole = math.modf(abs(value) * scale)
    return math.copysign((whole + (fraction >= 0.5)) / scale, value) + 0.0


def median_latency(values: Iterable[float]) -> float:
    """Return the median, taking the upper of two middle values, or 0 if there are none."""
    ordered = sorted(values)
    return ordered[len(ordered) // 2] if ordered else 0.0


def borda_shares(scores: Sequence[Sequence[float]]) -> list[float]:
    """Return each row's mean share of the other rows beaten in a column. Ties count half."""

    def share(own: float, column: Sequence[float]) -> float:
        beaten = sum(own > other for other in column) + (column.count(own) - 1) / 2
        return beaten / (len(column) - 1)

    columns = list(zip(*scores, strict=True))
    return [math.fsum(map(share, row, columns)) / len(columns) for row in scores]
