"""Help for the screen in view: what it shows, and every key that works on it."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Markdown, Static

from lvwb_tui.tui.dialogs import Dialog
from lvwb_tui.tui.page import Page, explained_bindings
from lvwb_tui.tui.text import text


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,f1", "dismiss(None)", "Close")]
    HINT = "↑↓ scroll · esc close"

    def __init__(self, page: Page) -> None:
        super().__init__("Help")
        self._page = page

    def compose_body(self) -> ComposeResult:
        with VerticalScroll():
            yield Markdown(self._page.ABOUT)
            for title, node in (("On this screen", self._page), ("Everywhere", self.app)):
                yield Static(title, classes="help-heading")
                for binding in explained_bindings(node):
                    keys = [binding.with_key(key) for key in binding.key.split(",")]
                    label = " ".join(map(self.app.get_key_display, keys))
                    with Horizontal(classes="help-key"):
                        yield Static(text(label), classes="key")
                        yield Static(text(binding.tooltip))
