"""What every full screen has: the top line, the footer, its help and its palette commands."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Static

from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import MUTED, text
from lvwb_tui.tui.widgets.footer import KeyFooter

PLACES = {
    "models": "Models",
    "setup": "Set-up",
    "run": "Run",
    "board": "Leaderboard",
    "choose": "Find best",
}


class NavLink(Static):
    ALLOW_SELECT = False

    def __init__(self, place: str, *, here: bool) -> None:
        number = list(PLACES).index(place) + 1
        super().__init__(text((f"{number} ", MUTED), PLACES[place]), classes="here" if here else "")
        self._place = place

    async def on_click(self) -> None:
        await self.app.run_action(f"go('{self._place}')")


class Nav(Horizontal):
    def __init__(self, here: str) -> None:
        super().__init__()
        self._here = here
        self._status = Static(id="nav-status")

    def compose(self) -> ComposeResult:
        yield Static("lvwb", id="nav-name")
        for place in PLACES:
            yield NavLink(place, here=place == self._here)
        yield self._status

    def show_status(self, status: Content) -> None:
        if status != self._status.content:
            self._status.update(status, layout=False)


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
    TERMS: ClassVar[tuple[str, ...]] = ()  # the glossary's words that the help defines

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.state = state

    def compose(self) -> ComposeResult:
        yield Nav(self.PLACE)
        yield from self.compose_body()
        yield KeyFooter(compact=True)

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def before_leaving(self) -> None:
        """Put what the other screens need into the shared state."""

    def hurry(self) -> None:
        """Tick early, so that a key's effect shows at once."""
        self.tick()
        for delay in (0.01, 0.15, 0.3):
            self.set_timer(delay, partial(self.app.run_action, "tick"))

    def tick(self) -> None:
        """Update the page. It runs twice a second while in view, so keep it cheap."""
