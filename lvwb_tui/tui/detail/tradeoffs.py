"""Plots runs' scores against their speed or size, with a name beside each dot that has room."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from textual.app import App
from textual.content import Content

from lvwb_tui.analysis.overview import ModelRow, Overview
from lvwb_tui.charts import Point, scatter
from lvwb_tui.formatting import byte_size, figure, one_line
from lvwb_tui.metrics import Metric
from lvwb_tui.naming import run_name
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.tui.results.boards import board_names, entry_key
from lvwb_tui.tui.text import ACCENT, MUTED, WARN, model_style, text

THIS, OTHER, SPECIALIST, PUBLISHED = "◆●▲○"
# Each mark's name and style. The earlier one shows where two fall together.
_MARKS = {
    THIS: ("this run", f"bold {WARN}"),
    SPECIALIST: ("specialist", ACCENT),
    OTHER: ("yours", ACCENT),
    PUBLISHED: ("published", MUTED),
}
FEWEST_POINTS = 3


@dataclass(frozen=True)
class Tradeoff:
    title: str
    metric: Metric
    points: list[Point]
    label: Callable[[float], str]
    note: str = ""

    @property
    def is_worth_drawing(self) -> bool:
        return len(self.points) >= FEWEST_POINTS and len({p.x for p in self.points}) > 1

    @property
    def legend(self) -> str:
        used = {point.mark for point in self.points}
        marks = "  ".join(f"{mark} {name}" for mark, (name, _) in _MARKS.items() if mark in used)
        return " · ".join(filter(None, (marks, self.note)))

    def draw(self, app: App[Any], width: int, height: int) -> Content:
        points = sorted(self.points, key=lambda point: list(_MARKS).index(point.mark))
        plot = "\n".join(scatter(points, self.metric, self.label, width, height))
        styles = {
            p.name: model_style(app, p.name) for p in points if p.name and p.mark != PUBLISHED
        }
        styles |= {mark: style for mark, (_, style) in _MARKS.items()}
        known = "|".join(map(re.escape, sorted(styles, key=len, reverse=True)))
        return text(*((run, styles.get(run, MUTED)) for run in re.split(f"({known})", plot)))


def by_size(overview: Overview, chosen: ModelRow) -> Tradeoff:
    """Plot the models' scores over all the questions against the sizes of their files."""
    points = [
        Point(row.size, score, _mark(row.newest, chosen.newest), row.name)
        for row in overview.rows
        if row.size and (score := row.overall(overview.judged)) is not None
    ]
    metric = overview.judged[0].metric
    what = "Overall score" if len(overview.judged) > 1 else metric.heading
    return Tradeoff(f"{what} by size", metric, points, byte_size)


def tradeoffs(entry: Entry, ranking: Ranking | None) -> Iterator[Tradeoff]:
    """Yield a run's charts. Speeds from different machines never share one."""
    if not ranking:
        return
    metric = ranking.metric
    names = dict(zip((entry_key(r.entry) for r in ranking.rows), board_names(ranking), strict=True))
    runs = [entry, *(row.entry for row in ranking.rows if entry_key(row.entry) != entry_key(entry))]

    def points(among: Sequence[Entry], cost: Callable[[Entry], float | None]) -> list[Point]:
        return [
            Point(
                x, y, _mark(run, entry), one_line(names.get(entry_key(run), run_name(run.result)))
            )
            for run in among
            if (x := cost(run)) and x > 0 and (y := run.track.value(metric)) is not None
        ]

    in_tokens = any(run.track.tokens_per_second for run in runs)
    title = f"{metric.heading} by {'speed' if in_tokens else 'time taken'}"

    def speed(run: Entry) -> float | None:
        return run.track.tokens_per_second if in_tokens else run.track.p50_ms

    def label(value: float) -> str:
        return f"{value:,.{1 if value < 100 else 0}f} tok/s" if in_tokens else figure(value, "ms")

    published = [run for run in runs if run.origin == "published"]
    if entry.origin != "published":
        same = [run for run in runs if run.machine == entry.machine]
        elsewhere = len(runs) - len(same) - len(published)
        notes = ["" if speed(entry) else "this run was not timed"]
        notes.append(f"{elsewhere} timed elsewhere" if elsewhere else "")
        yield Tradeoff(title, metric, points(same, speed), label, " · ".join(filter(None, notes)))
    sizes = points(runs, lambda run: run.result.model.size_bytes)
    yield Tradeoff(f"{metric.heading} by size", metric, sizes, byte_size)
    yield Tradeoff(f"{title}, as published", metric, points(published, speed), label)


def _mark(run: Entry, chosen: Entry) -> str:
    if run is chosen:
        return THIS
    if run.specialist:
        return SPECIALIST
    return PUBLISHED if run.origin == "published" else OTHER
