"""A pane that draws a chart to fit its size."""

from collections.abc import Callable

from textual.content import Content
from textual.widget import Widget

from lvwb_tui.tui.text import MUTED, text

Drawing = Callable[[int, int], Content]


class Chart(Widget):
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id, classes="pane")
        self._drawing: Drawing | str = ""

    def show(self, title: str, drawing: Drawing | str, legend: str = "") -> None:
        """Show a drawing, or a string that says why there is none."""
        self.border_title, self.border_subtitle = text(title), text(legend)
        self._drawing = drawing
        self.refresh()

    def render(self) -> Content:
        if isinstance(self._drawing, str):
            return text((self._drawing, MUTED))
        return self._drawing(*self.size)
