"""Walks the folders of this disk to a model, or to a folder to scan."""

import contextlib
import os
from pathlib import Path
from typing import ClassVar, NamedTuple

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import byte_size
from lvwb_tui.models.locate import local_gguf
from lvwb_tui.models.selection import is_model_gguf
from lvwb_tui.tui.dialogs import Dialog
from lvwb_tui.tui.picker.entries import short_path
from lvwb_tui.tui.picker.typed import as_dropped
from lvwb_tui.tui.text import MUTED, WARN, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow
from lvwb_tui.tui.widgets.inputs import Line

_COLUMNS = [GridColumn("Name", shrink_to=20), GridColumn("Size", right=True)]


class _Step(NamedTuple):
    path: Path
    chooses: bool  # or else opens


class Browse(Dialog[Path]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("backspace", "parent", "Parent folder")]
    AUTO_FOCUS = "Grid"
    HINT = "enter open or choose · backspace up · tab type a path · esc close"

    def __init__(self, folder: Path, *, for_folder: bool = False) -> None:
        super().__init__("Choose a folder to scan" if for_folder else "Choose a model")
        self._folder, self._for_folder = folder, for_folder

    def compose_body(self) -> ComposeResult:
        yield Line(placeholder="A path")
        yield Static(classes="note")
        yield Grid(empty="Press tab and type a path.")

    def on_mount(self) -> None:
        self._open(str(self._folder))

    @on(Input.Submitted)
    def open_typed(self, event: Input.Submitted) -> None:
        self._open(event.value, typed=True)

    @on(Grid.Chosen)
    def take_step(self, event: Grid.Chosen) -> None:
        if isinstance(step := event.key, _Step):
            if step.chooses:
                self.dismiss(step.path)
            else:
                self._open(str(step.path))

    def action_parent(self) -> None:
        self._open(str(self._folder.parent))

    @work(exclusive=True)
    async def _open(self, name: str, *, typed: bool = False) -> None:
        note, grid = self.query_one(".note", Static), self.query_one(Grid)
        path = self._folder / (await detached(as_dropped, name) if typed else name)
        if typed and not self._for_folder and await detached(os.path.isfile, path):
            self.dismiss(path)
            return
        try:
            folder, rows = await detached(_listing, path, self._for_folder)
        except LvwbError as error:
            note.update(text((str(error), WARN)))
            return
        left, self._folder = self._folder, folder
        line = self.query_one(Input)
        line.value = short_path(folder)
        line.action_end()
        note.update(text(("Folders, GGUF files and safetensors models are shown.", MUTED)))
        grid.show(_COLUMNS, rows)
        grid.go_to(_Step(left, chooses=False) if left.parent == folder else None)
        grid.focus()


def _listing(path: Path, for_folder: bool) -> tuple[Path, list[GridRow]]:
    try:
        folder = Path(os.path.normpath(path.absolute()))
        children = sorted(folder.iterdir(), key=lambda c: (c.name[0] == ".", c.name.casefold()))
    except OSError as error:
        raise LvwbError(
            f"{path} cannot be opened ({error.strerror}).", "Choose another folder."
        ) from error
    rows = []
    if for_folder or any(child.suffix == ".safetensors" for child in children):
        label = "Scan this folder" if for_folder else "Use the safetensors model in this folder"
        rows.append(GridRow(_Step(folder, chooses=True), [Cell(label, "good"), ""]))
    folders = [GridRow(_Step(folder.parent, chooses=False), [Cell(f"..{os.sep}", "accent"), ""])]
    for child in children:
        with contextlib.suppress(OSError):
            if child.is_dir():
                name = Cell(child.name + os.sep, "muted" if child.name[0] == "." else "accent")
                folders.append(GridRow(_Step(child, chooses=False), [name, ""]))
            elif is_model_gguf(child.name):
                key = None if for_folder else _Step(child, chooses=True)
                rows.append(GridRow(key, [child.name, byte_size(local_gguf(child).size_bytes)]))
    if folder == folder.parent:  # the root has no row for its parent
        del folders[0]
    return folder, rows + folders
