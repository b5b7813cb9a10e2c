"""Plots a run's score against speed and size, among the other runs of its board."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from textual.content import Content

from lvwb_tui.charts import Point, scatter
from lvwb_tui.formatting import byte_size, figure
from lvwb_tui.metrics import Metric
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.tui.results.boards import entry_key
from lvwb_tui.tui.text import ACCENT, MUTED, WARN, text

THIS, OTHER, SPECIALIST, PUBLISHED = "◆●▲○"
# Each mark's name and style. The earlier one shows where two fall together.
_MARKS = {
    THIS: ("this", f"bold {WARN}"),
    SPECIALIST: ("specialist", ACCENT),
    OTHER: ("others", ACCENT),
    PUBLISHED: ("ref", MUTED),
}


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


_PARTS = re.compile(f"([{''.join(_MARKS)}])")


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
        missing = "Reused replies are not timed. Press 2, set Ask afresh to yes, and run it again."
        yield Tradeoff(f"{score} by {what}", metric, points(same, speed), label, missing, note)
    sizes = points(runs, lambda run: run.result.model.size_bytes)
    missing = "No run records its size. Press v for the other views."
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
