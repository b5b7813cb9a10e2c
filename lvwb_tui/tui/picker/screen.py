"""The first screen: choose one model, or mark several."""

from pathlib import Path
from typing import ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Input, Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.run.plans import model_choice
from lvwb_tui.store.preferences import load_preferences, remember
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.picker import rival, table
from lvwb_tui.tui.picker.entries import SERVER, Entry, checked_entry, unchecked_entry
from lvwb_tui.tui.picker.model_list import ModelListPage
from lvwb_tui.tui.picker.preview import ModelPreview
from lvwb_tui.tui.picker.table import MarkableGrid
from lvwb_tui.tui.state import AppState, ModelsChosen, PresetChosen, RunsRequested
from lvwb_tui.tui.text import MUTED, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.inputs import Line

_TAGLINE = text(
    ("lvwb tests small language models on your own machine.", "bold"),
    (" Choose one to begin.", MUTED),
)


class PickerPage(ModelListPage):
    PLACE = "models"
    ABOUT = """\
Choose a model and press **enter**, or mark several with **space** to run them one after another.

Press **/** to filter the list. To use a model that is not listed, paste or drop a path, a Hub id,
a link or a server's address, or press **a** and type it.

**Size** is that of the weights; ~ marks an estimate. **Your last run** may have asked each model
different questions, so use the leaderboard to rank them. ✗ marks a model that cannot be run.
"""
    TERMS = ("quant", "preset", "GGUF", "published", "Decisions", "Answers", "Reasoning")
    AUTO_FOCUS = "Grid"
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("open", "Continue", "Go on with the marked models", action="choose", show=False),
        # With priority the focus moves before the next key is routed, so fast typing is not lost.
        bind("filter", "Filter", "Filter the list of models", priority=True),
        bind("add", "Add", "Type a path, a Hub id or a server's address", priority=True),
        *(Binding(key, f"type({key!r})", show=False, priority=True) for key in "~.'\""),
        bind("mark", "Mark", "Mark or unmark this model, to run several"),
        bind("quants", "Quants", "Choose one or more quants of this model"),
        bind("browse", "Browse", "Browse this disk for a model"),
        bind("hub", "Hub", "Search the Hugging Face Hub", action="search_hub"),
        bind("folders", "Folders", "Add or remove folders to scan"),
        bind("reload", "Scan again", "Look for models again", action="scan", show=False),
        bind("remove", "Unmark all", "Clear every mark", action="clear_marks", show=False),
        Binding("escape", "clear_filter", "Clear filter"),
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._tagline = Static(_TAGLINE, id="tagline")
        self._preview = ModelPreview()
        self._next = Static(id="next-step")
        self._browsed = Path()
        self._endings_seen = -1
        self._choosing_rival = False

    def compose_body(self) -> ComposeResult:
        yield self._tagline
        yield self._filter.add_class("pane")
        yield self._grid.add_class("pane")
        yield self._preview
        with Horizontal(id="next"):
            yield self._next
            button = Button("Continue (enter)", "primary", compact=True, action="screen.choose")
            button.can_focus = False
            yield button

    def on_mount(self) -> None:
        remembered = model_choice(self.state.plan)
        if remembered.reference.strip():
            self.catalogue.add(unchecked_entry(remembered, "Last used"))
        self._show()
        self._grid.go_to(remembered)

    def on_screen_resume(self) -> None:
        """Scan again if a run has ended since, because it may have downloaded its model."""
        plan = self.state.rival_of
        self._tagline.update(rival.banner(plan) if plan else _TAGLINE)
        if plan and not self._choosing_rival:
            self.action_clear_marks()
            self._point_at_rival(model_choice(plan))
        self._choosing_rival = plan is not None
        endings = sum(run.progress.ending is not None for run in self.state.queue.runs)
        if endings != self._endings_seen:
            self._endings_seen = endings
            self.call_after_refresh(self.action_scan)
        else:
            self._load_saved()

    def _point_at_rival(self, ran: ModelChoice) -> None:
        """Move to another model that can run, and prefer one that needs no download."""
        self.action_clear_filter()
        listed = filter(None, (self.catalogue.get(row.key) for row in self._grid.rows))
        others = [e for e in listed if e.model.choice != ran and not (e.model.problem or e.saved)]
        if others:
            self._grid.go_to(max(others, key=lambda entry: bool(entry.model.downloaded)).key)

    def on_paste(self, event: events.Paste) -> None:
        self._filter.clear()
        self.action_type(event.text.strip().partition("\n")[0].partition("\r")[0])
        self._pasted(Line.Pasted(event.text))

    @on(Line.Pasted)
    @work(group="pasted", exclusive=True)
    async def _pasted(self, event: Line.Pasted) -> None:
        """Ask a server for its models at once if its whole address was pasted."""
        if event.text.strip() == self._filter.value.strip():
            self._apply_filter()
            typed = self._typed
            await self._settle_typed()
            if typed is self._typed and typed.entry and typed.entry.is_address:
                self._ask_server(typed.entry)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "clear_filter":
            return self.focused is self._filter or bool(self._filter.value)
        # A priority key would overtake those that are on their way to the filter.
        return action not in ("type", "filter", "add") or self.focused is not self._filter

    def action_filter(self) -> None:
        self.action_type("")

    def action_add(self) -> None:
        self._filter.clear()
        self.action_type("")

    def action_type(self, typed: str) -> None:
        self.set_focus(self._filter)
        self._filter.action_end()
        self._filter.insert_text_at_cursor(typed)

    def before_leaving(self) -> None:
        """Hand the marked models on, whichever key or click leads away from here."""
        self.state.rival_of, self._choosing_rival = None, False
        marked = [entry.model for entry in self.catalogue.marked]
        if marked and [m.choice for m in marked] != [m.choice for m in self.state.models]:
            self.state.choose(marked)

    def action_move(self, steps: int) -> None:
        self._apply_filter()
        self.set_focus(self._grid)
        self._grid.action_move(steps)

    @on(MarkableGrid.MarkClicked)
    def action_mark(self) -> None:
        if entry := self._plain_model("marked"):
            self.catalogue.toggle(entry)
            self._show()

    def action_clear_marks(self) -> None:
        self.catalogue.clear_marks()
        self._show()

    @on(Grid.Chosen)
    @on(Input.Submitted)
    def action_choose(self) -> None:
        self._apply_filter()
        self._choose()

    def action_scan(self) -> None:
        self._load_saved()
        self._scan()

    def action_quants(self) -> None:
        from lvwb_tui.tui.picker.quants import ChooseQuants

        if entry := self._plain_model("given other quants"):
            self.app.push_screen(ChooseQuants(entry), self._mark_all)

    def action_browse(self) -> None:
        from lvwb_tui.tui.picker.browse import Browse

        def chosen(path: Path | None) -> None:
            if path:
                self._browsed = path.parent
                self._adopt(str(path))

        self.app.push_screen(Browse(self._browsed), chosen)

    def action_search_hub(self) -> None:
        from lvwb_tui.tui.picker.hub_search import SearchHub

        def chosen(repo: str | None) -> None:
            if repo:
                self._adopt(repo)

        # A path on this disk or a server's address is nothing to send to the Hub.
        typed = self._typed.entry
        is_local = typed is not None and typed.model.source in ("Folder", SERVER)
        self.app.push_screen(SearchHub("" if is_local else self._filter.value), chosen)

    def action_folders(self) -> None:
        from lvwb_tui.tui.picker.folders import Folders

        def changed(folders: tuple[str, ...]) -> None:
            try:
                remember(folders=folders)
            except LvwbError as error:
                self.notify(in_app_words(str(error)), severity="warning")
            self._scan()

        self.app.push_screen(Folders(load_preferences().folders, changed))

    def _plain_model(self, treated: str) -> Entry | None:
        """Return the row under the cursor, or tell the user why it cannot be `treated` so."""
        if not (entry := self.current):
            return None
        if entry.model.problem:
            self.notify(in_app_words(entry.model.problem), severity="warning")
        elif entry.is_address:
            self.notify("Press enter to list this server's models first.")
        elif entry.saved:
            self.notify(f"A preset of yours has its own settings and cannot be {treated}.")
        else:
            return entry
        return None

    @work(group="choose", exclusive=True)
    async def _choose(self) -> None:
        await self._settle_typed()
        if self.current and self.current.is_address:
            self._ask_server(self.current)
            return
        entries = self.catalogue.marked or ([self.current] if self.current else [])
        entries = [
            e if e.checked else await detached(checked_entry, e.model.choice, e.model.source)
            for e in entries
        ]
        if problems := [entry.model.problem for entry in entries if entry.model.problem]:
            self.notify(in_app_words(problems[0]), severity="warning")
        elif not entries:
            self.action_search_hub()
        elif plan := self.state.rival_of:
            if rivals := [e for e in entries if e.model.choice != model_choice(plan)]:
                self.post_message(RunsRequested([rival.run_of(entry, plan) for entry in rivals]))
            else:
                self.notify("That model has answered these questions already. Choose another.")
        elif entries[0].plan:
            self.post_message(PresetChosen(entries[0].plan))
        else:
            self.catalogue.add(entries[0])
            self.post_message(ModelsChosen([entry.model for entry in entries]))

    def _mark_all(self, entries: list[Entry] | None) -> None:
        if entries:
            for entry in entries:
                self.catalogue.mark(entry)
            self._point_at(entries[0])

    @on(Grid.Highlighted)
    def _describe(self) -> None:
        entry, marked = self.current, self.catalogue.marked
        self._preview.show(entry, self.catalogue.histories.get(entry.key) if entry else None)
        ready = bool(marked or (entry and not entry.model.problem))
        self.query_one(Button).disabled = not ready
        step = table.next_step(entry, marked, as_rival=self.state.rival_of is not None)
        self._next.update(step, layout=False)
