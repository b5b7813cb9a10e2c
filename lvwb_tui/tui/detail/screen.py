"""One run in detail: its verdict, scores by set and question, charts, and provenance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from rich.cells import chop_cells
from textual import on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, ScrollableContainer, VerticalScroll
from textual.message import Message
from textual.widgets import Static

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.analysis.verdicts.runs import run_verdict
from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.naming import run_name, track_title
from lvwb_tui.records import Prediction
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.store.tables import metrics_in_view
from lvwb_tui.tui.detail import charts
from lvwb_tui.tui.detail.confusion import ConfusionGrid
from lvwb_tui.tui.detail.score_table import score_table, speed_grid
from lvwb_tui.tui.detail.tradeoffs import FEWEST_POINTS, tradeoffs
from lvwb_tui.tui.inspector.items import Scope, read_predictions
from lvwb_tui.tui.inspector.screen import InspectorPage
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.results import next_steps, run_files, run_text
from lvwb_tui.tui.results.boards import board_name, board_of
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import MUTED, WARN, Part, lines, text
from lvwb_tui.tui.widgets.chart import Chart, Drawing
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.tab_strip import TabStrip
from lvwb_tui.tui.widgets.verdict import VerdictPanel

VIEWS = {
    "scores": "Scores",
    "confusion": "Classes",
    "speed": "Speed",
    "charts": "Charts",
    "provenance": "About",
}
MOST_CHARTS = 4
TALL = 32  # lines, from which a verdict has room for its evidence


@dataclass
class RunRead(Message):
    verdict: Verdict
    predictions: Sequence[Prediction]
    problem: str = ""


class DetailPage(Page):
    PLACE = "board"
    AUTO_FOCUS = "Grid"
    ABOUT = """\
One run: its verdict, and then one track at a time. Read the lines marked `!` before you trust the
score.

- **Scores** lists each set and question with its likely range. Enter opens the row's replies.
- **Classes**, on a track that has them, has a row for each expected class and a column for each
  predicted one. The arrows choose a cell, and enter opens its replies.
- **Confidence** groups the decisions by how sure the model was. The bar is how many were right and
  `┃` is their mean confidence, so a bar that stops short of it is overconfidence.
- **Accuracy by speed and by size** plots the board's runs on a log scale, with this one as `◆`.
  A chart needs three points. Speeds from different machines never share a chart.
- **Speed**, for a pack with performance cases, has their figures. First token is the wait before a
  reply starts. Writes/s is the tokens a second of one reply, and Total/s of all of them together.
