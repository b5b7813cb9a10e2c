"""The leaderboard: one board at a time, kept in step with the results folder."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.message import Message
from textual.widgets import Input, Static

from lvwb_tui.background import detached
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.store.results import SavedRun
from lvwb_tui.tui.detail.screen import DetailPage
from lvwb_tui.tui.dialogs import Choose, Read
from lvwb_tui.tui.inspector.screen import InspectorPage
from lvwb_tui.tui.leaderboard.folder import FolderWatch, Standings
from lvwb_tui.tui.leaderboard.table import BoardTable, Order
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.results import run_files
from lvwb_tui.tui.results.boards import (
    board_facts,
    board_name,
    board_of,
    entry_key,
    row_of,
    track_names,
)
from lvwb_tui.tui.results.run_text import caveat_lines, figures_line, outcome_line
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import ACCENT, MUTED, WARN, lines, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.inputs import GridFilter
from lvwb_tui.tui.widgets.tab_strip import TabStrip

TICKS_BETWEEN_LOOKS = 4
INVITATION = "No runs of yours yet. Press 1 to pick a model, then run the standard profile."


@dataclass
class FolderRead(Message):
    standings: Standings | None  # None if nothing changed
    wanted: Path | None


class LeaderboardPage(Page):
    PLACE = "board"
    AUTO_FOCUS = "Grid"
    ABOUT = """\
A **board** is one track, one set of items and one protocol; only its runs rank together.
The official board ranks by the **0.1.0** rules, as the published table does. Other boards rank by
the **careful** reading of the same replies, if every run has one. Other suites than LvW have one
score each; a run that lacks it is listed without a rank.

- The bars are 95% intervals on one axis. Heavy ones, `━●━`, overlap that of the row under the
  cursor, so these items alone do not tell the runs apart. `≈` marks overlap with the best.
- `!` before a name: the run has a warning.
- `ref` is a published run, timed on another machine; `unverified` is an imported file.
- *Prior* and *Uniform* are what never reading the case scores. *Guessing* is the score of the best
  reply that ignores the question, which a model must beat to show any skill.

