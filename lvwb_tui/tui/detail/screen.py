"""One run in detail: scores by set and question, charts, and provenance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from rich.cells import chop_cells
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, ScrollableContainer, VerticalScroll
from textual.message import Message
from textual.widgets import Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.records import Prediction
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.tui.detail import charts
from lvwb_tui.tui.detail.charts import tradeoffs
from lvwb_tui.tui.detail.confusion import ConfusionGrid
from lvwb_tui.tui.detail.score_table import score_table
from lvwb_tui.tui.inspector.items import Scope, read_predictions
from lvwb_tui.tui.inspector.screen import InspectorPage
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.results import run_files, run_text
from lvwb_tui.tui.results.boards import board_name, board_of
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import MUTED, Part, lines, text
from lvwb_tui.tui.widgets.chart import Chart, Drawing
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.tab_strip import TabStrip

VIEWS = {"scores": "Scores", "confusion": "Classes", "charts": "Charts", "provenance": "Provenance"}
MOST_CHARTS = 4


@dataclass
class PredictionsRead(Message):
    predictions: Sequence[Prediction]
    problem: str = ""


class DetailPage(Page):
    PLACE = "board"
    AUTO_FOCUS = "Grid"
    ABOUT = """\
One run, a track at a time. Read the lines marked `!` before you trust the score.

- **Scores**: each set and question with its 95% interval. Enter opens the row's items.
- **Classes**, on a track that has them: a row for each gold class and a column for each predicted
  one. The arrows choose a cell, and enter opens its rows.
- **Reliability**: decisions grouped by the confidence that the model stated. The bar is how many
  were right and `┃` is their mean confidence, so a bar that stops short of it is overconfidence.
- **Accuracy by speed and by size**: the board's runs, on a log scale, with this one as `◆`.
  Speeds from different machines never share a chart.
