"""The items that only one of two runs got right, with both replies side by side."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.analysis.compare.comparison import Comparison, TrackComparison
from lvwb_tui.analysis.compare.text import given, item_name
from lvwb_tui.formatting import one_line
from lvwb_tui.records import Prediction
from lvwb_tui.tui.inspector import item_text
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import MUTED, Part, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_COLUMNS = [
    GridColumn("Right"),
    *(GridColumn(title, shrink_to=12) for title in ("Gold", "A said", "B said", "Item")),
]


class FlipsPage(Page):
    PLACE = "board"
    AUTO_FOCUS = "Grid"
    ABOUT = "Each row is an item that one run got right and the other did not. A is on the left."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "app.pop_screen", "Back", tooltip="Go back to the comparison"),
        Binding("space", "scroll_sides(1)", "Scroll", tooltip="Scroll both replies down; b up"),
        Binding("b", "scroll_sides(-1)", "Scroll up", show=False),
    ]

    def __init__(
        self, state: AppState, comparison: Comparison, track: TrackComparison, config: str
    ) -> None:
        super().__init__(state)
        self._metrics = track.metrics
        self._flips = [
            (side, pair)
            for side, pairs in (("A", track.only_a), ("B", track.only_b))
            for pair in pairs
            if config in ("", pair[0].config)
        ]
        self._grid = Grid(id="flips").add_class("pane")
        self._grid.border_title = text(one_line(f"Flips on {track.track} {config}"))
        self._sides = [VerticalScroll(Static(), classes="pane side") for _ in "AB"]
        for pane, side, name in zip(self._sides, "AB", comparison.names, strict=True):
            pane.border_title = text(f"{side} · {one_line(name)}")

    def compose_body(self) -> ComposeResult:
        yield self._grid
        yield Horizontal(*self._sides, id="sides")

    def on_mount(self) -> None:
        rows = [
            GridRow(
                place,
                [
                    Cell(f"only {side}", "bad" if side == "A" else "good"),
                    *map(one_line, (a.expected, given(a), given(b), item_name(a))),
                ],
            )
            for place, (side, (a, b)) in enumerate(self._flips)
        ]
        self._grid.show(_COLUMNS, rows)

    @on(Grid.Highlighted)
    def on_resize(self) -> None:
        if isinstance(place := self._grid.key, int):
            for pane, line in zip(self._sides, self._flips[place][1], strict=True):
                pane.query_one(Static).update(self._described(line))
                pane.scroll_home(animate=False)

    def action_scroll_sides(self, direction: int) -> None:
        for pane in self._sides:
            pane.scroll_relative(y=direction * max(1, pane.size.height - 2), animate=False)

    def _described(self, line: Prediction) -> Content:
        rows: list[Part] = [item_text.verdict(line, self._metrics)]
        if line.sections:
            rows += ["", item_text.own_sections(line)]
        if line.probabilities:
            rows += ["", item_text.option_bars(line, self.app.size.width // 2 - 5)]
        thinking, reply = item_text.thinking_and_reply(line)
        title, prompt = item_text.prompt_text(line)
        if reply.strip():
            rows += ["", ("Reply", "bold"), reply.strip()]
        if thinking.strip():
            rows += ["", ("Thinking", "bold"), (thinking.strip(), f"italic {MUTED}")]
        return lines(*rows, "", (title, "bold"), prompt)
