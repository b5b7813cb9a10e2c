"""A one-line input that filters the grid on its screen."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input

from lvwb_tui.tui.widgets.grid import Grid


class GridFilter(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down", "leave", "To the rows"),
        Binding("escape", "drop", "Clear"),
    ]

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, compact=True)
        self.cursor_blink = False

    def action_leave(self) -> None:
        self.screen.query_one(Grid).focus()

    def action_drop(self) -> None:
        self.clear()
        self.action_leave()
