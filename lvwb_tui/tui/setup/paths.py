"""Asks for a path, and completes it as a shell does."""

import os
from collections.abc import Callable
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.tui.dialogs import Dialog
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.text import BAD, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow
from lvwb_tui.tui.widgets.inputs import Line

_MOST_COMPLETIONS = 500


def completions(typed: str) -> list[str]:
    """Return the paths that begin with this text. Those of folders end in a separator."""
    if typed == "~":
        return [f"~{os.sep}"]
    start = os.path.split(typed)[1]
    folder = typed.removesuffix(start)
    try:
        with os.scandir(os.path.expanduser(folder) or os.curdir) as children:  # noqa: PTH111
            names = [
                child.name + os.sep * os.path.isdir(child)  # noqa: PTH112 (Path's can raise)
                for child in children
                if child.name.startswith(start) and (start or not child.name.startswith("."))
            ]
    except (OSError, ValueError):
        return []
    return [folder + name for name in sorted(names, key=str.casefold)]


class AskPath(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "complete", "Complete"),
        Binding("down", "app.focus_next", "To the list"),
    ]
    HINT = "tab complete · ↓ list · enter accept · esc close"

    def __init__(self, title: str, body: str, accept: Callable[[str], object], value: str) -> None:
        """Create a prompt that stays open, showing the error, if `accept` raises `LvwbError`."""
        super().__init__(title)
        self._body, self._accept = body, accept
        self._line = Line(value, placeholder="Type or paste a path")
        self._grid = Grid(empty="No file or folder begins with that.")

    def compose_body(self) -> ComposeResult:
        yield Static(text(self._body))
        yield self._line
        yield Static(id="problem")
        yield self._grid

    def on_mount(self) -> None:
        self._line.action_end()
        self._list()

    @on(Input.Changed)
    def _edited(self) -> None:
        self._list()

    @work(group="list", exclusive=True)
    async def _list(self) -> None:
        found = await detached(completions, self._line.value)
        rows = []
        for path in found[:_MOST_COMPLETIONS]:
            is_folder = path.endswith(os.sep)
            name = os.path.split(path.rstrip(os.sep))[1] + os.sep * is_folder
            rows.append(GridRow(path, [Cell(name, "accent" if is_folder else "plain")]))
        title = "On this disk" if len(rows) == len(found) else f"The first {len(rows)} on this disk"
        self._grid.show([GridColumn(title, shrink_to=20)], rows)

    def action_complete(self) -> None:
        if self._grid.has_focus:
            self._write(str(self._grid.key or self._line.value))
        else:
            self._complete()

    @work(group="complete", exclusive=True)
    async def _complete(self) -> None:
        typed = self._line.value
        if (found := await detached(completions, typed)) and typed == self._line.value:
            self._write(os.path.commonprefix(found))  # noqa: RUF071 (a name's start is wanted)

    @on(Grid.Chosen)
    def _take(self, event: Grid.Chosen) -> None:
        self._write(str(event.key))
        if not self._line.value.endswith(os.sep):
            self._submit()

    def _write(self, path: str) -> None:
        self._line.value = path
        self._line.action_end()
        self.set_focus(self._line)

    @on(Input.Submitted)
    def _submit(self) -> None:
        try:
            self._accept(self._line.value.strip())
        except LvwbError as error:
            self.query_one("#problem", Static).update(text((in_app_words(str(error)), BAD)))
        else:
            self.dismiss(self._line.value.strip())
