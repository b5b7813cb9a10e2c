"""Intervals as bars of text on a common axis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

Interval = tuple[float, float]


def overlap(one: Interval, other: Interval) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    width: int

    @classmethod
    def around(cls, intervals: Iterable[Interval], width: int) -> Self:
        """From one multiple of 5% to another."""
        bounds = [bound for interval in intervals for bound in interval] or [0, 1]
        low = min(math.floor(min(bounds) * 20), 19)
        return cls(low / 20, max(math.ceil(max(bounds) * 20), low + 1) / 20, width)

    @property
    def title(self) -> str:
        low, high = f"{self.low:.0%}", f"{self.high:.0%}"
        return low + high.rjust(self.width - len(low))

    def cell(self, share: float) -> int:
        place = int((share - self.low) / (self.high - self.low) * self.width)
        return max(0, min(place, self.width - 1))

    def bar(self, share: float, interval: Interval, *, heavy: bool = True) -> str:
        start, point, end = self.cell(interval[0]), self.cell(share), self.cell(interval[1])
        line, dot = "━●" if heavy else "─○"
        return (" " * start + line * (point - start) + dot + line * (end - point)).ljust(self.width)


def gap_bar(gap: float, interval: Interval, reach: float, width: int) -> str:
    """On an axis from -reach to reach, whose zero shows unless the gap's own dot is there."""
    axis = Axis(-reach, reach, width)
    cells, zero = list(axis.bar(gap, interval)), axis.cell(0)
    cells[zero] = {" ": "┊", "━": "┿"}.get(cells[zero], cells[zero])
    return "".join(cells)