- **Provenance**: the weights, data, settings and machine behind the figures.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "app.pop_screen", "Back", tooltip="Go back to the leaderboard"),
        Binding("t", "track(1)", "Track", tooltip="Show the next track; T the one before"),
        Binding("T", "track(-1)", "Previous track", show=False),
        Binding("v", "view(1)", "View", tooltip="Switch between scores, charts and provenance"),
        Binding("V", "view(-1)", "Previous view", show=False),
        Binding("i", "items", "Items", tooltip="Inspect the replies of this track"),
        Binding("enter", "row_items", "Row's items", show=False, tooltip="Inspect the row's items"),
        Binding("e", "export", "Export", tooltip="Save the run as Markdown, CSV or YAML"),
        Binding("u", "submit", "Submit", show=False, tooltip="Show the steps to submit the run"),
    ]

    def __init__(
        self, state: AppState, entry: Entry, track: str, rankings: Sequence[Ranking]
    ) -> None:
        super().__init__(state)
        self.entry, self.track = entry, track
        self._rankings = rankings
        self._predictions: Sequence[Prediction] = ()
        self._problem = "Reading the predictions…"
        self._tracks, self._views = TabStrip(id="tracks"), TabStrip(id="views")
        self._summary = VerticalScroll(Static(), id="summary", classes="pane")
        self._grid = Grid(id="scores", frozen=1)
        self._grid.add_class("pane")
        self._confusion = ConfusionGrid()
        self._charts = [Chart() for _ in range(MOST_CHARTS)]

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self._tracks, Static(classes="gap"), self._views, classes="results-bar")
        yield self._summary
        yield self._grid
        yield self._confusion
        yield ScrollableContainer(*self._charts, id="charts")
        with VerticalScroll(id="provenance", classes="pane") as pane:
            pane.border_title = "Provenance"
            yield Static(id="facts")

    def on_mount(self) -> None:
        self._switch_view("confusion" if self.entry.track.confusion else "scores")
        self._show()
        self._read()

    def on_resize(self) -> None:
        self._show()

    @work
    async def _read(self) -> None:
        try:
            self.post_message(PredictionsRead(await detached(read_predictions, self.entry)))
        except LvwbError as error:
            self.post_message(PredictionsRead((), str(error)))

    def on_predictions_read(self, message: PredictionsRead) -> None:
        self._predictions, self._problem = message.predictions, message.problem
        self._show()

    def _show(self) -> None:
        entry, track = self.entry, self.entry.track
        ranking = board_of(self._rankings, entry.result, self.track)
        lead = ranking.metric if ranking else track.metric
        predictions = [p for p in self._predictions if p.track == self.track]
        self._tracks.show_tracks(entry.result.tracks, self.track)
        title = ranking.title_of(entry) if ranking else entry.result.title
        board = board_name(ranking, self._rankings) if ranking else ""
        self._summary.border_title = text(one_line(title))
        self._summary.border_subtitle = text(one_line(board))
        self._summary.query_one(Static).update(
            lines(
                run_text.score_line(track, lead),
                run_text.outcome_line(track),
                *entry.result.findings,
                *run_text.caveat_lines(entry),
                run_text.figures_line(track),
            )
        )
        self._grid.border_title = "Scores by set and question"
        self._grid.border_subtitle = "no predictions" if self._problem else "enter shows its items"
        self._grid.show(*score_table(track, predictions, lead, self.app.size.width))
        self._confusion.show_track(track)
        self._show_charts(list(self._drawings(ranking, predictions)))
        self.query_one("#facts", Static).update(lines(*self._facts()))

    def _drawings(
        self, ranking: Ranking | None, predictions: Sequence[Prediction]
    ) -> Iterator[tuple[str, Drawing | str, str]]:
        tracks, track = self.entry.result.tracks, self.entry.track
        curve = [other for other in tracks.values() if other.thinking_budget is not None]
        if track.thinking_budget is not None and len(curve) > 1:
            yield (
                "Accuracy by thinking budget",
                partial(charts.budget_curve, curve),
                "95% intervals",
            )
        if track.ece is not None and any(other.temperatures for other in tracks.values()):
            rows = {name: t for name, t in tracks.items() if t.ece is not None} | track.baselines
            yield (
                "Raw and calibrated",
                partial(charts.raw_and_calibrated, rows, track.metric),
                "shorter is better",
            )
        if any(p.probabilities or p.confidence is not None for p in predictions):
            drawing = partial(charts.reliability, charts.decision_bins(predictions))
            yield "Reliability", drawing, "█ right ┃ confidence"
        elif self.entry.track.ece is not None:
            yield "Reliability", self._problem or "The predictions hold no decisions.", ""
        for chart in tradeoffs(self.entry, ranking):
            yield chart.title, chart.draw if chart.points else chart.missing, chart.legend

    def _show_charts(self, drawings: Sequence[tuple[str, Drawing | str, str]]) -> None:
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
        self._switch_view(next(name for name in VIEWS if self.has_class(f"showing-{name}")))
        self._show()

    @on(TabStrip.Picked, "#views")
    def _pick_view(self, message: TabStrip.Picked) -> None:
        self._switch_view(message.name)

    def _switch_view(self, view: str) -> None:
        views = {n: t for n, t in VIEWS.items() if n != "confusion" or self.entry.track.confusion}
        view = view if view in views else "scores"
        self._views.show(views, view)
        for name in VIEWS:
            self.set_class(name == view, f"showing-{name}")
        self.query_one(f"#{view}").focus()

    def action_track(self, steps: int) -> None:
        self._tracks.step(steps)

    def action_view(self, steps: int) -> None:
        self._views.step(steps)

    def action_items(self) -> None:
        self.app.push_screen(InspectorPage(self.state, self.entry, self.track))

    @on(Grid.Chosen)
    def action_row_items(self) -> None:
        scope = self._confusion.scope if self.has_class("showing-confusion") else self._grid.key
        if isinstance(scope, Scope):
            self.app.push_screen(InspectorPage(self.state, self.entry, self.track, scope))

    def action_export(self) -> None:
        run_files.export(self, self.entry)

    def action_submit(self) -> None:
        run_files.show_submit_steps(self, self.entry)
