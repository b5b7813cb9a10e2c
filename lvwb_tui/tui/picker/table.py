"""How the picker's rows look, in the list and in the pane below it."""

from collections.abc import Hashable

from textual import events
from textual.content import Content
from textual.message import Message

from lvwb_tui.formatting import NOTHING, byte_size, parameter_count
from lvwb_tui.tui.picker.entries import SAFETENSORS, Entry
from lvwb_tui.tui.text import BAD, MUTED, WARN, Part, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

MARKED, UNMARKED, BARRED = "●", "○", "✗"
_MARK_WIDTH = 3


class MarkableGrid(Grid):
    """A click on a row's first sign marks it."""

    class MarkClicked(Message):
        pass

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y == 0 or offset.x >= _MARK_WIDTH:
            return
        event.prevent_default()
        index = offset.y - 1 + self.scroll_offset.y
        if index < len(self.rows) and self.rows[index].key is not None:
            self.go_to(self.rows[index].key)
            self.post_message(self.MarkClicked())


def columns(*, narrow: bool) -> list[GridColumn]:
    return [
        GridColumn("  Model".ljust(23 if narrow else 36), shrink_to=16),
        GridColumn("Quant"),
        GridColumn("Param" if narrow else "Parameters", right=True),
        GridColumn("Size", right=True),
        GridColumn("Disk" if narrow else "Downloaded"),
        GridColumn("Think" if narrow else "Thinking"),
        GridColumn("Fits" if narrow else "Fits in memory"),
        GridColumn("Source"),
    ]


def heading(title: str) -> GridRow:
    return GridRow(None, [Cell(title, "accent")], heading=True)


def row(key: Hashable, entry: Entry, *, marked: bool) -> GridRow:
    model = entry.model
    sign = BARRED if model.problem else "▸" if entry.saved else MARKED if marked else UNMARKED
    on_disk = None if entry.is_served else model.downloaded
    cells = [
        Cell(f"{sign} {model.name}", "good" if marked else "plain"),
        Cell(entry.runs_as or NOTHING),
        Cell(parameter_count(model.params)),
        Cell(byte_size(model.size_bytes) if model.size_bytes else NOTHING),
        _yes_or_no(on_disk) if entry.checked else Cell("…", "muted"),
        _yes_or_no(model.thinking),
        Cell("NO", "bad") if entry.fits is False else _yes_or_no(entry.fits)._replace(tone="muted"),
        Cell(model.source, "muted"),
    ]
    return GridRow(key, [Cell(cell.text, "muted") for cell in cells] if model.problem else cells)


def details(entry: Entry) -> Content:
    model = entry.model
    parts: list[Part] = []
    if model.problem:
        parts.append((f"{BARRED} {model.problem}", BAD))
    elif entry.fits is False:
        parts.append(("! It may not fit in the memory that is free now.", WARN))
    if entry.about:
        parts.append(entry.about)
    if not model.problem and (steps := _first_steps(entry)):
        parts.append((steps, MUTED) if entry.about else steps)
    return lines(*parts, text((entry.where, MUTED)))


def _first_steps(entry: Entry) -> str:
    if not entry.checked or entry.is_address:
        return ""
    if entry.is_served:
        return "Runs on its server, with the key in LVWB_API_KEY if there is one."
    size = entry.model.size_bytes
    download = f"Downloads {byte_size(size) if size else 'from the Hub'} when the run starts."
    steps = "On this disk." if entry.model.downloaded else download
    if entry.made_from:
        verb = "converted" if entry.made_from == SAFETENSORS else "quantised"
        steps += f" Runs as {entry.runs_as}, {verb} from {entry.made_from}."
    return steps


def _yes_or_no(value: bool | None) -> Cell:
    return Cell("yes", "good") if value else Cell(NOTHING if value is None else "no", "muted")
