"""The first screen: choose one model, or mark several."""

import string
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Input, Static

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.run.plans import model_choice
from lvwb_tui.store.preferences import load_preferences
from lvwb_tui.tui.detached import detached
from lvwb_tui.tui.messages import ModelsChosen, PresetChosen
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.picker import servers, table
from lvwb_tui.tui.picker.catalogue import Catalogue, by_key
from lvwb_tui.tui.picker.entries import (
    SERVER,
    Entry,
    Key,
    checked_entry,
    discovered_entries,
    saved_entries,
    unchecked_entry,
)
from lvwb_tui.tui.picker.line import Line
from lvwb_tui.tui.picker.table import MarkableGrid
from lvwb_tui.tui.picker.typed import typed_entry
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import MUTED, text
from lvwb_tui.tui.widgets.grid import Grid

if TYPE_CHECKING:
    from lvwb_tui.tui.app import LvwbApp

_TYPED = ("typed",)  # the key of the row for a reference in the filter
_FILTER_HINT = "↓ then space marks · esc clears"
_NO_DETAILS = "Press esc to see every model, or ctrl+o to browse this disk."
_REDRAW_SECONDS = 0.25  # while scanning


class PickerPage(Page):
    PLACE = "models"
    ABOUT = """\
Choose a model and press **enter**, or mark several with **space** to run them one after another.

Type to filter. Paste or drop a path, a Hub id or a link to use a model that is not listed.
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
        self._filtered_by = ""
        self._typed: Entry | None = None
        self._browsed = Path()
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
        """A run that has ended since the last scan may have downloaded its model."""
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
        """Text pasted into other text may be only part of an address."""
        if event.text.strip() == (typed := self._filter.value).strip():
            self._apply_filter()
            await self._settle_typed(typed)
            if self._typed and self._typed.is_address and typed == self._filtered_by:
                self._ask_server(self._typed)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Once the filter has the focus, a priority key would overtake those on their way to it."""
        return action != "type" or self.focused is not self._filter

    def action_type(self, typed: str) -> None:
        self.set_focus(self._filter)
        self._filter.action_end()
        self._filter.insert_text_at_cursor(typed)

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
        self._grid.go_to(model_choice(self.state.plan) if key in (None, _TYPED) else key)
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
        is_local = self._typed is not None and self._typed.model.source in ("Folder", SERVER)
        self.app.push_screen(SearchHub("" if is_local else self._filter.value), chosen)

    def action_folders(self) -> None:
        from lvwb_tui.tui.picker.folders import Folders

        def changed(folders: tuple[str, ...]) -> None:
            cast("LvwbApp", self.app).keep(folders=folders)
            self._scan()

        self.app.push_screen(Folders(load_preferences().folders, changed))

    @property
    def current(self) -> Entry | None:
        key = self._grid.key
        return self._typed if key == _TYPED else self.catalogue.get(key)

    def _plain_model(self, treated: str) -> Entry | None:
        """The row under the cursor, unless it is one that the user is told cannot be used."""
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
        await self._settle_typed(self._filter.value)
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
        self._typed = asking = servers.while_asking(address)
        self._show()
        try:
            entries = await detached(servers.served_entries, address.model.choice)
        except LvwbError as error:
            if self._typed is asking:
                self._typed = servers.after_failure(address, error)
        else:
            self.catalogue.replace_served(entries)
            if self._typed is asking:
                self._point_at(entries[0])
        self._show()

    def _point_at(self, entry: Entry) -> None:
        self.action_clear_filter()
        self._show()
        self._grid.go_to(entry.key)

    @on(Input.Changed)
    def _apply_filter(self) -> None:
        if self._filter.value != self._filtered_by:
            self._filtered_by, self._typed = self._filter.value, None
            self._filter.border_subtitle = _FILTER_HINT if self._filtered_by else None
            self._show()
            self._grid.action_jump(0)
            self.run_worker(self._settle_typed(self._filtered_by), group="typed", exclusive=True)

    async def _settle_typed(self, typed: str) -> None:
        entry = await detached(typed_entry, typed) if typed and not self._typed else None
        if entry and not self._typed and typed == self._filtered_by:
            self._typed = entry
            self._show()
            if not entry.model.problem:
                self._grid.go_to(_TYPED)

    @work(group="saved", exclusive=True)
    async def _load_saved(self) -> None:
        self.catalogue.saved = by_key(await detached(saved_entries))
        self._show()

    @work(group="scan", exclusive=True)
    async def _scan(self) -> None:
        catalogue, self.scanning = self.catalogue, True
        self._show()
        for group in (catalogue.added, catalogue.presets):
            for key, old in list(group.items()):
                new = await detached(checked_entry, old.model.choice, old.model.source)
                # Only the Hub knows the size of a file that is not downloaded.
                if not old.checked or old.model.downloaded or new.model.downloaded:
                    group[key] = new
        self._show()
        found: dict[Key, Entry] = {}
        entries = discovered_entries((await detached(load_preferences)).folders)
        while batch := by_key(await detached(_for_a_moment, entries)):
            found |= batch
            catalogue.found |= batch
            self._show()
        catalogue.replace_found(found)
        self.scanning = False
        self._show()

    def _show(self) -> None:
        marked = {entry.key for entry in self.catalogue.marked}
        sections = self.catalogue.sections(self._filtered_by)
        rows = []
        if typed := self._typed:
            rows += [
                table.heading("Use this"),
                table.row(_TYPED, typed, marked=typed.key in marked),
            ]
        for title, entries in sections:
            rows.append(table.heading(title))
            rows += [table.row(e.key, e, marked=e.key in marked) for e in entries]
        self._grid.show(table.columns(narrow=self.app.size.width < 110), rows)
        count = counted(len(self.catalogue), "model")
        if self._filtered_by:
            count = f"{sum(len(entries) for _, entries in sections)} of {count}"
        self._grid.border_title = count + " · scanning…" * self.scanning

    @on(Grid.Highlighted)
    def _describe(self) -> None:
        entry, marked = self.current, self.catalogue.marked
        self._details.update(table.details(entry) if entry else text((_NO_DETAILS, MUTED)))
        self.query_one("#details").border_title = text(entry.model.name) if entry else None
        ready = bool(marked or (entry and not entry.model.problem))
        self.query_one(Button).disabled = not ready
        if marked:
            names = ", ".join(f"{e.model.name} {e.runs_as}".strip() for e in marked)
            step = text((f"{len(marked)} marked", "bold"), (f": {names}", MUTED))
        elif entry and entry.is_address:
            step = text(("Next: list the models of ", MUTED), (entry.model.name, "bold"))
        elif entry and ready:
            step = text(("Next: set up a run of ", MUTED), (entry.model.name, "bold"))
        else:
            step = text(("Choose another model." if entry else "", MUTED))
        self._next.update(step, layout=False)


def _for_a_moment(entries: Iterator[Entry]) -> list[Entry]:
    batch, deadline = [], time.monotonic() + _REDRAW_SECONDS
    for entry in entries:
        batch.append(entry)
        if time.monotonic() > deadline:
            break
    return batch
