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
from lvwb_tui.formatting import counted
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.run.plans import model_choice
from lvwb_tui.store.preferences import load_preferences, remember
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.picker import rival, table
from lvwb_tui.tui.picker.catalogue import Catalogue, by_key, scan_disk
from lvwb_tui.tui.picker.entries import SERVER, Entry, checked_entry, saved_entries, unchecked_entry
from lvwb_tui.tui.picker.preview import ModelPreview
from lvwb_tui.tui.picker.table import TYPED, MarkableGrid
from lvwb_tui.tui.picker.typed import Typed
from lvwb_tui.tui.state import AppState, ModelsChosen, PresetChosen, RunsRequested
from lvwb_tui.tui.text import MUTED, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.inputs import Line

_TAGLINE = text(
    ("lvwb tests small language models on your own machine.", "bold"),
    (" Choose one to begin.", MUTED),
)
_ROWS_AROUND_THE_PANES = {"-short": 5, "-tall": 7}
_LEAST_PREVIEW = {"-short": 6, "-tall": 14}


class PickerPage(Page):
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
        self.catalogue = Catalogue()
        self.scanning = True
        self._filter = Line(
            placeholder="Press / to filter, or paste a path, a Hub id or a server's address",
            compact=False,
        )
        self._grid = MarkableGrid(
            empty="Nothing matches.\nPress enter to search the Hub, or esc to clear the filter.",
            frozen=1,
        )
        self._tagline = Static(_TAGLINE, id="tagline")
        self._preview = ModelPreview()
        self._next = Static(id="next-step")
        self._typed = Typed()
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
        self._choosing_rival = plan is not None
        endings = sum(run.progress.ending is not None for run in self.state.queue.runs)
        if endings != self._endings_seen:
            self._endings_seen = endings
            self.call_after_refresh(self.action_scan)
        else:
            self._load_saved()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show)  # by then the screen has its classes for the size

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

    def action_clear_filter(self) -> None:
        key = self._grid.key
        self._filter.clear()
        self._apply_filter()
        self._grid.go_to(model_choice(self.state.plan) if key in (None, TYPED) else key)
        self.set_focus(self._grid)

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

    @property
    def current(self) -> Entry | None:
        """The row under the cursor."""
        key = self._grid.key
        return self._typed.entry if key == TYPED else self.catalogue.get(key)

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

    @work(group="adopt")
    async def _adopt(self, reference: str) -> None:
        entry = await detached(checked_entry, ModelChoice(reference=reference))
        self.catalogue.add(entry)
        self._point_at(entry)

    @work(group="server", exclusive=True)
    async def _ask_server(self, address: Entry) -> None:
        typed = self._typed
        if entries := await typed.ask_server(address, self._show):
            self.catalogue.replace_served(entries)
            if typed is self._typed:
                self._point_at(entries[0])
        self._show()

    def _point_at(self, entry: Entry) -> None:
        self.action_clear_filter()
        self._show()
        self._grid.go_to(entry.key)
        self._load_history()

    @on(Input.Changed)
    def _apply_filter(self) -> None:
        if self._filter.value != self._typed.text:
            self._typed = Typed(self._filter.value)
            self.refresh_bindings()
            self._show()
            self._grid.action_jump(0)
            self._settle_typed_soon()

    @work(group="typed", exclusive=True)
    async def _settle_typed_soon(self) -> None:
        await self._settle_typed()

    async def _settle_typed(self) -> None:
        """Show a row for the model or server that the filter names, if it names one."""
        typed = self._typed
        if await typed.look_up() and typed is self._typed:
            self._show()
            if typed.entry and not typed.entry.model.problem:
                self._grid.go_to(TYPED)

    @work(group="saved", exclusive=True)
    async def _load_saved(self) -> None:
        self.catalogue.saved = by_key(await detached(saved_entries))
        self._show()
        if not self.scanning:
            self._load_history()

    @work(group="history", exclusive=True)
    async def _load_history(self) -> None:
        await self.catalogue.load_history(self.state.results_folder)
        self._show()

    @work(group="scan", exclusive=True)
    async def _scan(self) -> None:
        self.scanning = True
        self._show()
        await scan_disk(self.catalogue, self._show)
        await self.catalogue.load_history(self.state.results_folder)
        self.scanning = False
        self._show()

    def _show(self) -> None:
        catalogue, typed, (width, height) = self.catalogue, self._typed, self.app.size
        rows = table.rows(catalogue, typed.entry, typed.text, width)
        self._grid.show(table.COLUMNS, rows)
        title = counted(len(catalogue), "model")
        if typed.text:
            title = f"{sum(row.key not in (None, TYPED) for row in rows)} of {title}"
        self._grid.border_title = f"Choose a model · {title}{' · scanning…' * self.scanning}"
        # The list is as tall as it is without a filter, and the preview gets the rest.
        size = "-tall" if self.has_class("-tall") else "-short"
        room = height - _ROWS_AROUND_THE_PANES[size] - _LEAST_PREVIEW[size]
        self._grid.styles.height = max(
            4, min(len(catalogue) + len(catalogue.sections("")) + 3, room)
        )
        found = (catalogue.ran | catalogue.found | catalogue.served).values()
        self.state.found_models = [entry.model for entry in found if not entry.model.problem]

    @on(Grid.Highlighted)
    def _describe(self) -> None:
        entry, marked = self.current, self.catalogue.marked
        self._preview.show(entry, self.catalogue.histories.get(entry.key) if entry else None)
        ready = bool(marked or (entry and not entry.model.problem))
        self.query_one(Button).disabled = not ready
        step = table.next_step(entry, marked, as_rival=self.state.rival_of is not None)
        self._next.update(step, layout=False)