- **About** lists the weights, data, settings and machine behind the figures.
"""
    TERMS = ("guessing", "likely range", "set", "LvW rules", "unparsed", "KL", "Brier", "ECE")
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("next_track", "Track", "Show the next track; T the one before", action="track(1)"),
        bind("previous_track", "Previous track", action="track(-1)", show=False),
        bind("next_view", "View", "Switch between the scores, charts and facts", action="view(1)"),
        bind("previous_view", "Previous view", action="view(-1)", show=False),
        bind("inspect", "Replies", "Read the questions and replies of this track"),
        bind("control", "Control", "Run it again with blank pictures, or real ones", show=False),
        bind("more", "More", "Ask the further questions that the verdict suggests"),
        bind("add", "Add a model", "Ask another model the same questions"),
        bind("export", "Export", "Save the run as a report, Markdown, CSV or YAML"),
        bind("open", "Row's replies", "Read the replies behind the row under the cursor"),
        bind("submit", "Submit", "Show the steps to submit the run", show=False),
    ]

    def __init__(
        self, state: AppState, entry: Entry, track: str, rankings: Sequence[Ranking]
    ) -> None:
        super().__init__(state)
        self.entry, self.track = entry, track
        self._rankings = rankings
        self._predictions: Sequence[Prediction] = ()
        self._problem = ""
        self._judged: Verdict | None = None
        self._verdict = VerdictPanel(id="verdict")
        self._tracks, self._views = TabStrip(id="tracks"), TabStrip(id="views")
        self._summary = VerticalScroll(Static(), id="summary", classes="pane")
        self._grid = Grid(id="scores", frozen=1)
        self._grid.add_class("pane")
        self._confusion = ConfusionGrid()
        self._speed = Grid(id="speed", frozen=1)
        self._speed.add_class("pane")
        self._speed.border_title = "Performance cases, outside the pass rate"
        self._charts = [Chart() for _ in range(MOST_CHARTS)]

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self._tracks, Static(classes="gap"), self._views, classes="results-bar")
        yield self._verdict
        yield self._summary
        yield self._grid
        yield self._confusion
        yield self._speed
        yield ScrollableContainer(*self._charts, id="charts")
        with VerticalScroll(id="provenance", classes="pane") as pane:
            pane.border_title = "About this run"
            yield Static(id="facts")

    def on_mount(self) -> None:
        self._show()
        self._read()

    def on_resize(self) -> None:
        self._show()

    @work
    async def _read(self) -> None:
        self.post_message(await detached(_read_run, self.entry))

    def on_run_read(self, message: RunRead) -> None:
        self._predictions, self._problem = message.predictions, message.problem
        self._judged = message.verdict
        self.refresh_bindings()
        self._show()

    def _show(self) -> None:
        entry, track = self.entry, self.entry.track
        ranking = board_of(self._rankings, entry.result, self.track)
        lead = ranking.metric if ranking else track.metric
        metrics = sorted(track.metrics, key=lambda metric: metric.key != lead.key)
        predictions = [p for p in self._predictions if p.track == self.track]
        self._tracks.show_tracks(entry.result.tracks, self.track)
        board = [board_name(ranking, self._rankings)] if ranking else []
        tall = self.app.size.height >= TALL
        title = one_line(" · ".join([run_name(entry.result), *board]))
        self._verdict.show(self._judged, title, bars=tall, details=tall)
        told = " ".join(self._judged.details) if self._judged and tall else ""
        notes = [*map(text, entry.result.findings), *map(text, run_text.caveat_lines(entry))]
        figures = run_text.figures_line(track)
        self._summary.border_title = text(one_line(track_title(self.track)))
        self._summary.query_one(Static).update(
            lines(
                run_text.outcome_line(track),
                *(note for note in notes if note.plain.removeprefix("! ") not in told),
                *([figures] if figures else []),
                *([(self._problem, WARN)] if self._problem and entry.path else []),
            )
        )
        self._grid.border_title = "Scores by set and question"
        in_view = metrics_in_view(metrics, entry.result)
        self._grid.show(*score_table(track, predictions, in_view, self.app.size.width))
        self._confusion.show_track(track)
        self._speed.show(*speed_grid(entry.result))
        self._show_charts(list(self._drawings(ranking, predictions)))
        self.query_one("#facts", Static).update(lines(*self._facts()))
        first = "speed" if entry.result.only_timed else "confusion"  # or else the scores
        self._switch_view(self._views.chosen or first)

    def _drawings(
        self, ranking: Ranking | None, predictions: Sequence[Prediction]
    ) -> Iterator[tuple[str, Drawing, str]]:
        tracks, track = self.entry.result.tracks, self.entry.track
        curve = [other for other in tracks.values() if other.thinking_budget is not None]
        if track.thinking_budget is not None and len(curve) >= FEWEST_POINTS:
            yield (
                "Accuracy by thinking budget",
                partial(charts.budget_curve, curve),
                "likely ranges",
            )
        if track.ece is not None and any(other.temperatures for other in tracks.values()):
            rows = {name: t for name, t in tracks.items() if t.ece is not None} | track.baselines
            yield (
                "Raw and calibrated",
                partial(charts.raw_and_calibrated, rows, track.metric),
                "shorter is better",
            )
        if any(p.probabilities or p.confidence is not None for p in predictions):
            bins = charts.decision_bins(predictions)
            if sum(count > 0 for count, _, _ in bins) >= FEWEST_POINTS:
                yield "Confidence", partial(charts.reliability, bins), "█ right  ┃ how sure it was"
        for chart in tradeoffs(self.entry, ranking):
            if chart.is_worth_drawing:
                yield chart.title, partial(chart.draw, self.app), chart.legend

    def _show_charts(self, drawings: Sequence[tuple[str, Drawing, str]]) -> None:
        self.set_class(bool(drawings), "has-charts")
        # Under the scores, the charts take the lines that the table leaves.
        width, height = self.app.size
        needed = max(len(self._grid.rows), len(self._confusion.rows)) + 4
        below = bool(drawings) and width >= 100 and height >= needed + TALL
        self.set_class(below, "charts-below")
        for grid in (self._grid, self._confusion):
            grid.styles.max_height = needed if below else None
        self.set_class(len(drawings) == 1, "one-chart")
        for index, chart in enumerate(self._charts):
            chart.display = index < len(drawings)
            if chart.display:
                chart.show(*drawings[index])

    def _facts(self) -> Iterator[Part]:
        sections = run_text.provenance(self.entry)
        width = max(len(one_line(name)) for facts in sections.values() for name in facts) + 2
        room = max(20, self.app.size.width - width - 7)
        for index, (title, facts) in enumerate(sections.items()):
            yield f"\n{title}" if index else title, "bold $text-secondary"
            for name, value in facts.items():
                for part, piece in enumerate(chop_cells(one_line(value), room)):
                    yield text((f"  {'' if part else one_line(name):<{width}}", MUTED), piece)

    @on(TabStrip.Picked, "#tracks")
    def _switch_track(self, message: TabStrip.Picked) -> None:
        self.track = message.name
        self.entry = replace(self.entry, track=self.entry.result.tracks[self.track])
        self._show()

    @on(TabStrip.Picked, "#views")
    def _pick_view(self, message: TabStrip.Picked) -> None:
        self._switch_view(message.name)

    def _switch_view(self, view: str) -> None:
        has = {"confusion": self.entry.track.confusion, "charts": self.has_class("has-charts")}
        has["speed"] = bool(self.entry.result.speed)
        views = {name: title for name, title in VIEWS.items() if has.get(name, True)}
        view = view if view in views else "scores"
        self._views.show(views, view)
        for name in VIEWS:
            self.set_class(name == view, f"showing-{name}")
        self.query_one(f"#{view}").focus()

    def action_track(self, steps: int) -> None:
        self._tracks.step(steps)

    def action_view(self, steps: int) -> None:
        self._views.step(steps)

    def action_inspect(self) -> None:
        mistakes = next_steps.promises_mistakes(self._judged)
        self.app.push_screen(InspectorPage(self.state, self.entry, self.track, mistakes=mistakes))

    @on(Grid.Chosen)
    def action_open(self) -> None:
        scope = self._confusion.scope if self.has_class("showing-confusion") else self._grid.key
        if isinstance(scope, Scope):
            self.app.push_screen(InspectorPage(self.state, self.entry, self.track, scope))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "control":
            return bool(self._judged and self._judged.step("control"))
        return bool(self._judged and self._judged.step("more")) if action == "more" else True

    def action_more(self) -> None:
        next_steps.ask_more(self, self._judged)

    def action_control(self) -> None:
        next_steps.ask_more(self, self._judged, "control")

    async def action_add(self) -> None:
        await next_steps.add_rival(self, self.entry)

    def action_export(self) -> None:
        run_files.export(self, self.entry)

    def action_submit(self) -> None:
        run_files.show_submit_steps(self, self.entry)


def _read_run(entry: Entry) -> RunRead:
    try:
        predictions, problem = read_predictions(entry), ""
    except LvwbError as error:
        predictions, problem = [], str(error)
    run = LoadedRun(entry.result, entry.path, predictions)
    return RunRead(run_verdict(run, steps=entry.origin == "local"), predictions, problem)
