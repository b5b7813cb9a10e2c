"""Accuracy against a cost, in plain text."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

_AXIS = 6  # the width of the accuracy labels


class Dot(NamedTuple):
    x: float  # above zero
    share: float
    number: int
    on_front: bool


def scatter(
    dots: Sequence[Dot], label: Callable[[float], str], width: int, height: int
) -> list[str]:
    """A log scale across. A dot whose place is taken moves to the nearest free one in its row."""
    across, up = max(16, width - _AXIS - 1), max(2, height - 2)
    bottom = min(99, math.floor(100 * min(dot.share for dot in dots)))
    top = max(math.ceil(100 * max(dot.share for dot in dots)), min(100, bottom + 5), bottom + 1)
    low, high = min(dot.x for dot in dots), max(dot.x for dot in dots)
    rows = [[" "] * across for _ in range(up)]
    for dot in sorted(dots, key=lambda dot: not dot.on_front):
        mark = f"{'●' if dot.on_front else '○'}{dot.number}"
        share = math.log(dot.x / low) / math.log(high / low) if high > low else 0.5
        row = rows[round((100 * dot.share - bottom) / (top - bottom) * (up - 1))]
        _place(row, mark, round(share * (across - len(mark))))
    ticks = {0: bottom, up - 1: top}
    lines = [
        (f"{ticks[y]:>4}% ┤" if y in ticks else " " * _AXIS + "│") + "".join(rows[y]).rstrip()
        for y in reversed(range(up))
    ]
    ends = label(low) + label(high).rjust(across - len(label(low)))
    scale = ends if high > low else label(low).center(across).rstrip()
    return [*lines, " " * _AXIS + "└" + "─" * across, " " * (_AXIS + 1) + scale]


def _place(row: list[str], mark: str, wanted: int) -> None:
    starts = sorted(range(len(row) - len(mark) + 1), key=lambda start: abs(start - wanted))
    free = (start for start in starts if set(row[start : start + len(mark)]) == {" "})
    if (start := next(free, None)) is not None:
        row[start : start + len(mark)] = mark
