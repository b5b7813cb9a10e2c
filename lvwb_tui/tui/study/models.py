"""The table of a study's models, with the other models on this disk below them."""

from collections.abc import Sequence

from lvwb_tui.formatting import NOTHING, byte_size, counted
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.tui.picker.entries import model_title
from lvwb_tui.tui.picker.quant_advice import running_size
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

ADD = "add"  # the key of the row that opens the dialog
_COLUMNS = [
    GridColumn("  Model", shrink_to=12),
    GridColumn("Size", right=True),
]


class ModelTable(Grid):
    """A chosen model's key is its place, and another model's key is its choice."""

    def __init__(self) -> None:
        super().__init__(id="study-models")
        self.add_class("pane")

    def fill(self, chosen: Sequence[FoundModel], found: Sequence[FoundModel]) -> None:
        taken = {model.choice for model in chosen}
        others = [model for model in found if not (model.choice in taken or model.problem)]
        rows = [GridRow(place, _cells(model, chosen=True)) for place, model in enumerate(chosen)]
        rows.append(GridRow(ADD, [Cell("+ Add models", "accent"), ""]))
        if others:
            rows.append(GridRow(None, [Cell("Also here. Space adds one.", "muted")], heading=True))
            rows += [GridRow(model.choice, _cells(model, chosen=False)) for model in others]
        self.border_title = counted(len(chosen), "model") if chosen else "Models"
        first = bool(chosen) and not any(isinstance(row.key, int) for row in self.rows)
        self.show(_COLUMNS, rows)
        if first:
            self.go_to(0)


def _cells(model: FoundModel, *, chosen: bool) -> list[Cell | str]:
    name, size = model_title(model), running_size(model)
    about = "" if size == model.size_bytes else "~"
    cell = Cell(f"● {name}", model=name) if chosen else Cell(f"○ {name}", "muted")
    return [cell, Cell(f"{about}{byte_size(size)}" if size else NOTHING, "muted")]
