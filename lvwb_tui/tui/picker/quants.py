"""Lists the quants that a model comes in or can be made into, and lets the user mark some."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, byte_size
from lvwb_tui.hub import TIMEOUT_SECONDS, list_repo
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.convert.quants import FILE_TYPES
from lvwb_tui.models.describe import fits_in_memory
from lvwb_tui.models.locate import hub_repo
from lvwb_tui.models.reference import Target, resolve
from lvwb_tui.models.selection import UNQUANTISED, Safetensors, gguf_options, select
from lvwb_tui.tui.dialogs import Dialog
from lvwb_tui.tui.picker.entries import SAFETENSORS, Entry, checked_entry, described_entry
from lvwb_tui.tui.picker.table import MARKED, UNMARKED, MarkableGrid
from lvwb_tui.tui.text import WARN, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_COLUMNS = [GridColumn("  Quant"), GridColumn("From", shrink_to=20), GridColumn("Size", right=True)]


def quant_entries(entry: Entry) -> list[Entry]:
    """Return a row for each quant that a model's repo has, or that can be made from it."""
    stored = entry.made_from or entry.model.quant
    if entry.is_served or stored in ("transformers", "adapter"):
        way = "on a server" if entry.is_served else "through transformers"
        raise LvwbError(f"{entry.model.name} runs {way}, so it has no quants.", "Run it as it is.")
    target = resolve(entry.model.choice)
    if stored == SAFETENSORS or (target.path and stored in UNQUANTISED):
        return _made_here(entry, stored)
    if target.path:
        raise LvwbError(
            f"{entry.model.name} is already quantised, so no other quant can be made from it.",
            "Choose its F16 file, its safetensors or its Hub repo.",
        )
    try:
        sizes = list_repo(hub_repo(target), seconds=TIMEOUT_SECONDS).sizes
    except LvwbError:
        if stored in UNQUANTISED and entry.model.downloaded:
            return _made_here(entry, stored)
        raise
    if not (files := _published(entry, target, sizes)):
        return _made_here(_with_safetensors_size(entry, target, sizes), SAFETENSORS)
    if stored not in UNQUANTISED:
        return files
    published = {file.runs_as for file in files}
    return files + [made for made in _made_here(entry, stored) if made.runs_as not in published]


def _published(entry: Entry, target: Target, sizes: dict[str, int]) -> list[Entry]:
    """Return a row for each GGUF model among a repo's files."""
    entries = []
    folder = f"{target.subfolder}/" if target.subfolder else ""
    for option in gguf_options(sizes):
        if option.file.startswith(folder):
            choice = ModelChoice(reference=target.repo, revision=target.revision, file=option.file)
            found = checked_entry(choice)
            model = replace(
                found.model,
                quant=option.quant or found.model.quant,
                size_bytes=option.size_bytes,
                params=found.model.params or entry.model.params,
            )
            entries.append(replace(found, model=model, fits=fits_in_memory(option.size_bytes)))
    return entries


def _with_safetensors_size(entry: Entry, target: Target, sizes: dict[str, int]) -> Entry:
    """Fill in the size of a repo's safetensors. Raise if it has no weights at all."""
    picked = select(sizes, target)
    size = sum(sizes[path] for path in picked.weights) if isinstance(picked, Safetensors) else 0
    return replace(entry, model=replace(entry.model, size_bytes=size))


def _made_here(entry: Entry, stored: str) -> list[Entry]:
    choices = [replace(entry.model.choice, quant=quant) for quant in FILE_TYPES]
    return [
        described_entry(replace(entry.model, choice=c, quant=stored), entry.where) for c in choices
    ]


class ChooseQuants(Dialog[list[Entry]]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "mark", "Mark")]
    HINT = "space mark · enter add · esc close"

    def __init__(self, entry: Entry) -> None:
        super().__init__(f"Quants of {entry.model.name}")
        self._entry = entry
        self._offered: list[Entry] = []
        self._marks: list[int] = []

    def compose_body(self) -> ComposeResult:
        yield Static("Looking for quants…", classes="note")
        yield MarkableGrid()
        with Horizontal(classes="buttons"):
            yield Button("Add", "primary", compact=True, action="screen.accept")
            yield Button("Close", compact=True, action="screen.dismiss(None)")

    def on_mount(self) -> None:
        self._load()

    @work
    async def _load(self) -> None:
        note = self.query_one(".note", Static)
        try:
            self._offered = await detached(quant_entries, self._entry)
        except LvwbError as error:
            note.update(text((str(error), WARN)))
            return
        note.update("Each quant that you mark becomes a run of its own.")
        self._show()

    def _show(self) -> None:
        rows = [self._row(index, entry) for index, entry in enumerate(self._offered)]
        if all(entry.made_from for entry in self._offered):  # no size is known yet
            self.query_one(Grid).show(_COLUMNS[:2], [replace(r, cells=r.cells[:2]) for r in rows])
        else:
            self.query_one(Grid).show(_COLUMNS, rows)

    def _row(self, index: int, entry: Entry) -> GridRow:
        model, marked = entry.model, index in self._marks
        name = f"{MARKED if marked else UNMARKED} {entry.runs_as or NOTHING}"
        origin = PurePosixPath(model.choice.file).name or model.name
        if entry.made_from:
            size, origin = NOTHING, f"made here from {entry.made_from}"
        else:
            size = byte_size(model.size_bytes)
            if model.downloaded:
                origin += " (on disk)"
        return GridRow(
            index, [Cell(name, "good" if marked else "plain"), Cell(origin, "muted"), size]
        )

    @on(MarkableGrid.MarkClicked)
    def action_mark(self) -> None:
        if isinstance(index := self.query_one(Grid).key, int):
            marks = self._marks
            self._marks = [i for i in marks if i != index] if index in marks else [*marks, index]
            self._show()

    @on(Grid.Chosen)
    def action_accept(self) -> None:
        if isinstance(index := self.query_one(Grid).key, int):
            self.dismiss([self._offered[i] for i in self._marks or [index]])
