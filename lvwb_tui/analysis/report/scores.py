"""Lays out a report's score tables, and its plots of score against size and time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from lvwb_tui.analysis.compare.costs import on_one_machine
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import guessing_levels
from lvwb_tui.charts import Axis, log_place
from lvwb_tui.formatting import byte_size, counted
from lvwb_tui.naming import track_title
from lvwb_tui.records import TrackResult
from lvwb_tui.store.leaderboard import board_metrics, with_borda
from lvwb_tui.store.tables import ScoreColumns
from lvwb_tui.store.wording import readable_title

_FEWEST_DOTS = 3


class Row(NamedTuple):
    name: str
    run: LoadedRun
    track: TrackResult


@dataclass(frozen=True)
class Table:
    """The runs that share a board."""

    name: str  # of the track
    rows: Sequence[Row]
    columns: ScoreColumns
    guess: float | None = None

    @property
    def title(self) -> str:
        return track_title(self.name)

    @property
    def about(self) -> str:
        first = self.rows[0]
        board = readable_title(first.track.board, first.run.result) if first.track.board else ""
        lower = "lower is better" if self.columns.lead.lower_is_better else ""
        return " · ".join(filter(None, [counted(first.track.n, "question"), board, lower]))

    @property
    def figures(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows of every column that the board has."""
        named = [
            *((row.name, row.track) for row in self.rows),
            *self.rows[0].track.baselines.items(),
        ]
        rows = [[name, *self.columns.cells(score)] for name, score in named]
        return ["Model", *self.columns.plain_titles()], rows

    @property
    def axis(self) -> Axis:
        lead = self.columns.lead
        intervals = [row.track.interval(lead) for row in self.rows if not row.track.unscored]
        guesses = [] if self.guess is None else [(self.guess, self.guess)]
        return Axis.around([*intervals, *guesses], metric=lead)


class Dot(NamedTuple):
    name: str
    x: float
    y: float
    span: tuple[float, float]  # the ends of the likely range
    name_y: float


@dataclass(frozen=True)
class Scatter:
    """A board's scores against a cost, in SVG units. The dots' names stand to the right."""

    title: str
    points: Sequence[tuple[Row, float]]
    label: Callable[[float], str]
    axis: Axis
    guess: float | None

    LEFT, RIGHT, TOP, LINE = 44, 290, 12, 15

    @property
    def bottom(self) -> int:
        return self.TOP + max(160, self.LINE * len(self.points))

    @property
    def ends(self) -> tuple[float, float]:
        return min(x for _, x in self.points), max(x for _, x in self.points)

    def x(self, value: float) -> float:
        return round(self.LEFT + 22 + (self.RIGHT - self.LEFT - 44) * log_place(value, *self.ends))

    def y(self, value: float) -> float:
        return round(self.bottom - (self.bottom - self.TOP) * self.axis.place(value) / 100, 1)

    @property
    def dots(self) -> list[Dot]:
        """The dots from the top down. Each name is as near its dot as the others allow."""
        metric, dots = self.axis.metric, []
        for row, cost in self.points:
            low, high = map(self.y, row.track.interval(metric))
            y = self.y(row.track.value(metric) or 0)
            dots.append(Dot(row.name, self.x(cost), y, (low, high), y))
        dots.sort(key=lambda dot: (dot.y, dot.x))
        above = float(self.TOP - self.LINE)
        for place, dot in enumerate(dots):
            lowest = self.bottom - self.LINE * (len(dots) - 1 - place)
            above = min(max(dot.y, above + self.LINE), lowest)
            dots[place] = dot._replace(name_y=above)
        return dots


def board_tables(runs: Sequence[LoadedRun], names: Sequence[str]) -> Iterator[Table]:
    """Yield a table for each track and board. The official boards of a track share one."""
    boards: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for run, run_name in zip(runs, names, strict=True):
        for name, track in run.result.tracks.items():
            board = "" if not track.board or track.board.official else track.board.id
            boards[name, board].append(Row(run_name, run, track))
    for (name, board), rows in boards.items():
        tracks = with_borda([row.track for row in rows])
        lead, *others = board_metrics(tracks, official=not board)
        rows = [row._replace(track=track) for row, track in zip(rows, tracks, strict=True)]
        rows.sort(key=lambda r: (bool(r.track.unscored), -lead.sign * (r.track.value(lead) or 0)))
        guess = next(filter(None, (_guessing_level(row.run, name) for row in rows)), None)
        yield Table(name, rows, ScoreColumns([lead, *others], rows[0].track.columns), guess)


def budget_curve(name: str, run: LoadedRun) -> Table | None:
    budgets = {track.thinking_budget: track for track in run.result.tracks.values()}
    rows = [Row(name, run, budgets[b]) for b in sorted(b for b in budgets if b is not None)]
    return Table("", rows, ScoreColumns(rows[0].track.metrics[:1])) if rows else None


def scatters(table: Table) -> Iterator[Scatter]:
    costs: list[tuple[str, Callable[[Row], float | None], Callable[[float], str]]] = [
        ("size", lambda row: row.run.result.model.size_bytes, byte_size)
    ]
    if on_one_machine(row.run.result for row in table.rows):
        costs.append(("time for an answer", lambda row: row.track.p50_ms, "{:,.0f} ms".format))
    for title, cost, label in costs:
        points = [(r, x) for r in table.rows if (x := cost(r) or 0) > 0 and not r.track.unscored]
        values = {row.track.value(table.columns.lead) for row, _ in points}
        if len(points) >= _FEWEST_DOTS and len(values) > 1 and len({x for _, x in points}) > 1:
            heading = f"{table.columns.lead.heading} by {title}"
            yield Scatter(heading, points, label, table.axis, table.guess)


def _guessing_level(run: LoadedRun, track: str) -> float | None:
    metric = run.result.tracks[track].metric
    units = [[prediction] for prediction in run.predictions_of(track)]
    levels = guessing_levels(run, units) if metric.counts_right else []
    return round(fmean(levels), 4) if levels else metric.guess