Result files that you copy into the results folder appear by themselves.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "detail", "Detail", show=False, tooltip="Open the run under the cursor"),
        Binding("i", "items", "Items", show=False, tooltip="Inspect the run's replies"),
        Binding("t", "track(1)", "Track", tooltip="Show the next track; T the one before"),
        Binding("T", "track(-1)", "Previous track", show=False),
        Binding("b", "board", "Board", tooltip="Choose another board of this track"),
        Binding("s", "sort", "Sort", show=False, tooltip="Sort by a column, as a click on it does"),
        Binding("r", "reverse", "Reverse", show=False, tooltip="Reverse the order"),
        Binding("slash", "filter", "Filter", tooltip="Filter by name, quant, origin or notes"),
        Binding("escape", "unfilter", "Clear filter", show=False, tooltip="Clear the filter"),
        Binding("space", "mark", "Mark", tooltip="Mark this run to compare it, or unmark it"),
        Binding("c", "compare", "Compare", tooltip="Compare two marked runs, or one with this"),
        Binding(
            "e", "export", "Export", show=False, tooltip="Save the run as Markdown, CSV or YAML"
        ),
        Binding("u", "submit", "Submit", show=False, tooltip="Show the steps to submit the run"),
        Binding("d,delete", "delete", "Delete", show=False, tooltip="Delete the run, after asking"),
        Binding("p", "problems", "Problems", show=False, tooltip="Say why files did not open"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.standings = Standings({}, [], {})
        self.table: BoardTable | None = None
        self.order = Order()
        self._marked: dict[Hashable, Entry] = {}  # A, then B
        self._watch = FolderWatch()
        self._reading = False
        self._ticks_to_look = 0
        self._grid = Grid(id="board", empty="Reading the results…", frozen=2)
        self._grid.add_class("pane")
        self._tracks = TabStrip(id="tracks")
        self._boards = TabStrip(id="boards")
        self._filter = GridFilter(placeholder="/ filter")
        self._notes = VerticalScroll(Static(), id="notes", classes="pane")

    @property
    def entry(self) -> Entry | None:
        """The run under the cursor."""
        row = self.table.row(self._grid.key) if self.table else None
        return row.entry if row else None

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self._tracks, self._boards, self._filter, classes="results-bar")
        yield Static(id="invitation")
        yield Static(id="problems")
        yield self._grid
        yield self._notes

    def on_screen_resume(self) -> None:
        self._look()

    def on_resize(self) -> None:
        if self.table and self.table.width != self.app.size.width:
            self._show(self.table.ranking)

    def tick(self) -> None:
        self._ticks_to_look -= 1
        if self.is_active and (self._ticks_to_look <= 0 or self.state.newest_result):
            self._look()

    def _look(self) -> None:
        self._ticks_to_look = 0 if self._reading else TICKS_BETWEEN_LOOKS
        if not self._reading:
            self._reading = True
            wanted, self.state.newest_result = self.state.newest_result, None
            self._read(self.state.results_folder, wanted)

    @work
    async def _read(self, folder: Path, wanted: Path | None) -> None:
        standings = await detached(self._watch.changes, folder.absolute())
        self.post_message(FolderRead(standings, wanted))

    def on_folder_read(self, message: FolderRead) -> None:
        self._reading = False
        before = self.standings
        if message.standings:
            self.standings = message.standings
            self._show_notices()
        if run := message.wanted and self._saved(message.wanted):
            self._point_at(run)
        elif message.standings:
            self._show(self._same_board())
            self._announce_arrivals(before)
        if message.wanted and not run:
            self.notify(f"The new run is not in this folder. It was saved as {message.wanted}")

    def _announce_arrivals(self, before: Standings) -> None:
        """Announce new runs on other boards, which would otherwise seem to be ignored."""
        if not (self.table and before.rankings):
            return
        in_view = {row.entry.path for row in self.table.ranking.rows}
        if unseen := self.standings.runs.keys() - before.runs.keys() - in_view:
            self.notify(f"Found {counted(len(unseen), 'new run')}. Press b or t for other boards.")

    def _saved(self, path: Path) -> SavedRun | None:
        runs = self.standings.runs
        namesakes = (runs[known] for known in runs if known.name == path.name)
        return runs.get(path.absolute()) or next(namesakes, None)

    def _point_at(self, run: SavedRun) -> None:
        rankings = self.standings.rankings
        boards = (
            board_of(rankings, run.result, t) for t in (self._tracks.chosen, *run.result.tracks)
        )
        ranking = next(filter(None, boards), rankings[0])
        with self.prevent(Input.Changed):
            self._filter.clear()
        self._show(ranking, row_of(ranking, run))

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
        self.table = BoardTable(ranking, self.app.size.width, list(self._marked))
        if turned or self.order.key not in (heading.key for heading in self.table.headings):
            self.order = Order(descending=not ranking.metric.lower_is_better)
        self._tracks.show_tracks(track_names(rankings), ranking.track)
        siblings = self._siblings()
        place = [sibling.board.id for sibling in siblings].index(ranking.board.id) + 1
        self._boards.show({"boards": f"board {place} of {len(siblings)} ▾"}, "")
        self._grid.border_title = text(
            one_line(board_name(ranking, rankings)),
            f" · n = {ranking.n:,} · ranked by {one_line(ranking.metric.title).lower()}",
            ", lowest first" if ranking.metric.lower_is_better else "",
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
            self._grid.empty = "No run matches the filter.\nPress esc to clear it."
            rows = self.table.rows(self.order, self._filter.value)
            self._grid.show(self.table.columns(self.order), rows)

    def _show_notices(self) -> None:
        invitation, notice = (self.query_one(name, Static) for name in ("#invitation", "#problems"))
        origins = (row.entry.origin for board in self.standings.rankings for row in board.rows)
        invitation.display = "local" not in origins
        invitation.update(text((INVITATION, ACCENT)))
        names = [one_line(path.name) for path in self.standings.problems]
        notice.display = bool(names)
        notice.update(
            text((f"! {counted(len(names), 'file')} did not open (p): {', '.join(names)}", WARN))
        )

    @on(Grid.Highlighted)
    def _describe_row(self) -> None:
        body, entry = self._notes.query_one(Static), self.entry
        if not (self.table and entry):
            self._notes.border_title = self._notes.border_subtitle = None
            self._grid.border_subtitle = None
            body.update(text(("Press esc to clear the filter.", MUTED)))
            return
        level = self.table.compare_with(self._grid.key)
        self._grid.refresh()
        self._grid.border_subtitle = text(
            f"≈ overlaps the best · ━●━ overlaps this row: {counted(level, 'other run')}"
        )
        self._notes.border_title = text(one_line(self.table.ranking.title_of(entry)))
        self._notes.border_subtitle = (
            "enter detail · i items · s sort · e export · u submit · d delete"
        )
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

    def on_click(self, event: events.Click) -> None:
        if event.widget and event.widget.id == "problems":
            self.action_problems()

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
        self.app.push_screen(Choose(f"Boards of {self._tracks.chosen}", options, current), chosen)

    def _current(self, ranking: Ranking) -> Ranking:
        """Find a board again, since the folder may have been read while a dialog was open."""
        same = (r for r in self._siblings() if r.board.id == ranking.board.id)
        return next(same, None) or self._same_board()

    def action_sort(self) -> None:
        if self.table:
            names = [heading.name for heading in self.table.headings]
            current = [heading.key for heading in self.table.headings].index(self.order.key)
            self.app.push_screen(Choose("Sort by", names, current), self._sort_by)

    def action_reverse(self) -> None:
        self._reorder(self.order.key, not self.order.descending)

    def action_filter(self) -> None:
        self._filter.focus()

    def action_unfilter(self) -> None:
        self._filter.action_drop()

    @on(Grid.Chosen)
    def action_detail(self) -> None:
        if entry := self.entry:
            page = DetailPage(self.state, entry, self._tracks.chosen, self.standings.rankings)
            self.app.push_screen(page)

    def action_items(self) -> None:
        if entry := self.entry:
            self.app.push_screen(InspectorPage(self.state, entry, self._tracks.chosen))

    def action_mark(self) -> None:
        if self.table and (entry := self.entry):
            if not self._marked.pop(key := entry_key(entry), None):
                self._marked = dict([*list(self._marked.items())[:1], (key, entry)])
            self._show(self.table.ranking)

    def action_compare(self) -> None:
        from lvwb_tui.tui.compare.screen import ComparePage  # numpy is slow to import

        here = {entry_key(self.entry): self.entry} if self.entry else {}
        if len(runs := list((self._marked | here).values())) < 2:
            self.notify("Mark a run with space, go to another, and press c.")
        else:
            self.app.push_screen(ComparePage(self.state, runs[0], runs[1]))

    def action_export(self) -> None:
        if entry := self.entry:
            run_files.export(self, entry)

    def action_submit(self) -> None:
        if entry := self.entry:
            run_files.show_submit_steps(self, entry)

    def action_delete(self) -> None:
        if entry := self.entry:
            run_files.delete(self, entry, self._look)

    def action_problems(self) -> None:
        if problems := self.standings.problems:
            body = "\n\n".join(map(str, problems.values()))
            self.app.push_screen(Read("Files that did not open", body))
        else:
            self.notify(f"Every result file in {self.state.results_folder} opened.")
