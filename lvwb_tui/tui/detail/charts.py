"""Draws the charts of one run, each to fit the room that it is given."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from textual.content import Content

from lvwb_scorer.decisions import reliability_bins
from lvwb_tui.charts import Axis, Point, block_bar, scatter
from lvwb_tui.formatting import byte_size, figure
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.tui.results.boards import entry_key
from lvwb_tui.tui.text import ACCENT, MUTED, WARN, Part, lines, text

THIS, OTHER, SPECIALIST, PUBLISHED = "◆●▲○"
# Each mark's name and style. The earlier one shows where two fall together.
_MARKS = {
    THIS: ("this", f"bold {WARN}"),
    SPECIALIST: ("specialist", ACCENT),
    OTHER: ("others", ACCENT),
    PUBLISHED: ("ref", MUTED),
}
_PARTS = re.compile(f"([{''.join(_MARKS)}])")
FAINT = "$foreground 30%"
_REUSED = "Reused replies are not timed. Press 2, set Ask afresh to yes, and run it again."


@dataclass(frozen=True)
class Tradeoff:
    title: str
    metric: Metric
    points: list[Point]
    label: Callable[[float], str]
    missing: str  # why there are no points
    note: str = ""

    @property
    def legend(self) -> str:
        used = {point.mark for point in self.points}
        marks = " ".join(f"{mark} {name}" for mark, (name, _) in _MARKS.items() if mark in used)
        return " · ".join(filter(None, (marks, self.note)))

    def draw(self, width: int, height: int) -> Content:
        points = sorted(self.points, key=lambda point: list(_MARKS).index(point.mark))
        plot = "\n".join(scatter(points, self.metric, self.label, width, height))
        return text(*((run, _MARKS.get(run, ("", MUTED))[1]) for run in _PARTS.split(plot)))


def tradeoffs(entry: Entry, ranking: Ranking | None) -> Iterator[Tradeoff]:
    """Yield the charts. Speeds from different machines never share one."""
    metric = ranking.metric if ranking else entry.track.metric
    rows = ranking.rows if ranking else ()
    runs = [entry, *(row.entry for row in rows if entry_key(row.entry) != entry_key(entry))]

    def points(among: Sequence[Entry], cost: Callable[[Entry], float | None]) -> list[Point]:
        return [
            Point(x, y, _mark(run, entry))
            for run in among
            if (x := cost(run)) and x > 0 and (y := run.track.value(metric)) is not None
        ]

    in_tokens = any(run.track.tokens_per_second for run in runs)
    what = "speed" if in_tokens else "p50 time"
    score = metric.heading
    unscored = ""
    if entry.track.value(metric) is None:
        unscored = f"This run has no {score} to plot. Press v for the scores of its sets."

    def speed(run: Entry) -> float | None:
        return run.track.tokens_per_second if in_tokens else run.track.p50_ms

    def label(value: float) -> str:
        return f"{value:,.{1 if value < 100 else 0}f} tok/s" if in_tokens else figure(value, "ms")

    published = [run for run in runs if run.origin == "published"]
    if entry.origin != "published":
        same = [run for run in runs if _machine(run) == _machine(entry)]
        elsewhere = len(runs) - len(same) - len(published)
        notes = ["" if speed(entry) else "this run untimed"]
        notes.append(f"{elsewhere} timed elsewhere" if elsewhere else "")
        note = " · ".join(filter(None, notes))
        untimed = _REUSED if entry.track.reused else "This run has no timings."
        missing = unscored or untimed
        yield Tradeoff(f"{score} by {what}", metric, points(same, speed), label, missing, note)
    sizes = points(runs, lambda run: run.result.model.size_bytes)
    missing = unscored or "No run records its size. Press v for the other views."
    yield Tradeoff(f"{score} by size", metric, sizes, byte_size, missing)
    if published:
        title = f"By {what}, other machine"
        missing = "No speed was published. Press t for another track."
        yield Tradeoff(title, metric, points(published, speed), label, missing)


def _machine(run: Entry) -> tuple[str | None, ...]:
    return run.origin, *map(run.result.system.get, ("os", "arch", "processor", "cpus"))


def _mark(run: Entry, chosen: Entry) -> str:
    if run is chosen:
        return THIS
    if run.specialist:
        return SPECIALIST
    return PUBLISHED if run.origin == "published" else OTHER


def decision_bins(predictions: Sequence[Prediction]) -> list[tuple[int, float, float]]:
    """Return the bins from which ECE is computed."""
    stated = ((p.confidence or max(p.probabilities.values(), default=0), p) for p in predictions)
    return reliability_bins((_share(share), p.correct) for share, p in stated if share)


def reliability(bins: Sequence[tuple[int, float, float]], width: int, _height: int) -> Content:
    """Draw a bar for each bin's accuracy; the marks at its confidence are the diagonal."""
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
