"""A track's confusion matrix, with each class's precision and recall."""

from collections.abc import Sequence
from typing import TypeVar

from textual import on

from lvwb_tui.formatting import counted, one_line, percent
from lvwb_tui.records import TrackResult
from lvwb_tui.store.tables import CONFUSION_CORNER
from lvwb_tui.tui.inspector.items import Scope
from lvwb_tui.tui.text import text
from lvwb_tui.tui.widgets.cell_grid import CellGrid
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

Part = TypeVar("Part")
_FIGURES = ("Precision", "Recall", "F1")
_NONE = Cell(" · ", "muted")
_TITLE_LENGTH = 12
_FEW_CLASSES = 12  # after more columns than these, the figures would be too far to scroll to


class ConfusionGrid(CellGrid):
    def __init__(self) -> None:
        super().__init__(id="confusion", frozen=1)
        self.add_class("pane")
        self.border_title = "Confusion matrix"
        self._counts: dict[str, dict[str, int]] = {}
        self._predicted: Sequence[str] = ()

    @property
    def scope(self) -> Scope | None:
        """The rows of the cell under the cursor."""
        place = self.column - self._frozen
        if not isinstance(gold := self.key, str) or place >= len(self._predicted):
            return None
        return Scope(cell=(gold, self._predicted[place]))

    def show_track(self, track: TrackResult) -> None:
        self._counts = track.confusion
        self._predicted = list(next(iter(track.confusion.values()), ()))
        self._frozen = 1 if len(self._predicted) <= _FEW_CLASSES else 1 + len(_FIGURES)
        columns = self._in_order(
            GridColumn(CONFUSION_CORNER, shrink_to=len(CONFUSION_CORNER)),
            [GridColumn(_short(name), right=True) for name in self._predicted],
            [GridColumn(title, right=True) for title in _FIGURES],
        )
        self.show(columns, [self._row(track, gold) for gold in track.confusion])

    @on(Grid.Highlighted)
    def describe_cell(self) -> None:
        if (scope := self.scope) and scope.cell:
            gold, predicted = scope.cell
            rows = counted(self._counts[gold].get(predicted, 0), "row")
            self.border_subtitle = text(one_line(f"{scope}: {rows} · enter shows them"))
        else:
            self.border_subtitle = None

    def _in_order(self, name: Part, counts: list[Part], figures: list[Part]) -> list[Part]:
        """Put the counts of a few classes first, so that a narrow screen shows them all."""
        return [name, *counts, *figures] if self._frozen == 1 else [name, *figures, *counts]

    def _row(self, track: TrackResult, gold: str) -> GridRow:
        one = track.per_class.get(gold)
        figures = (one.precision, one.recall, one.f1) if one else (None,) * len(_FIGURES)
        cells = []
        for name in self._predicted:
            count = self._counts[gold].get(name, 0)
            cells.append(
                Cell(f" {count:,} ", "good" if name == gold else "bad") if count else _NONE
            )
        shares = [Cell(f" {percent(share)} ") for share in figures]
        return GridRow(gold, self._in_order(Cell(one_line(gold), "strong"), cells, shares))


def _short(name: str) -> str:
    name = one_line(name)
    return name if len(name) <= _TITLE_LENGTH else f"{name[: _TITLE_LENGTH - 5]}…{name[-4:]}"
