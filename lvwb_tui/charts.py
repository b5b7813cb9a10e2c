"""Draws axes, bars and scatter plots as plain text, for the command line and the app alike."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from rich.cells import cell_len

from lvwb_tui.metrics import RIGHT, Interval, Metric

HEIGHTS = "▁▂▃▄▅▆▇█"
_EIGHTHS = " ▏▎▍▌▋▊▉"


def overlap(one: Interval, other: Interval) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


@dataclass(frozen=True)
class Axis:
    """A linear scale for one metric, which is `width` cells long."""

    low: float
    high: float
    width: int = 100
    metric: Metric = RIGHT

    @classmethod
    def around(
        cls, intervals: Iterable[Interval], width: int = 100, metric: Metric = RIGHT
    ) -> Self:
        """Return the axis with round ends that holds these intervals."""
        bounds = [bound for interval in intervals for bound in interval] or [0, 1]
        least, most = min(bounds), max(bounds)
        if metric.is_share:
            low = min(math.floor(least * 20), 19)
            return cls(low / 20, max(math.ceil(most * 20), low + 1) / 20, width, metric)
        step = 10 ** math.floor(math.log10((most - least) or abs(most) or 1))
        low = math.floor(least / step)
        return cls(low * step, max(math.ceil(most / step), low + 1) * step, width, metric)

    @classmethod
    def around_zero(cls, intervals: Iterable[Interval], width: int = 100) -> Self:
        """Return the axis with zero in its middle that holds these gaps."""
        reach = max(abs(end) for interval in intervals for end in interval) or 1
        return cls(-reach, reach, width)

    def label(self, value: float) -> str:
        return f"{100 * value:.3g}%" if self.metric.is_share else f"{value:.4g}"

    @property
    def title(self) -> str:
        low, high = self.label(self.low), self.label(self.high)
        return low + f" {high}".rjust(self.width - len(low))

    def place(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low) * self.width

    def cell(self, value: float) -> int:
        return max(0, min(int(self.place(value)), self.width - 1))

    def bar(self, value: float | None, interval: Interval, *, heavy: bool = True) -> str:
        """Draw a value as a dot on its interval. A missing value draws nothing."""
        if value is None:
            return ""
        start, point, end = self.cell(interval[0]), self.cell(value), self.cell(interval[1])
        line, dot = "━●" if heavy else "─○"
        return (" " * start + line * (point - start) + dot + line * (end - point)).ljust(self.width)

    def gap_bar(self, gap: float, interval: Interval) -> str:
        """Draw a gap, and mark zero unless the gap's own dot is there."""
        cells, zero = list(self.bar(gap, interval)), self.cell(0)
        cells[zero] = {" ": "┊", "━": "┿"}.get(cells[zero], cells[zero])
        return "".join(cells)


def block_bar(share: float, width: int) -> str:
    whole, part = divmod(round(max(0.0, min(share, 1.0)) * width * 8), 8)
    return ("█" * whole + _EIGHTHS[part].strip()).ljust(width)


def log_place(x: float, low: float, high: float) -> float:
    """Return where `x` lies between two positive ends on a log scale, from 0 to 1."""
    return math.log(x / low) / math.log(high / low) if high > low else 0.5


def linear_place(x: float, low: float, high: float) -> float:
    return (x - low) / (high - low) if high > low else 0.5


class Point(NamedTuple):
    x: float  # above zero, on a log scale
    y: float
    mark: str
    name: str = ""  # written beside the mark, where there is room


def scatter(
    points: Sequence[Point],
    metric: Metric,
    label: Callable[[float], str],
    width: int,
    height: int,
    *,
    place: Callable[[float, float, float], float] = log_place,
) -> list[str]:
    """Plot a metric against a cost on a log scale, or on the one that `place` gives.

    Earlier points come first. A later mark of one character is hidden behind them, and a longer
    one, which names its point, moves to the nearest free place in its row.
    """
    axis = Axis.around([(point.y, point.y) for point in points], max(3, height - 2), metric)
    ticks = {0: axis.label(axis.low), axis.width - 1: axis.label(axis.high)}
    left = max(4, *map(len, ticks.values()))
    across = max(8, width - left - 1)
    low, high = min(point.x for point in points), max(point.x for point in points)
    rows = [[" "] * across for _ in range(axis.width)]
    named = []
    for x, y, mark, name in points:
        row, room = rows[axis.cell(y)], across - len(mark)
        wanted = 1 + round(place(x, low, high) * (room - 2))
        starts = sorted(range(room + 1), key=lambda s: abs(s - wanted)) if mark[1:] else [wanted]
        free = (start for start in starts if set(row[start : start + len(mark)]) == {" "})
        if (start := next(free, None)) is not None:
            row[start : start + len(mark)] = mark
            named += [(axis.cell(y), start, name)] * bool(name)
    for line, start, name in named:
        _write_name(rows, line, start, name)
    lines = [
        f"{ticks.get(y, ''):>{left}}{'┤' if y in ticks else '│'}{''.join(rows[y])}"
        for y in reversed(range(axis.width))
    ]
    ends = label(low) + label(high).rjust(across - len(label(low)))
    scale = ends if high > low else label(low).center(across)
    lines += [" " * left + "└" + "─" * across, " " * (left + 1) + scale]
    return [line.rstrip() for line in lines]


def _write_name(rows: list[list[str]], line: int, place: int, name: str) -> None:
    """Write a name beside its mark, or else a row away with a line to it, clear of other marks."""
    length = cell_len(name) + 1
    # A row, the first cell, the text, and the free cells that it needs before and after it.
    choices = [
        (line, place + 1, f" {name}", 0, 2),
        (line, place - length, f"{name} ", 2, 0),
        *((line + up, place, f"{right}{name}", 2, 2) for up, right in ((1, "╭"), (-1, "╰"))),
        *(
            (line + up, place - length + 1, f"{name}{left}", 2, 2)
            for up, left in ((1, "╮"), (-1, "╯"))
        ),
    ]
    for at, start, words, before, after in choices:
        if not (0 <= at < len(rows) and 0 <= start <= len(rows[at]) - length):
            continue
        if set(rows[at][max(0, start - before) : start + length + after]) == {" "}:
            rows[at][start : start + length] = [words, *[""] * (length - 1)]
            return
