"""The first screen: choose one model, or mark several."""

import string
from pathlib import Path
from typing import ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.timer import Timer
from textual.widgets import Button, Input, Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.run.plans import model_choice
from lvwb_tui.store.preferences import load_preferences, remember
from lvwb_tui.tui.page import PLACES, Page
from lvwb_tui.tui.picker import table
from lvwb_tui.tui.picker.catalogue import Catalogue, by_key, scan_disk
from lvwb_tui.tui.picker.entries import SERVER, Entry, checked_entry, saved_entries, unchecked_entry
from lvwb_tui.tui.picker.table import TYPED, MarkableGrid
from lvwb_tui.tui.picker.typed import Typed
from lvwb_tui.tui.state import AppState, ModelsChosen, PresetChosen
from lvwb_tui.tui.text import MUTED, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.inputs import Line

# A digit that names another screen may also begin a size, such as 360m, so it waits this long.
DIGIT_SECONDS = 0.5
_PLACE_OF = {str(number): place for number, place in enumerate(PLACES, 1) if place != "models"}
_FILTER_HINT = "↓ then space marks · esc clears"
_NO_DETAILS = "Press esc to see every model, or ctrl+o to browse this disk."


class PickerPage(Page):
    PLACE = "models"
    ABOUT = """\
Choose a model and press **enter**, or mark several with **space** to run them one after another.

Type to filter. The digits **2** to **5** go to another screen, unless you go straight on with part
of a model's name, such as 360.

Paste or drop a path, a Hub id or a link to use a model that is not listed.
Paste a server's address, or type it and press **enter**, to list its models.

**Size** is that of the weights as stored. **Thinking** is known once a model is downloaded.
**Fits** is an estimate against the memory that is free. ✗ marks a model that cannot be run.
"""
    AUTO_FOCUS = "Grid"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "choose",
            "Continue",
            show=False,
            tooltip="Set up the marked models, or else the one under the cursor",
        ),
        Binding("space", "mark", "Mark", tooltip="Mark or unmark this model for the queue"),
        Binding("delete", "clear_marks", "Unmark all", show=False, tooltip="Clear every mark"),
        Binding("ctrl+g", "quants", "Quants", tooltip="Choose one or more quants of this model"),
        Binding("ctrl+o", "browse", "Browse", tooltip="Browse this disk for a model"),
        Binding("ctrl+f", "search_hub", "Hub", tooltip="Search the Hugging Face Hub"),
        Binding("ctrl+l", "folders", "Folders", tooltip="Add or remove folders to scan"),
        Binding("ctrl+r", "scan", "Scan again", show=False, tooltip="Look for models again"),
        Binding("escape", "clear_filter", "Clear filter", show=False, tooltip="Clear the filter"),
        Binding("backspace", "erase", show=False),
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
        # With priority the focus moves before the next key is routed, so the 3 of a quickly
        # typed "qwen3" reaches the filter and not the app.
        *(
            Binding(letter, f"type({letter!r})", show=False, priority=True, system=True)
            for letter in string.ascii_letters + "/~.'\""
        ),
        *(
            Binding(digit, f"digit({digit!r})", show=False, priority=True, system=True)
            for digit in string.digits
        ),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.catalogue = Catalogue()
        self.scanning = True
        self._filter = Line(
            placeholder="Type to filter, or paste a path, a Hub id, a link or a server's address",
            compact=False,
        )
        self._grid = MarkableGrid(
            empty="Nothing matches.\nPress ctrl+f to search the Hub, or esc to clear the filter.",
            frozen=1,
        )
        self._details = Static()
        self._next = Static(id="next-step")
        self._typed = Typed()
        self._browsed = Path()
        self.held_digit: tuple[str, Timer] | None = None
        self._endings_seen = -1

    def compose_body(self) -> ComposeResult:
        yield self._filter.add_class("pane")
        yield self._grid.add_class("pane")
        with VerticalScroll(id="details", classes="pane", can_focus=False):
            yield self._details
        with Horizontal(id="next"):
            yield self._next
            button = Button("Continue (enter)", "primary", compact=True, action="screen.choose")
            button.can_focus = False
            yield button

    def on_mount(self) -> None:
        self._filter.border_title = "Choose a model"
        remembered = model_choice(self.state.plan)
        if remembered.reference.strip():
            self.catalogue.add(unchecked_entry(remembered, "Last used"))
        self._show()
        self._grid.go_to(remembered)

    def on_screen_resume(self) -> None:
        """Scan again if a run has ended since, because it may have downloaded its model."""
        endings = sum(run.progress.ending is not None for run in self.state.queue.runs)
        if endings != self._endings_seen:
            self._endings_seen = endings
            self.call_after_refresh(self.action_scan)
        else:
            self._load_saved()

    def on_resize(self) -> None:
        self._show()

    def on_key(self, event: events.Key) -> None:
        if event.character and event.character.isalpha() and not self._filter.has_focus:
            event.stop()
            self.action_type(event.character)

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
        """Turn the letter and digit bindings off while the filter has the focus."""
        # A priority key would overtake those that are on their way to the filter.
        return action not in ("type", "digit") or self.focused is not self._filter

    def action_type(self, typed: str) -> None:
        self.set_focus(self._filter)
        self._filter.action_end()
        self._filter.insert_text_at_cursor(typed)

    def action_digit(self, digit: str) -> None:
        if digit in _PLACE_OF:
            self.held_digit = digit, self.set_timer(DIGIT_SECONDS, self._digit_stood_alone)
        else:
            self.action_type(digit)

    def _digit_stood_alone(self) -> None:
        self.app.call_later(self._release_digit, None)  # in turn with the keys

    async def before_key(self, event: events.Key) -> None:
        await self._release_digit(event.character)

    async def _release_digit(self, following: str | None) -> None:
        """Type a held digit if the next character makes it part of a name, or else go there."""
        if not self.held_digit:
            return
        (digit, timer), self.held_digit = self.held_digit, None
        timer.stop()
        if following and self.catalogue.has_name_with(digit + following):
            self.action_type(digit)
        else:
            await self.app.run_action(f"go('{_PLACE_OF[digit]}')")

    def before_leaving(self) -> None:
        """Hand the marked models on, whichever key or click leads away from here."""
        marked = [entry.model for entry in self.catalogue.marked]
        if marked and [m.choice for m in marked] != [m.choice for m in self.state.models]:
            self.state.choose(marked)

    def action_erase(self) -> None:
        if self._filter.value:
            self.action_type("")
            self._filter.action_delete_left()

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
                self.notify(str(error), severity="warning")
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
            self.notify(entry.model.problem, severity="warning")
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
            self.notify(problems[0], severity="warning")
        elif entries and entries[0].plan:
            self.post_message(PresetChosen(entries[0].plan))
        elif entries:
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

    @on(Input.Changed)
    def _apply_filter(self) -> None:
        if self._filter.value != self._typed.text:
            self._typed = Typed(self._filter.value)
            self._filter.border_subtitle = _FILTER_HINT if self._typed.text else None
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

    @work(group="scan", exclusive=True)
    async def _scan(self) -> None:
        self.scanning = True
        self._show()
        await scan_disk(self.catalogue, self._show)
        self.scanning = False
        self._show()

    def _show(self) -> None:
        sections = self.catalogue.sections(self._typed.text)
        rows = table.rows(self._typed.entry, sections, self.catalogue.marked)
        self._grid.show(table.columns(narrow=self.app.size.width < 110), rows)
        title = counted(len(self.catalogue), "model")
        if self._typed.text:
            title = f"{sum(len(entries) for _, entries in sections)} of {title}"
        if self.scanning:
            title += " · scanning…"
        self._grid.border_title = title

    @on(Grid.Highlighted)
    def _describe(self) -> None:
        entry, marked = self.current, self.catalogue.marked
        self._details.update(table.details(entry) if entry else text((_NO_DETAILS, MUTED)))
        self.query_one("#details").border_title = text(entry.model.name) if entry else None
        ready = bool(marked or (entry and not entry.model.problem))
        self.query_one(Button).disabled = not ready
        self._next.update(table.next_step(entry, marked), layout=False)
