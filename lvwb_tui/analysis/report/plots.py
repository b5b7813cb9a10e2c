"""Where the marks of the report's plots go, in percent of the plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Interval = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


@dataclass(frozen=True)
class Point:
    run: int  # its number in the report
    x: float
    share: float
    interval: Interval


@dataclass(frozen=True)
class Scatter:
    title: str
    points: Sequence[Point]
    labels: dict[float, str]  # of the lowest and the highest x

    def x(self, value: float) -> float:
        """On a log scale, clear of the edges."""
        low, high = (math.log(end(point.x for point in self.points)) for end in (min, max))
        return 18 + 0.7 * Scale(low, high)(math.log(value))

    def y(self, share: float) -> float:
        return round(85 - 0.78 * self._shares()(share), 2)

    def ticks(self) -> list[float]:
        scale = self._shares()
        return [scale.low, (scale.low + scale.high) / 2, scale.high]

    def _shares(self) -> Scale:
        return share_scale([point.interval for point in self.points])


def share_scale(intervals: Sequence[Interval]) -> Scale:
    """From one multiple of 10% to another."""
    low = min(math.floor(min(low for low, _ in intervals) * 10), 9)
    return Scale(low / 10, max(math.ceil(max(high for _, high in intervals) * 10), low + 1) / 10)


def gap_scale(intervals: Sequence[Interval]) -> Scale:
    reach = max(abs(end) for interval in intervals for end in interval)
    return Scale(-reach, reach)
