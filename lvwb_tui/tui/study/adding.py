"""A dialog that adds models from the presets, this disk, a path, a pattern or a server."""

import re
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from lvwb_tui.analysis.candidates import expand_patterns
from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, byte_size, counted
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.tui.dialogs import Dialog
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.picker.catalogue import Catalogue, scan_disk
from lvwb_tui.tui.picker.entries import Entry, checked_entry
from lvwb_tui.tui.picker.typed import served_entries, typed_entry
from lvwb_tui.tui.study.words import in_study_words
from lvwb_tui.tui.text import MUTED, WARN, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow
from lvwb_tui.tui.widgets.inputs import Line

_COLUMNS = [
    GridColumn("  Model".ljust(36), shrink_to=16),
    GridColumn("Quant"),
    GridColumn("Size", right=True),
    GridColumn("On disk"),
]


def named_entries(typed: str) -> list[Entry]:
    """Return a row for each model that a pattern, path, Hub id or address names."""
    entry = typed_entry(typed)
    if re.search(r"[*?\[]", typed) and not (entry and entry.is_served):
        return [checked_entry(ModelChoice(reference=path)) for path in expand_patterns([typed])]
    return [entry] if entry else []


class AddModels(Dialog[list[Entry]]):
    AUTO_FOCUS = "Line"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
        bind("mark", "Mark"),
        bind("filter", "Filter"),
    ]
    HINT = "↓ then space marks · enter add · esc close"

    def __init__(self) -> None:
        super().__init__("Add models")
        self._catalogue = Catalogue()
        self._line = Line(placeholder="Filter, or type a path, out/checkpoint-* or an address")
        self._grid, self._note = Grid(empty="Nothing matches."), Static()
        self._named: list[Entry] = []  # by the typed text
        self._looked_up = ""
        self._rows: dict[object, Entry] = {}
        self._marked: dict[object, Entry] = {}

    def compose_body(self) -> ComposeResult:
        yield self._line
        yield self._grid
        yield self._note

    def on_mount(self) -> None:
        self._show()
        self._scan()

    def action_move(self, steps: int) -> None:
        if self._grid.has_focus:
            self._grid.action_move(steps)
        self.set_focus(self._grid)

    def action_filter(self) -> None:
        self.set_focus(self._line)

    def action_mark(self) -> None:
        entry = self._rows.get(self._grid.key)
        if entry and not (entry.model.problem or entry.is_address):
            if not self._marked.pop(entry.key, None):
                self._marked[entry.key] = entry
            self._show()

    @work(group="scan")
    async def _scan(self) -> None:
        await scan_disk(self._catalogue, self._show)
        self._show()

    @on(Input.Changed)
    @work(group="typed", exclusive=True)
    async def _typed(self) -> None:
        await self._look_up()

    async def _look_up(self) -> None:
        typed, problem = self._line.value.strip(), ""
        if typed == self._looked_up:
            return
        try:
            named = await detached(named_entries, typed)
        except LvwbError as error:
            named, problem = [], in_study_words(error)
        if typed == self._line.value.strip() != self._looked_up:
            self._named, self._looked_up = named, typed
            self._grid.empty = problem.partition(". ")[0] or "Nothing matches."
            self._show()
            self._grid.action_jump(0)

    @on(Grid.Chosen)
    @on(Input.Submitted)
    @work(group="accept", exclusive=True)
    async def _accept(self) -> None:
        await self._look_up()
        entry = self._rows.get(self._grid.key)
        if entry and entry.is_address:
            await self._ask_server(entry)
            return
        chosen = [
            e if e.checked else await detached(checked_entry, e.model.choice, e.model.source)
            for e in self._chosen
        ]
        if usable := [each for each in chosen if not each.model.problem]:
            self.dismiss(usable)
        elif chosen:
            self._note.update(text((chosen[0].model.problem, WARN)))

    async def _ask_server(self, address: Entry) -> None:
        self._note.update("Asking the server for its models…")
        try:
            self._named = await detached(served_entries, address.model.choice)
        except LvwbError as error:
            self._note.update(text((in_study_words(error), WARN)))
            return
        self._show()
        self.set_focus(self._grid)

    @property
    def _chosen(self) -> list[Entry]:
        """The marked rows, or else all that a pattern matches, or else the highlighted one."""
        entry = self._rows.get(self._grid.key)
        if self._marked:
            return list(self._marked.values())
        if len(self._named) > 1 and not self._named[0].is_served:
            return [each for each in self._named if not each.model.problem] or self._named
        return [entry] if entry else []

    def _show(self) -> None:
        rows, self._rows = [], {}
        for title, entries in [("Typed", self._named), *self._catalogue.sections(self._looked_up)]:
            if new := [entry for entry in entries if entry.key not in self._rows]:
                self._rows.update((entry.key, entry) for entry in new)
                rows += [GridRow(None, [Cell(title, "accent")], heading=True), *map(self._row, new)]
        self._grid.show(_COLUMNS, rows)

    def _row(self, entry: Entry) -> GridRow:
        model, marked = entry.model, entry.key in self._marked
        sign = "✗" if model.problem else "●" if marked else "○"
        name = Cell(
            f"{sign} {model.name}", "muted" if model.problem else "good" if marked else "plain"
        )
        size = byte_size(model.size_bytes) if model.size_bytes else NOTHING
        here = NOTHING if entry.is_served else "yes" if model.downloaded else "no"
        return GridRow(entry.key, [name, entry.runs_as or NOTHING, size, Cell(here, "muted")])

    @on(Grid.Highlighted)
    def _describe(self) -> None:
        entry, count = self._rows.get(self._grid.key), len(self._chosen)
        if entry and entry.model.problem:
            self._note.update(text((entry.model.problem, WARN)))
        elif count > 1:
            self._note.update(f"Enter adds {counted(count, 'model')}.")
        else:
            self._note.update(text((entry.about or entry.where if entry else "", MUTED)))
