"""Draws the charts of one run, each to fit the room that it is given."""

from collections.abc import Iterable, Mapping, Sequence

from textual.content import Content

from lvwb_scorer.decisions import reliability_bins
from lvwb_tui.charts import Axis, block_bar
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.tui.text import ACCENT, MUTED, WARN, Part, lines, text


def decision_bins(predictions: Sequence[Prediction]) -> list[tuple[int, float, float]]:
    """Return the bins from which ECE is computed."""
    stated = ((p.confidence or max(p.probabilities.values(), default=0), p) for p in predictions)
    return reliability_bins((_share(share), p.correct) for share, p in stated if share)


def reliability(bins: Sequence[tuple[int, float, float]], width: int, _height: int) -> Content:
    """Draw a bar for each bin's accuracy; the marks at its confidence are the diagonal."""
    room = max(5, width - 19)
    rows: list[Part] = [(f"{'sure':>7} {'':<{room}}right{'count':>6}", MUTED)]
    for index, (count, confidence, accuracy) in enumerate(bins):
        label = (f"{index * 10}–{index * 10 + 10}%".rjust(7) + " ", MUTED)
        if not count:
            continue
        bar, mark = block_bar(accuracy, room), min(int(confidence * room), room - 1)
        drawn = (bar[:mark], ACCENT), ("┃", WARN), (bar[mark + 1 :], ACCENT)
        rows.append(text(label, *drawn, f"{accuracy:>5.0%}", (f"{count:>6}", MUTED)))
    return lines(*rows)


def budget_curve(tracks: Iterable[TrackResult], width: int, _height: int) -> Content:
    ordered = sorted(tracks, key=lambda track: track.thinking_budget or 0)
    metric = ordered[0].metric
    axis = Axis.around([track.interval(metric) for track in ordered], max(10, width - 22), metric)
    room = axis.width if axis.width + 21 <= width else 0  # the figures matter more than the bars
    rows: list[Part] = [(f"{'budget':>6} {axis.title[:room]}{'right':>7}{'tokens':>7}", MUTED)]
    for track in ordered:
        drawn = axis.bar(track.score, track.interval(metric))[:room], ACCENT
        tokens = f"{track.mean_output_tokens or 0:>7,.0f}", MUTED
        score = f"{metric.show(track.score):>7}"
        rows.append(text(f"{track.thinking_budget:>6,} ", drawn, score, tokens))
    return lines(*rows)


def raw_and_calibrated(
    scores: Mapping[str, Score], metric: Metric, width: int, _height: int
) -> Content:
    most = max(score.kl_from_gold or 0 for score in scores.values()) or 1
    room = max(5, width - 25)
    rows: list[Part] = [(f"{'':<{11 + room}}{'KL':>6}{'right':>7}", MUTED)]
    for name, score in scores.items():
        kl = score.kl_from_gold or 0
        figures = f"{kl:>6.3f}{metric.show(score.value(metric)):>7}"
        rows.append(text(f"{name:<11}", (block_bar(kl / most, room), ACCENT), figures))
    return lines(*rows)


def _share(value: float) -> float:
    return max(0.0, min(value, 1.0))
