"""Adds and removes the folders that are scanned for models."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Input, Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.tui.dialogs import Dialog
from lvwb_tui.tui.picker.browse import Browse
from lvwb_tui.tui.picker.entries import short_path
from lvwb_tui.tui.picker.typed import as_dropped
from lvwb_tui.tui.text import MUTED, WARN, text
from lvwb_tui.tui.widgets.grid import Grid, GridColumn, GridRow
from lvwb_tui.tui.widgets.inputs import Line

_ALWAYS = "The Hub cache, LM Studio, llama.cpp and Ollama are always scanned."


class Folders(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+o", "browse", "Browse"),
        Binding("delete,backspace", "remove", "Remove"),
        Binding("down", "app.focus_next", "Folders"),
    ]
    HINT = "enter add · ^o browse · ↓ then delete remove · esc close"

    def __init__(self, folders: Sequence[str], changed: Callable[[tuple[str, ...]], None]) -> None:
        super().__init__("Folders to scan")
        self._folders, self._changed = tuple(folders), changed

    def compose_body(self) -> ComposeResult:
        yield Line(placeholder="Type or paste a folder, then press enter")
        yield Static(classes="note")
        yield Grid(empty="You have added no folder. Type one above, or press ctrl+o.")
        with Horizontal(classes="buttons"):
            yield Button("Browse", "primary", compact=True, action="screen.browse")
            yield Button("Remove", compact=True, action="screen.remove")
            yield Button("Close", compact=True, action="screen.dismiss(None)")

    def on_mount(self) -> None:
        self._show()

    @on(Input.Submitted)
    def add_typed(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self._add(event.value)

    def action_browse(self) -> None:
        def chosen(path: Path | None) -> None:
            if path:
                self._add(str(path))

        self.app.push_screen(Browse(Path(), for_folder=True), chosen)

    def action_remove(self) -> None:
        if (key := self.query_one(Grid).key) is not None:
            self._keep([folder for folder in self._folders if folder != key])

    @work
    async def _add(self, typed: str) -> None:
        try:
            folder = await detached(_existing_folder, typed)
        except LvwbError as error:
            self.query_one(".note", Static).update(text((str(error), WARN)))
            return
        self.query_one(Input).clear()
        self._keep([*self._folders, folder])

    def _keep(self, folders: Sequence[str]) -> None:
        self._folders = tuple(dict.fromkeys(folders))
        self._changed(self._folders)
        self._show()

    def _show(self) -> None:
        self.query_one(".note", Static).update(text((_ALWAYS, MUTED)))
        rows = [GridRow(folder, [short_path(folder)]) for folder in self._folders]
        self.query_one(Grid).show([GridColumn("Also scanned", shrink_to=20)], rows)


def _existing_folder(typed: str) -> str:
    path = Path(as_dropped(typed))
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir() can raise)
        raise LvwbError(f"There is no folder at {path}.", "Correct it, or press ctrl+o to browse.")
    folder = os.path.normpath(path.absolute())
    if any("\ud800" <= letter <= "\udfff" for letter in folder):
        raise LvwbError(f"The name of {folder} is not valid Unicode.", "Rename it.")
    return folder
