"""The leaderboard's full tables: one board at a time, with every column."""

from collections.abc import Hashable
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Static

from lvwb_tui.analysis.overview import in_usual_order
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.naming import run_name, track_title
from lvwb_tui.records import Result
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.store.results import SavedRun
from lvwb_tui.store.tables import plain_title
from lvwb_tui.tui.dialogs import Choose
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.leaderboard.folder import FolderWatch
from lvwb_tui.tui.leaderboard.runs_page import NO_MATCH, RUN_BINDINGS, RunsPage
from lvwb_tui.tui.leaderboard.table import BoardTable, Order
from lvwb_tui.tui.results.boards import (
    board_facts,
    board_name,
    board_of,
    entry_key,
    row_of,
    track_of,
)
from lvwb_tui.tui.results.run_text import caveat_lines, figures_line, outcome_line
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import MUTED, lines, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.tab_strip import TabStrip


class TablesPage(RunsPage):
    ABOUT = """\
A **board** is one track, asked with one set of questions and in one way. Only its runs are ranked
together. The official board is ranked by the **LvW rules**, as the published table is. Other boards
are ranked by the careful **score** of the same replies. A run that lacks the score has no rank.

- The bars are likely ranges, on the axis above them. Heavy ones, `━●━`, overlap that of the row
  under the cursor. `≈` marks overlap with the best. To settle a close pair, compare the two.
- `↓` marks a column in which lower is better. `!` marks a run with a warning.
- *Guessing* is the score of the best reply that ignores the question. *Prior* and *Uniform* are
  two such replies, which the published table lists.
"""
    TERMS = (
        *("careful score", "LvW rules", "likely range", "KL", "Brier", "ECE", "Borda"),
        *("Prior", "published", "unverified", "specialist"),
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("open", "Open", "Open the run under the cursor", priority=True),
        bind("next_view", "Overview", "Go back to the overview", action="overview"),
        bind("next_track", "Track", "Show the next track; T the one before", action="track(1)"),
        bind("previous_track", "Previous track", action="track(-1)", show=False),
        bind("board", "Boards", "Choose another board of this track"),
        bind("order", "Sort", "Sort by a column, as a click on it does"),
        bind("reverse", "Reverse", "Reverse the order", show=False),
        *RUN_BINDINGS,
    ]

    def __init__(self, state: AppState, watch: FolderWatch, start: Entry | None) -> None:
        super().__init__(state, watch, frozen=2)
        self.table: BoardTable | None = None
        self.order = Order()
        self._start = start
        self._tracks = TabStrip(id="tracks")
        self._boards = TabStrip(id="boards")
        self._notes = VerticalScroll(Static(), id="notes", classes="pane")

    @property
    def entry(self) -> Entry | None:
        row = self.table.row(self._grid.key) if self.table else None
        return row.entry if row else None

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self._tracks, self._boards, self._filter, classes="results-bar")
        yield self._problems
        yield self._grid
        yield self._notes

    def on_resize(self) -> None:
        if self.table and self.table.width != self.app.size.width:
            self._show(self.table.ranking)

    def runs_in_view(self) -> set[Path | None]:
        return {row.entry.path for row in self.table.ranking.rows} if self.table else set()

    def show_standings(self, run: SavedRun | None) -> None:
        start, self._start = self._start, None
        if run:
            ranking = self._board_of(run.result, self._tracks.chosen)
            self._show(ranking, row_of(ranking, run))
        elif start:
            self._show(self._board_of(start.result, track_of(start)), entry_key(start))
        else:
            self._show(self._same_board())

    def _board_of(self, result: Result, track: str) -> Ranking:
        rankings = self.standings.rankings
        boards = (board_of(rankings, result, name) for name in (track, *result.tracks))
        return next(filter(None, boards), rankings[0])

    def _same_board(self) -> Ranking:
        """Return the board in view if it still exists, or else the newest of its track."""
        rankings = self.standings.rankings
        if not self.table:
            return rankings[0]
        board = self.table.ranking.board
        return max(
            rankings,
            key=lambda ranking: (
                ranking.track == self._tracks.chosen,
                ranking.board.id == board.id,
                ranking.board.title == board.title,
            ),
        )

    def _show(self, ranking: Ranking, key: Hashable | None = None) -> None:
        rankings = self.standings.rankings
        switched = not self.table or self.table.ranking.board.id != ranking.board.id
        turned = ranking.metric.sign != (self.table.ranking.metric.sign if self.table else 1)
        self.table = BoardTable(ranking, self.app.size.width, list(self.marked))
        if turned or self.order.key not in (heading.key for heading in self.table.headings):
            self.order = Order(descending=not ranking.metric.lower_is_better)
        self._tracks.show_tracks(in_usual_order(r.track for r in rankings), ranking.track)
        siblings = self._siblings()
        place = [sibling.board.id for sibling in siblings].index(ranking.board.id) + 1
        self._boards.show({"boards": f"board {place} of {len(siblings)} ▾"}, "")
        self._grid.border_title = text(
            one_line(board_name(ranking, rankings)),
            f" · {counted(ranking.n, 'question')}",
            f" · ranked by {plain_title(ranking.metric).replace('Score', 'score')}",
        )
        self._fill()
        if switched:
            self._grid.action_jump(0)
            self._grid.scroll_to(x=0, animate=False)
        if key is not None:
            self._grid.go_to(key)

    def _siblings(self) -> list[Ranking]:
        return [r for r in self.standings.rankings if r.track == self._tracks.chosen]

    @on(Input.Changed)
    def _fill(self) -> None:
        if self.table:
            self._grid.empty = NO_MATCH
            rows = self.table.rows(self.order, self._filter.value)
            self._grid.show(self.table.columns(self.order), rows)

    @on(Grid.Highlighted)
    def _describe_row(self) -> None:
        body, entry = self._notes.query_one(Static), self.entry
        if not (self.table and entry):
            self._notes.border_title = None
            self._grid.border_subtitle = None
            body.update(text(("Press esc to clear the filter.", MUTED)))
            return
        level = self.table.compare_with(self._grid.key)
        self._grid.refresh()
        self._grid.border_subtitle = text(
            "↓ lower is better · " * any("↓" in heading.name for heading in self.table.headings),
            f"≈ near the best · ━●━ near this row: {counted(level, 'run')}",
        )
        self._notes.border_title = text(one_line(run_name(entry.result)))
        track = entry.track
        body.update(lines(outcome_line(track), *caveat_lines(entry), figures_line(track)))
        self._notes.scroll_home(animate=False)

    @on(TabStrip.Picked, "#tracks")
    def _switch_track(self, message: TabStrip.Picked) -> None:
        """Show another track, and follow the run under the cursor if it has that one."""
        rankings, entry = self.standings.rankings, self.entry
        own = board_of(rankings, entry.result, message.name) if entry else None
        self._tracks.chosen = message.name
        self._show(own or self._same_board(), entry_key(entry) if entry else None)

    @on(Grid.HeaderClicked)
    def _sort_by_header(self, message: Grid.HeaderClicked) -> None:
        self._sort_by(message.column)

    def _sort_by(self, column: int | None) -> None:
        if self.table and column is not None and column < len(self.table.headings):
            heading = self.table.headings[column]
            again = heading.key == self.order.key
            self._reorder(heading.key, not self.order.descending if again else heading.descending)

    def _reorder(self, key: str, descending: bool) -> None:
        self.order = Order(key, descending)
        self._fill()
        self._grid.action_jump(0)

    def action_overview(self) -> None:
        self.app.pop_screen()

    def action_track(self, steps: int) -> None:
        self._tracks.step(steps)

    @on(TabStrip.Picked, "#boards")
    def action_board(self) -> None:
        if not self.table:
            return
        boards = self._siblings()
        options = [
            text(one_line(board_name(board, boards)), (f"\n  {board_facts(board)}", MUTED))
            for board in boards
        ]

        def chosen(index: int | None) -> None:
            if index is not None:
                self._show(self._current(boards[index]))

        current = [board.board.id for board in boards].index(self.table.ranking.board.id)
        self.app.push_screen(
            Choose(f"Boards of {track_title(self._tracks.chosen)}", options, current), chosen
        )

    def _current(self, ranking: Ranking) -> Ranking:
        """Find a board again, since the folder may have been read while a dialog was open."""
        same = (r for r in self._siblings() if r.board.id == ranking.board.id)
        return next(same, None) or self._same_board()

    def action_order(self) -> None:
        if self.table:
            names = [heading.name for heading in self.table.headings]
            current = [heading.key for heading in self.table.headings].index(self.order.key)
            self.app.push_screen(Choose("Sort by", names, current), self._sort_by)

    def action_reverse(self) -> None:
        self._reorder(self.order.key, not self.order.descending)
