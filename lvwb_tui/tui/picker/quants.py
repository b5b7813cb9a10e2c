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
from lvwb_tui.naming import short_name
from lvwb_tui.tui.dialogs import Dialog
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.picker.entries import SAFETENSORS, Entry, checked_entry, described_entry
from lvwb_tui.tui.picker.quant_advice import estimated_size, suggestion
from lvwb_tui.tui.picker.table import MARKED, UNMARKED, MarkableGrid
from lvwb_tui.tui.text import MUTED, WARN, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_COLUMNS = [
    GridColumn("  Quant"),
    GridColumn("Size", right=True),
    GridColumn(""),
    GridColumn("From", shrink_to=12),
]
_ABOUT = (
    "A quant stores the weights in fewer bits, so it is smaller and less exact. "
    "Mark several to compare them."
)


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
        described_entry(replace(entry.model, choice=c, quant=stored), entry.where, entry.target)
        for c in choices
    ]


class ChooseQuants(Dialog[list[Entry]]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "mark", "Mark")]
    HINT = "space mark · enter add · esc close"

    def __init__(self, entry: Entry) -> None:
        super().__init__(f"Quants of {short_name(entry.model.name)}")
        self._entry = entry
        self._offered: list[Entry] = []
        self._marks: list[int] = []
        self._suggested = ""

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
            note.update(text((in_app_words(str(error)), WARN)))
            return
        quants = [entry.runs_as for entry in self._offered]
        self._suggested, reason = suggestion(self._entry.model.params, quants)
        advice = [f"Start with {self._suggested}: {reason}."] if self._suggested else []
        note.update(lines((_ABOUT, MUTED), *advice))
        self._show()
        if self._suggested:
            self.query_one(Grid).go_to(quants.index(self._suggested))

    def _show(self) -> None:
        rows = [self._row(index, entry) for index, entry in enumerate(self._offered)]
        self.query_one(Grid).show(_COLUMNS, rows)

    def _row(self, index: int, entry: Entry) -> GridRow:
        model, marked = entry.model, index in self._marks
        name = f"{MARKED if marked else UNMARKED} {entry.runs_as or NOTHING}"
        origin = PurePosixPath(model.choice.file).name or model.name
        if entry.made_from:
            estimate = estimated_size(model, entry.runs_as)
            # Without the model's shape, the tensors that keep more bits cannot be counted.
            hedge = "about" if model.width or entry.runs_as in UNQUANTISED else "over"
            size = f"{hedge} {byte_size(estimate)}" if estimate else NOTHING
            origin = f"made here from {entry.made_from}"
        else:
            size = byte_size(model.size_bytes)
            if model.downloaded:
                origin += " (on disk)"
        note = Cell("suggested" if entry.runs_as == self._suggested != "" else "", "good")
        if entry.fits is False:
            note = Cell("may not fit", "bad")
        return GridRow(
            index, [Cell(name, "good" if marked else "plain"), size, note, Cell(origin, "muted")]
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
