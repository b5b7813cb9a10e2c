"""Builds one self-contained HTML page about some runs. Jinja escapes every value."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lvwb_tui import formatting
from lvwb_tui.analysis.compare import text as compare_text
from lvwb_tui.analysis.compare.comparison import Comparison, compare
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, check_margin
from lvwb_tui.analysis.loaded_run import LoadedRun, distinct_names
from lvwb_tui.analysis.marks import guessing_levels
from lvwb_tui.analysis.remarking import marked_alike
from lvwb_tui.charts import Axis, log_place
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import replace_file, writing
from lvwb_tui.metrics import Column
from lvwb_tui.records import Prediction, Result, Score, TrackResult
from lvwb_tui.store.leaderboard import board_metrics, guessing_row, with_borda
from lvwb_tui.store.tables import ScoreColumns, remarks
from lvwb_tui.version import __version__

GENERATOR = '<meta name="generator" content="lvwb">'
_TOKENS = Column(key="mean_output_tokens", title="Tok/answer", format="count")
MOST_FLIPS = 100  # each way, for each track
MOST_CHARACTERS = 6000  # of one prompt, thought or reply


@dataclass(frozen=True)
class Report:
    runs: Sequence[LoadedRun]
    names: Sequence[str]
    comparisons: Sequence[Comparison]  # of each later run with the first
    problems: Sequence[str]  # why some could not be compared

    @property
    def sentences(self) -> list[str]:
        named = zip(self.names, self.runs, strict=True)
        findings = [f"{name}: {found}" for name, run in named for found in run.result.findings]
        if len(self.runs) > 1:
            return [*self.problems, *findings, *(found.sentence for found in self.comparisons)]
        scores = ", ".join(
            _standing(name, track) for name, track in self.runs[0].result.tracks.items()
        )
        return [f"{self.names[0]} scores {scores}.", *findings]

    def html(self) -> str:
        return render(self)


def build_report(runs: Sequence[LoadedRun], margin: float = DEFAULT_MARGIN) -> Report:
    check_margin(margin)
    runs, comparisons, problems = marked_alike(runs), [], []
    for run in runs[1:]:
        try:
            comparisons.append(compare(runs[0], run, margin))
        except LvwbError as error:
            problems.append(error.cause)
    return Report(runs, distinct_names(runs), comparisons, problems)


def save_report(report: Report, path: Path) -> None:
    """Write the report. It may replace an earlier report, but no other file."""
    with writing("the report", path.parent):
        if path.exists() and not _is_report(path):
            raise LvwbError(f"{path} exists, and is not a report.", "Name another file.")
        replace_file(path, report.html().encode())


def _standing(name: str, track: TrackResult) -> str:
    score, interval = track.shown(track.metric)
    if track.unscored:
        return f"nothing on {name} ({score})"
    return f"{score} on {name} (95% {interval}, n = {track.n:,})"


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(1000)


class Row(NamedTuple):
    run: int  # its number in the report
    result: Result
    track: TrackResult


@dataclass(frozen=True)
class Table:
    """The runs that share a board."""

    name: str
    rows: Sequence[Row]
    columns: ScoreColumns
    baselines: dict[str, Score] = field(default_factory=dict)

    @property
    def axis(self) -> Axis:
        lead = self.columns.lead
        return Axis.around([row.track.interval(lead) for row in self.rows], metric=lead)


@dataclass(frozen=True)
class Scatter:
    """A board's scores against a cost. Places are in percent of the plot."""

    title: str
    points: Sequence[tuple[Row, float]]
    label: Callable[[float], str]
    axis: Axis

    @property
    def ends(self) -> tuple[float, float]:
        return min(x for _, x in self.points), max(x for _, x in self.points)

    def x(self, value: float) -> float:
        return round(18 + 70 * log_place(value, *self.ends), 2)

    def y(self, value: float) -> float:
        return round(85 - 0.78 * self.axis.place(value), 2)


def render(report: Report) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: formatting.literal(value) if type(value) is str else value,
    )
    templates.globals.update(
        fmt=formatting,
        words=compare_text,
        Axis=Axis,
        run_remarks=remarks,
        scatters=_scatters,
        budget_curve=_budget_curve,
        asked=_asked,
        shortened=_shortened,
        MOST_FLIPS=MOST_FLIPS,
    )
    page = templates.get_template("report.html.jinja")
    return page.render(report=report, boards=_boards(report), version=__version__)


def _boards(report: Report) -> Iterator[Table]:
    """Yield a table for each track and board. The official boards of a track share one."""
    boards: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for number, run in enumerate(report.runs, 1):
        for name, track in run.result.tracks.items():
            board = "" if not track.board or track.board.official else track.board.id
            boards[name, board].append(Row(number, run.result, track))
    for (name, board), rows in boards.items():
        tracks = with_borda([row.track for row in rows])
        lead, *others = board_metrics(tracks, official=not board)
        rows = [row._replace(track=track) for row, track in zip(rows, tracks, strict=True)]
        rows.sort(key=lambda r: (bool(r.track.unscored), -lead.sign * (r.track.value(lead) or 0)))
        first = rows[0].track
        levels = (_guessing_level(report.runs[row.run - 1], name) for row in rows)
        baselines = first.baselines | guessing_row(lead, next(filter(None, levels), None), first.n)
        yield Table(name, rows, ScoreColumns([lead, *others], first.columns), baselines)


def _guessing_level(run: LoadedRun, track: str) -> float | None:
    levels = guessing_levels(run, [[prediction] for prediction in run.predictions_of(track)])
    return round(fmean(levels), 4) if levels else run.result.tracks[track].metric.guess


def _budget_curve(run: int, result: Result) -> Table | None:
    budgets = {track.thinking_budget: track for track in result.tracks.values()}
    rows = [Row(run, result, budgets[b]) for b in sorted(b for b in budgets if b is not None)]
    return Table("", rows, ScoreColumns(rows[0].track.metrics[:1], [_TOKENS])) if rows else None


def _scatters(table: Table) -> Iterator[Scatter]:
    costs: list[tuple[str, Callable[[Row], float | None], Callable[[float], str]]] = [
        ("size", lambda row: row.result.model.size_bytes, formatting.byte_size)
    ]
    machines = {(r.result.system.get("processor"), r.result.system.get("cpus")) for r in table.rows}
    if len(machines) == 1:
        costs.append(("median time", lambda row: row.track.p50_ms, lambda ms: f"{ms:,.0f} ms"))
    for title, cost, label in costs:
        points = [(r, x) for r in table.rows if (x := cost(r) or 0) > 0 and not r.track.unscored]
        if len({x for _, x in points}) > 1:
            yield Scatter(f"{table.columns.lead.heading} by {title}", points, label, table.axis)


def _asked(prediction: Prediction) -> str:
    return prediction.prompt or (
        json.dumps(prediction.item, indent=1, ensure_ascii=False) if prediction.item else ""
    )


def _shortened(text: str) -> str:
    if len(text := text.strip()) <= MOST_CHARACTERS:
        return text
    half = MOST_CHARACTERS // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"
