"""The top line: the five screens, and what the queue is doing."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.tui.text import MUTED, text

PLACES = {
    "models": "Models",
    "setup": "Set-up",
    "run": "Run",
    "board": "Leaderboard",
    "choose": "Choose",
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
