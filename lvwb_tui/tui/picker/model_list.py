"""Keeps the list of models on the first screen filled and filtered."""

from textual import on, work
from textual.widgets import Input

from lvwb_tui.background import detached
from lvwb_tui.formatting import counted
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.run.plans import model_choice
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.picker import table
from lvwb_tui.tui.picker.catalogue import Catalogue, by_key, scan_disk
from lvwb_tui.tui.picker.entries import Entry, checked_entry, saved_entries
from lvwb_tui.tui.picker.table import TYPED, MarkableGrid
from lvwb_tui.tui.picker.typed import Typed
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.widgets.inputs import Line

_ROWS_AROUND_THE_PANES = {"-short": 5, "-tall": 7}
_LEAST_PREVIEW = {"-short": 6, "-tall": 14}


class ModelListPage(Page):
    """The list and its filter. `PickerPage` adds the keys that act on them."""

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
        self._typed = Typed()

    @property
    def current(self) -> Entry | None:
        """The row under the cursor."""
        key = self._grid.key
        return self._typed.entry if key == TYPED else self.catalogue.get(key)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show)  # by then the screen has its classes for the size

    def action_clear_filter(self) -> None:
        key = self._grid.key
        self._filter.clear()
        self._apply_filter()
        self._grid.go_to(model_choice(self.state.plan) if key in (None, TYPED) else key)
        self.set_focus(self._grid)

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
        self._grid.show(table.columns(width), rows)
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
        presets = {key: e for key, e in catalogue.presets.items() if e.model.downloaded}
        found = (catalogue.ran | catalogue.found | presets | catalogue.served).values()
        self.state.found_models = [entry.model for entry in found if not entry.model.problem]
