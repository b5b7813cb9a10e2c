"""The leaderboard's first view: a verdict, the models by tracks, and a preview of one of them."""

import asyncio
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Input

from lvwb_tui.analysis.overview import ModelRow, Overview, overviews
from lvwb_tui.analysis.picks import Picks, pick
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.analysis.verdicts.boards import NO_RUNS, overview_verdict
from lvwb_tui.background import detached
from lvwb_tui.records import Prediction
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.store.results import SavedRun, created_at
from lvwb_tui.tui.detail.screen import TALL
from lvwb_tui.tui.detail.tradeoffs import by_size
from lvwb_tui.tui.dialogs import Choose
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.leaderboard.folder import FolderWatch
from lvwb_tui.tui.leaderboard.overview_table import overview_grid
from lvwb_tui.tui.leaderboard.preview import mistakes_of, preview
from lvwb_tui.tui.leaderboard.runs_page import NO_MATCH, RUN_BINDINGS, VIEWS, RunsPage
from lvwb_tui.tui.leaderboard.tables_screen import TablesPage
from lvwb_tui.tui.results import next_steps
from lvwb_tui.tui.results.boards import board_of, entry_key, row_of
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.suite_names import with_suite_title
from lvwb_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, model_style, text
from lvwb_tui.tui.widgets.chart import Chart
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.tab_strip import TabStrip
from lvwb_tui.tui.widgets.verdict import VerdictPanel

_LEGEND = text(
    ("■ near the top", GOOD), "  ", ("■ may be guessing", WARN), "  ", ("■ not above guessing", BAD)
)
_LEAST_PREVIEW, _LEAST_CHART = 5, 9  # lines, with the borders
_JUDGING = Verdict("Comparing the models…", "", "unsure")
_CHART_FROM_WIDTH = 110
_REST_SECONDS = 0.15  # so that no file is read for a row that the cursor only passes


@dataclass
class Judged(Message):
    picks: Picks
    verdict: Verdict


