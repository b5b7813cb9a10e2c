"""Help for the screen in view (what it shows, its terms and its keys), and the glossary."""

from collections.abc import Mapping
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Input, Markdown, Static

from lvwb_tui.glossary import TERMS, defined
from lvwb_tui.tui.dialogs import Dialog
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page, explained_bindings
from lvwb_tui.tui.text import ACCENT, MUTED, text


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,f1", "dismiss(None)", "Close"),
        bind("filter", "Glossary", action="glossary"),
    ]
    HINT = "/ look up a word · ↑↓ scroll · q close"

    def __init__(self, page: Page) -> None:
        super().__init__("Help")
        self._page = page

    def compose_body(self) -> ComposeResult:
        with VerticalScroll():
            yield Markdown(self._page.ABOUT)
            if self._page.TERMS:
                yield Static("Words on this screen", classes="help-heading")
                yield Static(_definitions(defined(self._page.TERMS)))
            for title, node in (("Keys on this screen", self._page), ("Everywhere", self.app)):
                yield Static(title, classes="help-heading")
                for binding in explained_bindings(node):
                    keys = [binding.with_key(key) for key in binding.key.split(",")]
                    label = " ".join(map(self.app.get_key_display, keys))
                    with Horizontal(classes="help-key"):
                        yield Static(text(label), classes="key")
                        yield Static(text(binding.tooltip))

    def action_glossary(self) -> None:
        self.app.push_screen(Glossary())


class Glossary(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,pagedown", "turn(1)", priority=True),
        Binding("up,pageup", "turn(-1)", priority=True),
    ]
    HINT = "↑↓ scroll · esc close"

    def __init__(self, typed: str = "") -> None:
        super().__init__("Glossary")
        self._typed = typed

    def compose_body(self) -> ComposeResult:
        yield Input(self._typed, placeholder="Type a word to look it up", compact=True)
        with VerticalScroll(can_focus=False):
            yield Static(_looked_up(self._typed), id="definitions")

    @on(Input.Changed)
    def look_up(self, event: Input.Changed) -> None:
        self.query_one("#definitions", Static).update(_looked_up(event.value))
        self.query_one(VerticalScroll).scroll_home()

    def action_turn(self, direction: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=4 * direction)


def _looked_up(typed: str) -> Content:
    """Return the terms that hold the typed text, and then those whose definitions do."""
    wanted = typed.strip().casefold()
    found = {term: meaning for term, meaning in TERMS.items() if wanted in term.casefold()}
    found |= {term: said for term, said in TERMS.items() if f" {wanted}" in f" {said.casefold()}"}
    return _definitions(found) or text(("The glossary has no such word.", MUTED))


def _definitions(terms: Mapping[str, str]) -> Content:
    return Content("\n\n").join(
        text((f"{term}  ", f"bold {ACCENT}"), meaning.replace("`", ""))
        for term, meaning in terms.items()
    )
