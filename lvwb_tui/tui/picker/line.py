"""A one-line input for names and paths."""

from textual.widgets import Input

from lvwb_tui.formatting import literal


class Line(Input):
    """It neither blinks nor passes control characters on to the terminal."""

    def __init__(self, value: str = "", *, placeholder: str, compact: bool = True) -> None:
        super().__init__(value, placeholder, select_on_focus=False, compact=compact)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return literal(value).replace("\n", " ").replace("\t", " ")
