"""A track's confusion matrix, with each class's precision and recall."""

from collections.abc import Sequence

from textual import on

from lvwb_tui.formatting import counted, one_line, percent
from lvwb_tui.records import TrackResult
from lvwb_tui.store.tables import CONFUSION_CORNER
from lvwb_tui.tui.inspector.items import Scope
from lvwb_tui.tui.text import text
from lvwb_tui.tui.widgets.cell_grid import CellGrid
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_FIGURES = ("Precision", "Recall", "F1")
_TITLE_LENGTH = 12


class ConfusionGrid(CellGrid):
    def __init__(self) -> None:
        super().__init__(id="confusion", frozen=1 + len(_FIGURES))
        self.add_class("pane")
        self.border_title = "Confusion matrix"
        self._counts: dict[str, dict[str, int]] = {}
        self._predicted: Sequence[str] = ()

    @property
    def scope(self) -> Scope | None:
        """The rows of the cell under the cursor."""
        if not isinstance(gold := self.key, str):
            return None
        return Scope(cell=(gold, self._predicted[self.column - self._frozen]))

    def show_track(self, track: TrackResult) -> None:
        self._counts = track.confusion
        self._predicted = list(next(iter(track.confusion.values()), ()))
        columns = [
            GridColumn(CONFUSION_CORNER, shrink_to=len(CONFUSION_CORNER)),
            *(GridColumn(title, right=True) for title in _FIGURES),
            *(GridColumn(_short(name), right=True) for name in self._predicted),
        ]
        self.show(columns, [self._row(track, gold) for gold in track.confusion])

    @on(Grid.Highlighted)
    def describe_cell(self) -> None:
        if (scope := self.scope) and scope.cell:
            gold, predicted = scope.cell
            rows = counted(self._counts[gold].get(predicted, 0), "row")
            self.border_subtitle = text(one_line(f"{scope}: {rows} · enter shows them"))

    def _row(self, track: TrackResult, gold: str) -> GridRow:
        one = track.per_class.get(gold)
        figures = (one.precision, one.recall, one.f1) if one else (None,) * len(_FIGURES)
        cells = [Cell(one_line(gold), "strong"), *(Cell(percent(share)) for share in figures)]
        for name in self._predicted:
            count = self._counts[gold].get(name, 0)
            cells.append(
                Cell(f" {count:,} ", ("good" if name == gold else "bad") if count else "muted")
            )
        return GridRow(gold, cells)


def _short(name: str) -> str:
    name = one_line(name)
    return name if len(name) <= _TITLE_LENGTH else f"{name[: _TITLE_LENGTH - 5]}…{name[-4:]}"