class LeaderboardPage(RunsPage):
    ABOUT = """\
Each row is a model, and each column is a track. All the models in one table were asked the same
questions in the same way. Runs on other questions are on other **boards**.

- **best** has the highest score over all the questions, and is shown to beat or to match its three
  nearest rivals. Otherwise it only **leads**.
- **smallest that is as good** is shown to be within 3 points of the leader on every track.
- **fastest** counts only the runs that were timed on one machine.
- A score is red if it is not above guessing, yellow if its likely range includes guessing, and
  green if that range overlaps the top score's. `!` marks a run with a warning.

Result files that you copy into the results folder appear by themselves.
"""
    TERMS = ("guessing", "too close to call", "as good", "likely range", "board", "track", "speed")
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("open", "Open", "Open the run under the cursor", priority=True),
        bind("next_view", "Full tables", "Show every column, a track at a time", action="tables"),
        bind("board", "Boards", "Choose another set of questions, or the published scores"),
        bind("more", "More", "Ask the further questions that the verdict suggests"),
        bind("control", "Control", "Run it again with blank pictures, or real ones", show=False),
        bind("add", "Add a model", "Ask another model the same questions"),
        *RUN_BINDINGS,
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state, FolderWatch(), frozen=1)
        self.picks: Picks | None = None  # untested until the verdict arrives
        self._overviews: list[Overview] = []
        self._listed: object = None  # the standings that the overviews were made of
        self._views, self._boards = TabStrip(id="views"), TabStrip(id="boards")
        self._verdict = VerdictPanel(id="verdict")
        self._preview, self._chart = Chart(id="preview"), Chart(id="by-size")
        self._mistakes: tuple[ModelRow | None, Sequence[Prediction]] = (None, ())
        self._below = Horizontal(self._preview, self._chart, id="below")

    @property
    def row(self) -> ModelRow | None:
        rows = self.picks.overview.rows if self.picks else ()
        return next((row for row in rows if row.key == self._grid.key), None)

    @property
    def entry(self) -> Entry | None:
        return row.newest if (row := self.row) else None

    @property
    def verdict(self) -> Verdict | None:
        return self._verdict.verdict

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self._views, self._boards, self._filter, classes="results-bar")
        yield self._problems
        yield self._verdict
        yield self._grid
        yield self._below

    def on_mount(self) -> None:
        self._views.show(VIEWS, "overview")
        self._verdict.show(None)
        self.watch(self.app, "theme", self._show_preview, init=False)

    def on_resize(self) -> None:
        self._show_verdict(self.verdict)
        self._fill()

    def runs_in_view(self) -> set[Path | None]:
        rows = self.picks.overview.rows if self.picks else ()
        return {entry.path for row in rows for entry in row.entries.values()}

    def default_pair(self) -> Sequence[Entry]:
        """Return the two models that the verdict is about."""
        if not (picks := self.picks) or len(picks.overview.contenders) < 2:
            return ()
        rival = picks.deciding.rival if picks.deciding else picks.overview.contenders[1]
        return [row.entries[picks.overview.judged[0].track] for row in (rival, picks.leader)]

    def show_standings(self, run: SavedRun | None) -> None:
        if self._listed is not self.standings:
            self._listed, self._overviews = self.standings, overviews(self.standings.rankings)
        overview, key = (run and self._find(run)) or (self._same_overview(), None)
        self._show(overview)
        if key is not None:
            self._grid.go_to(key)

    def _find(self, run: SavedRun) -> tuple[Overview, Hashable] | None:
        """Find a run's row, or that of the run of the same weights which stands for it."""
        boards = (board_of(self.standings.rankings, run.result, t) for t in run.result.tracks)
        wanted = {row_of(board, run) for board in boards if board}
        places = [
            (sum(entry_key(entry) in wanted for entry in row.entries.values()), overview, row.key)
            for overview in self._overviews
            for row in overview.rows
        ]
        count, overview, key = max(places, key=lambda place: place[0])
        return (overview, key) if count else None

    def _same_overview(self) -> Overview:
        """Return the overview that is in view, unless the user's first run has just arrived."""
        if not self.picks or self.verdict is NO_RUNS:
            return self._overviews[0]
        published, boards = self.picks.overview.key
        return max(
            self._overviews, key=lambda o: len(o.key[1] & boards) if o.published == published else 0
        )

    def _show(self, overview: Overview) -> None:
        if not self.picks or self.picks.overview is not overview:
            if self.picks and self.picks.overview.key != overview.key:
                self._grid.show([], [])  # so that the cursor starts at the top
                self._grid.scroll_to(x=0, animate=False)
                self._show_verdict(_JUDGING)  # the last one was about other models
            self.picks = Picks(overview)
            self._judge(overview)
        place = self._overviews.index(overview) + 1
        self._boards.show({"boards": f"board {place} of {len(self._overviews)} ▾"}, "")
        self._grid.border_title = text(f"{with_suite_title(overview.title)} · {overview.facts}")
        self._grid.border_subtitle = _LEGEND
        self._fill()

    # Without a description, Textual makes one from the repr of every run in the overview.
    @work(exclusive=True, group="verdict", description="judge")
    async def _judge(self, overview: Overview) -> None:
        picks = await detached(pick, overview)
        self.post_message(Judged(picks, await detached(overview_verdict, picks)))

    def on_judged(self, message: Judged) -> None:
        if self.picks and self.picks.overview is message.picks.overview:
            self.picks = message.picks
            verdict = NO_RUNS if self._overviews[0].published else message.verdict
            self._show_verdict(verdict)
            self.refresh_bindings()
            self._fill()

    def _show_verdict(self, verdict: Verdict | None) -> None:
        self._verdict.show(verdict, "Verdict", bars=False, details=self.app.size.height >= TALL)

    @on(Input.Changed)
    def _fill(self) -> None:
        if self.picks:
            self._grid.empty = NO_MATCH
            width, marked = self.app.size.width, list(self.marked)
            self._grid.show(*overview_grid(self.picks, width, self._filter.value, marked))
            self.call_after_refresh(self._share_height)

    def _share_height(self) -> None:
        """Give the table the lines that it needs, and the preview the rest."""
        room = self.size.height - 1 - self._grid.region.y
        wanted = (len(self._grid.rows) or 2) + 3
        if self.app.size.height >= TALL:
            wanted = min(wanted, room - _LEAST_CHART)
        self._below.display = room - wanted >= _LEAST_PREVIEW
        self._grid.styles.height = wanted if self._below.display else "1fr"
        self.set_class(room - wanted >= _LEAST_CHART, "-room-for-chart")
        self._show_preview()

    @on(Grid.Highlighted)
    def _show_preview(self) -> None:
        if not (self.picks and (row := self.row)):
            self._preview.show("", "Press esc to clear the filter." if self.picks else "")
            self._chart.display = False
            return
        overview, result = self.picks.overview, row.newest.result
        style = ACCENT if overview.published else model_style(self.app, row.name)
        when = f"run on {created_at(result).astimezone():%Y-%m-%d at %H:%M}"
        if self._mistakes[0] is not row:
            self._mistakes = (row, ())
            self._read_mistakes(row)
        drawing = partial(preview, overview, row, style, self._mistakes[1])
        self._preview.show(row.name, drawing, when)
        self._preview.border_title = text((row.name, f"bold {style}"))
        chart = by_size(overview, row)
        roomy = self.app.size.width >= _CHART_FROM_WIDTH and self.has_class("-room-for-chart")
        self._chart.display = roomy and chart.is_worth_drawing
        self._chart.show(chart.title, partial(chart.draw, self.app), chart.legend)

    @work(exclusive=True, group="mistakes", description="read mistakes")
    async def _read_mistakes(self, row: ModelRow) -> None:
        await asyncio.sleep(_REST_SECONDS)
        if self._below.display and (mistakes := await detached(mistakes_of, row)):
            self._mistakes = (row, mistakes)
            self._show_preview()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "control":
            return bool(self.verdict and self.verdict.step("control"))
        if action == "more":
            return bool(self.verdict and self.verdict.step("more"))
        return super().check_action(action, parameters)

    @on(TabStrip.Picked, "#views")
    def _pick_view(self, message: TabStrip.Picked) -> None:
        if message.name == "tables":
            self.action_tables()

    def action_tables(self) -> None:
        if self.picks:
            self.app.push_screen(TablesPage(self.state, self._watch, self.entry))

    @on(TabStrip.Picked, "#boards")
    def action_board(self) -> None:
        if not self.picks:
            return
        listed = self._overviews
        options = [
            text(
                with_suite_title(o.title),
                (f"\n  {o.facts} · last {o.last_run.astimezone():%Y-%m-%d %H:%M}", MUTED),
            )
            for o in listed
        ]

        def chosen(index: int | None) -> None:
            if index is not None:  # the folder may have been read while the dialog was open
                same = (o for o in self._overviews if o.key == listed[index].key)
                self._show(next(same, None) or self._same_overview())

        self.app.push_screen(Choose("Boards", options, listed.index(self.picks.overview)), chosen)

    def action_more(self) -> None:
        next_steps.ask_more(self, self.verdict)

    def action_control(self) -> None:
        next_steps.ask_more(self, self.verdict, "control")

    async def action_add(self) -> None:
        await next_steps.add_rival(self, self.entry)
