"""A grid whose cursor is on one cell, and not on a whole row."""

from collections.abc import Sequence

from rich.style import Style
from textual import events
from textual.strip import Strip

from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow


class CellGrid(Grid):
    """The cursor's cell is drawn in brackets, so the cells must leave room for those."""

    def __init__(self, *, id: str, frozen: int) -> None:
        super().__init__(id=id, frozen=frozen)
        self.column = frozen

    def show(self, columns: Sequence[GridColumn], rows: Sequence[GridRow]) -> None:
        super().show(columns, rows)
        self.action_sideways(0)

    def action_sideways(self, direction: int) -> None:
        self.column = max(self._frozen, min(self.column + direction, len(self.columns) - 1))
        start = self._edge(self.column) - self._edge(self._frozen)
        end = self._edge(self.column + 1) - self.scrollable_content_region.width
        self.scroll_to(x=min(start, max(self.scroll_offset.x, end)), animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Highlighted(self))

    def on_click(self, event: events.Click) -> None:
        """Move to the column. Textual then calls the base class, which moves to the row."""
        if offset := event.get_content_offset(self):
            x = offset.x + self.scroll_offset.x
            if offset.x >= self._edge(self._frozen):
                clicked = sum(x >= self._edge(column + 1) for column in range(len(self.columns)))
                self.action_sideways(clicked - self.column)

    def _line(self, cells: Sequence[Cell | str], mark: str, base: Style, *, toned: bool) -> Strip:
        cells = list(cells)
        if mark.strip():
            cell = cells[self.column]
            text = cell.text if isinstance(cell, Cell) else cell
            cells[self.column] = Cell(f"[{text.strip()}]", "accent")
        return super()._line(cells, mark, base, toned=toned)
