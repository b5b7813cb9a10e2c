"""A one-line input for names and paths."""

from textual import events
from textual.message import Message
from textual.widgets import Input

from lvwb_tui.formatting import literal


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
