"""One-line inputs: for names and paths, and for filtering a grid."""

from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Input

from lvwb_tui.formatting import literal
from lvwb_tui.tui.widgets.grid import Grid


class Line(Input):
    """An input that neither blinks nor passes control characters on to the terminal."""

    class Pasted(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, value: str = "", *, placeholder: str, compact: bool = True) -> None:
        super().__init__(value, placeholder, select_on_focus=False, compact=compact)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        self.post_message(self.Pasted(event.text))

    def validate_value(self, value: str) -> str:
        return literal(value).replace("\n", " ").replace("\t", " ")


class GridFilter(Line):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down", "leave", "To the rows"),
        Binding("escape", "drop", "Clear"),
    ]

    def action_leave(self) -> None:
        self.screen.query_one(Grid).focus()

    def action_drop(self) -> None:
        self.clear()
        self.action_leave()
