"""The tokens at which one file's predictions are furthest from the reference's."""

from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.analysis.drift.figures import MovedToken
from lvwb_tui.analysis.drift.summary import DriftSummary
from lvwb_tui.formatting import one_line, percent
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import ACCENT, MUTED, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_COLUMNS = [
    GridColumn("KL", right=True),
    GridColumn("Text before", right=True),
    GridColumn("Next token", shrink_to=10),
    GridColumn("Reference", right=True),
    GridColumn("This file", right=True),
]
_FIXED_WIDTH = 37  # all but the text and the token
_MOST_TOKEN_WIDTH = 18


class MovedPage(Page):
    PLACE = "choose"
    AUTO_FOCUS = "Grid"
    TERMS = ("KL", "drift", "token", "perplexity", "likely range")
    ABOUT = """\
Each row is a place in the text where this file's predictions are furthest from the reference's.
**KL** is that distance, over all the tokens that could come next.

**Next token** is what does come next in the text. **Reference** and **This file** are the
probabilities that each gave it. The pane below also names the token that each found likeliest.
Tokens are in quotes, so that their spaces show.

These are the worst places, and not typical ones. Go by the figures at the top, whose ranges in
brackets are likely ranges.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("back", "Back", "Go back to the table of files", action="app.pop_screen"),
    ]

    def __init__(self, state: AppState, summary: DriftSummary, row: int) -> None:
        super().__init__(state)
        file = summary.files[row]
        assert file.drift
        self._moved = file.drift.moved
        figures = list(zip(summary.titles, summary.rows()[row], strict=True))[1:]
        size, kl, kl_99, same, ratio = (text((f"{t} ", MUTED), cell) for t, cell in figures)
        self._figures = lines(text(size, " · ", kl, " · ", same), text(kl_99, " · ", ratio))
        self._grid = Grid(id="moved").add_class("pane")
        self._grid.border_title = text(one_line(f"The tokens that moved most in {file.name}"))
        self._about = Static()
        self._pane = VerticalScroll(self._about, id="moved-token", classes="pane")

    def compose_body(self) -> ComposeResult:
        yield Static(self._figures, id="moved-figures")
        yield self._grid
        yield self._pane

    def on_resize(self) -> None:
        widest = max(10, *(cell_len(repr(token.token)) for token in self._moved))
        room = max(12, self.size.width - _FIXED_WIDTH - min(widest, _MOST_TOKEN_WIDTH))
        rows = [GridRow(place, _cells(token, room)) for place, token in enumerate(self._moved)]
        self._grid.show(_COLUMNS, rows)

    @on(Grid.Highlighted)
    def _describe(self) -> None:
        if isinstance(place := self._grid.key, int):
            token = self._moved[place]
            self._pane.border_title = text(one_line(token.document))
            self._about.update(_described(token))


def _cells(token: MovedToken, room: int) -> list[Cell | str]:
    end = set_cell_size(one_line(token.before)[::-1], room - 1).rstrip()[::-1]
    return [
        f"{token.kl:.2g}",
        Cell(f"…{end}", "muted"),
        Cell(repr(token.token), "accent"),
        percent(token.reference_probability),
        percent(token.probability),
    ]


def _described(token: MovedToken) -> Content:
    def view(who: str, probability: float, choice: str) -> Content:
        likeliest = "it" if choice == token.token else repr(choice)
        given = f"{who} gives {token.token!r} a probability of {percent(probability)}"
        return text(f"{given}, and finds {likeliest} likeliest.")

    before, following = (part.replace("\n", "↵") for part in (token.before, token.token))
    return lines(
        text((f"…{before}", MUTED), (following, f"bold underline {ACCENT}")),
        view("The reference", token.reference_probability, token.reference_choice),
        view("This file", token.probability, token.choice),
    )
