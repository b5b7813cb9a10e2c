"""Charts in block characters. Each is a function of the room that it is given."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from textual.content import Content

from lvwb_scorer.decisions import reliability_bins
from lvwb_tui.charts import Axis
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.tui.text import ACCENT, MUTED, WARN, Part, lines, text

FAINT = "$foreground 30%"
Kind = Literal["published", "other", "specialist", "this"]
MARKS: dict[Kind, tuple[str, str]] = {
    "published": ("○", MUTED),
    "other": ("●", ACCENT),
    "specialist": ("▲", ACCENT),
    "this": ("◆", f"bold {WARN}"),
}
_LABEL = 5  # the width of the accuracy axis
_EIGHTHS = " ▏▎▍▌▋▊▉"


@dataclass(frozen=True)
class Point:
    x: float  # above zero
    share: float
    kind: Kind


def block_bar(share: float, width: int) -> str:
    whole, part = divmod(round(_share(share) * width * 8), 8)
    return ("█" * whole + _EIGHTHS[part].strip()).ljust(width)


def decision_bins(predictions: Sequence[Prediction]) -> list[tuple[int, float, float]]:
    """The bins from which ECE is computed."""
    stated = ((p.confidence or max(p.probabilities.values(), default=0), p) for p in predictions)
    return reliability_bins((_share(share), p.correct) for share, p in stated if share)


def reliability(bins: Sequence[tuple[int, float, float]], width: int, _height: int) -> Content:
    """A bar for each bin's accuracy; the marks at its confidence are the diagonal."""
    room = max(5, width - 19)
    rows: list[Part] = [(f"{'stated':<8}{'':<{room}}right{'n':>6}", MUTED)]
    for index, (count, confidence, accuracy) in enumerate(bins):
        label = (f"{index * 10}–{index * 10 + 10}%".rjust(7) + " ", MUTED)
        if not count:
            rows.append(text(label, (f"{'':<{room}}{'–':>5}{0:>6}", FAINT)))
            continue
        bar, mark = block_bar(accuracy, room), min(int(confidence * room), room - 1)
        drawn = (bar[:mark], ACCENT), ("┃", WARN), (bar[mark + 1 :], ACCENT)
        rows.append(text(label, *drawn, f"{accuracy:>5.0%}", (f"{count:>6}", MUTED)))
    return lines(*rows)


def budget_curve(tracks: Iterable[TrackResult], width: int, _height: int) -> Content:
    ordered = sorted(tracks, key=lambda track: track.thinking_budget or 0)
    axis = Axis.around([track.interval(careful=True) for track in ordered], max(10, width - 22))
    fits = axis.width + 21 <= width  # the figures matter more than the bars
    rows: list[Part] = [(f"{'budget':>6} {axis.title * fits}{'right':>7}{'tokens':>7}", MUTED)]
    for track in ordered:
        share = track.share_right(careful=True)
        drawn = axis.bar(share, track.interval(careful=True)) * fits, ACCENT
        tokens = f"{track.mean_output_tokens or 0:>7,.0f}", MUTED
        rows.append(text(f"{track.thinking_budget:>6,} ", drawn, f"{share:>7.1%}", tokens))
    return lines(*rows)


def raw_and_calibrated(scores: Mapping[str, Score], width: int, _height: int) -> Content:
    most = max(score.kl_from_gold or 0 for score in scores.values()) or 1
    room = max(5, width - 25)
    rows: list[Part] = [(f"{'':<{11 + room}}{'KL':>6}{'right':>7}", MUTED)]
    for name, score in scores.items():
        kl = score.kl_from_gold or 0
        figures = f"{kl:>6.3f}{score.share_right(careful=True):>7.1%}"
        rows.append(text(f"{name:<11}", (block_bar(kl / most, room), ACCENT), figures))
    return lines(*rows)


def scatter(
    points: Sequence[Point], label: Callable[[float], str], width: int, height: int
) -> Content:
    """Accuracy upwards, and a log scale across."""
    across, up = max(8, width - _LABEL), max(3, height - 2)
    shares = Axis.around([(point.share, point.share) for point in points], up)
    low, high = min(point.x for point in points), max(point.x for point in points)
    span = math.log(high / low)
    canvas: list[list[Part]] = [[" "] * across for _ in range(up)]
    for point in sorted(points, key=lambda point: list(MARKS).index(point.kind)):
        place = math.log(point.x / low) / span if span else 0.5
        canvas[shares.cell(point.share)][1 + round(place * (across - 3))] = MARKS[point.kind]
    ticks = {0: shares.low, up - 1: shares.high}
    rows = [
        text((f"{ticks[y]:>4.0%}┤" if y in ticks else "    │", MUTED), *canvas[y])
        for y in reversed(range(up))
    ]
    ends = label(low) + label(high).rjust(across - len(label(low)))
    scale = ends if span else label(low).center(across)
    return lines(*rows, ("    └" + "─" * across, MUTED), (" " * _LABEL + scale, MUTED))


def _share(value: float) -> float:
    return max(0.0, min(value, 1.0))
