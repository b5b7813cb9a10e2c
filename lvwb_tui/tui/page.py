"""What every full screen has: the top line, the footer, its help and its palette commands."""

from collections.abc import Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Footer

from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.widgets.nav import Nav


def explained_bindings(node: DOMNode) -> Iterator[Binding]:
    """Yield the enabled bindings with a tooltip that the node's own class declares."""
    for binding in type(node).BINDINGS:
        if isinstance(binding, Binding) and binding.tooltip:
            action, _, _ = binding.action.partition("(")
            if node.check_action(action, ()):
                yield binding


class Page(Screen[None]):
    """A full screen, whose bindings with a tooltip become palette commands and rows in the help.

    It has the class `-narrow` below 100 columns and `-short` below 32 rows.
    """

    PLACE: ClassVar[str]  # which link of the top line is lit
    ABOUT: ClassVar[str]  # Markdown for the help

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.state = state

    def compose(self) -> ComposeResult:
        yield Nav(self.PLACE)
        yield from self.compose_body()
        yield Footer(compact=True)

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def tick(self) -> None:
        """Update the page. It runs twice a second while in view, so keep it cheap."""
