"""Searches the Hub for a model."""

from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted
from lvwb_tui.hub import search_models
from lvwb_tui.tui.dialogs import Dialog
from lvwb_tui.tui.text import MUTED, Part, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow
from lvwb_tui.tui.widgets.inputs import Line

_COLUMNS = [
    GridColumn("Model", shrink_to=20),
    GridColumn("GGUF"),
    GridColumn("Downloads", right=True),
]
_WITHOUT_SEARCH = "Press esc, then paste a Hub id or link, or press / and type one."


class SearchHub(Dialog[str]):
    """A dialog that searches the Hub, and gives the id of the chosen repo."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "app.focus_next", "Results")]
    HINT = "enter search or choose · tab switch · esc close"

    def __init__(self, query: str) -> None:
        super().__init__("Search the Hub")
        self._first_query = query

    def compose_body(self) -> ComposeResult:
        yield Line(self._first_query, placeholder="Part of a name, such as qwen3 gguf")
        yield Static(text(("Type a name and press enter.", MUTED)), classes="note")
        yield Grid()

    def on_mount(self) -> None:
        self.search()

    @on(Input.Submitted)
    def search(self) -> None:
        if query := self.query_one(Input).value.strip():
            self._search(query)

    @work(exclusive=True)
    async def _search(self, query: str) -> None:
        grid = self.query_one(Grid)
        grid.show(_COLUMNS, [])
        self._say("Searching…")
        try:
            found = await detached(search_models, query)
        except LvwbError as error:
            self._say(lines("Search is not available.", (error.cause, MUTED), "", _WITHOUT_SEARCH))
            return
        if not found:
            self._say(f"No model's name has {query} in it. Try fewer words.")
            return
        self._say((f"{counted(len(found), 'model')}, the most downloaded first.", MUTED))
        rows = []
        for model in found:
            gguf = Cell("yes", "good") if model.has_gguf else Cell("no", "muted")
            rows.append(GridRow(model.repo, [model.repo, gguf, f"{model.downloads:,}"]))
        grid.show(_COLUMNS, rows)
        if self.query_one(Input).value.strip() == query:
            grid.focus()

    def _say(self, note: Part) -> None:
        self.query_one(".note", Static).update(text(note))

    @on(Grid.Chosen)
    def choose(self, event: Grid.Chosen) -> None:
        self.dismiss(str(event.key))
