"""What the overview and the full tables share: the results folder, the filter and a run's keys."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

from textual import events, on, work
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Input, Static

from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.background import detached
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.store.results import SavedRun
from lvwb_tui.tui.detail.screen import DetailPage
from lvwb_tui.tui.dialogs import Read
from lvwb_tui.tui.inspector.screen import InspectorPage
from lvwb_tui.tui.keys import bind, key_of
from lvwb_tui.tui.leaderboard.folder import FolderWatch, Standings
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.results import next_steps, run_files
from lvwb_tui.tui.results.boards import entry_key, track_of
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import WARN, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.inputs import GridFilter

TICKS_BETWEEN_LOOKS = 4
VIEWS = {"overview": "Overview", "tables": "Full tables"}
NO_MATCH = "No run matches the filter.\nPress esc to clear it."
RUN_BINDINGS: list[BindingType] = [
    bind("inspect", "Replies", "Read the run's questions and replies"),
    bind("compare", "Compare", "Compare the marked runs, or else the verdict's two"),
    bind("filter", "Filter", "Filter by name, quant, origin or notes"),
    Binding("escape", "unfilter", "Clear filter", show=False),
    bind("export", "Export", "Save the run as a report, Markdown, CSV or YAML"),
    bind("mark", "Mark", "Mark this run to compare it, or unmark it"),
    bind("remove", "Delete", "Delete the run, after asking"),
    bind("submit", "Submit", "Show the steps to submit the run", show=False),
    bind("log", "Problems", "Say why files did not open", show=False),
]


@dataclass
class FolderRead(Message):
    standings: Standings
    wanted: Path | None


class RunsPage(Page):
    """A grid of saved runs, kept in step with the results folder."""

    PLACE = "board"
    AUTO_FOCUS = "Grid"

    def __init__(self, state: AppState, watch: FolderWatch, *, frozen: int) -> None:
        super().__init__(state)
        self.standings = Standings({}, [], {})
        self.marked: dict[Hashable, Entry] = {}  # A, then B
        self._watch = watch
        self._reading = False
        self._ticks_to_look = 0
        self._grid = Grid(id="board", empty="Reading the results…", frozen=frozen).add_class("pane")
        self._filter = GridFilter(placeholder="/ filter")
        self._problems = Static(id="problems")

    @property
    def entry(self) -> Entry | None:
        """The run under the cursor."""
        raise NotImplementedError

    @property
    def verdict(self) -> Verdict | None:
        """The verdict in view, if the page has one."""
        return None

    def show_standings(self, run: SavedRun | None) -> None:
        """Show the standings, with the cursor on this run if one is given."""
        raise NotImplementedError

    def runs_in_view(self) -> set[Path | None]:
        raise NotImplementedError

    def default_pair(self) -> Sequence[Entry]:
        """Return the runs to compare when no other is marked."""
        return ()

    def on_screen_resume(self) -> None:
        self._look()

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
        standings = await detached(self._watch.current, folder.absolute())
        self.post_message(FolderRead(standings, wanted))

    def on_folder_read(self, message: FolderRead) -> None:
        self._reading = False
        before, self.standings = self.standings, message.standings
        self._show_problems()
        if message.wanted and (run := self.standings.saved(message.wanted)):
            with self.prevent(Input.Changed):
                self._filter.clear()
            self.show_standings(run)
            return
        if message.wanted:
            self.notify(f"The new run is not in this folder. It was saved as {message.wanted}")
        if self.standings is not before:
            self.show_standings(None)
            unseen = self.standings.runs.keys() - before.runs.keys() - self.runs_in_view()
            if unseen and before.rankings:  # they would otherwise seem to be ignored
                found = counted(len(unseen), "new run")
                self.notify(f"Found {found}. Press {key_of('board')} for the other boards.")

    def _show_problems(self) -> None:
        names = [one_line(path.name) for path in self.standings.problems]
        count = counted(len(names), "file")
        notice = f"! {count} did not open (press {key_of('log')}): {', '.join(names)}"
        self._problems.display = bool(names)
        if names:
            self._problems.update(text((notice, WARN)))

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._problems:
            self.action_log()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "open":
            return not self._filter.has_focus
        return bool(self._filter.value) if action == "unfilter" else True

    def action_filter(self) -> None:
        self._filter.focus()

    def action_unfilter(self) -> None:
        self._filter.action_drop()

    @on(Grid.Chosen)
    def action_open(self) -> None:
        if entry := self.entry:
            page = DetailPage(self.state, entry, track_of(entry), self.standings.rankings)
            self.app.push_screen(page)

    def action_inspect(self) -> None:
        if entry := self.entry:
            mistakes = next_steps.promises_mistakes(self.verdict)
            self.app.push_screen(
                InspectorPage(self.state, entry, track_of(entry), mistakes=mistakes)
            )

    def action_mark(self) -> None:
        if entry := self.entry:
            if not self.marked.pop(key := entry_key(entry), None):
                self.marked = dict([*list(self.marked.items())[:1], (key, entry)])
            self.show_standings(None)

    def action_compare(self) -> None:
        from lvwb_tui.tui.compare.screen import ComparePage  # numpy is slow to import

        here = {entry_key(self.entry): self.entry} if self.entry else {}
        runs: Sequence[Entry] = list((self.marked | here).values())
        if runs := runs if len(runs) > 1 else self.default_pair():
            self.app.push_screen(ComparePage(self.state, runs[0], runs[1]))
        else:
            self.notify(f"Mark a run with space, go to another, and press {key_of('compare')}.")

    def action_export(self) -> None:
        if entry := self.entry:
            run_files.export(self, entry)

    def action_submit(self) -> None:
        if entry := self.entry:
            run_files.show_submit_steps(self, entry)

    def action_remove(self) -> None:
        if entry := self.entry:
            run_files.delete(self, entry, self._look)

    def action_log(self) -> None:
        if problems := self.standings.problems:
            body = "\n\n".join(map(str, problems.values()))
            self.app.push_screen(Read("Files that did not open", body))
        else:
            self.notify(f"Every result file in {self.state.results_folder} opened.")
