"""Draws the picker's rows, the details of one of them, and the line with the next step."""

from collections.abc import Hashable, Sequence

from textual import events
from textual.content import Content
from textual.message import Message

from lvwb_tui.formatting import NOTHING, byte_size, parameter_count
from lvwb_tui.tui.picker.entries import SAFETENSORS, Entry
from lvwb_tui.tui.text import BAD, MUTED, WARN, Part, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

MARKED, UNMARKED, BARRED = "●", "○", "✗"
TYPED = ("typed",)  # the key of the row for a reference in the filter
_MARK_WIDTH = 3


class MarkableGrid(Grid):
    """A grid whose rows can be marked by a click on their first sign."""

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


def rows(
    typed: Entry | None, sections: Sequence[tuple[str, list[Entry]]], marked: Sequence[Entry]
) -> list[GridRow]:
    """Return the row for a typed reference, then each section under its heading."""
    keys = {entry.key for entry in marked}
    shown = []
    if typed:
        shown += [_heading("Use this"), _row(TYPED, typed, marked=typed.key in keys)]
    for title, entries in sections:
        shown.append(_heading(title))
        shown += [_row(entry.key, entry, marked=entry.key in keys) for entry in entries]
    return shown


def _heading(title: str) -> GridRow:
    return GridRow(None, [Cell(title, "accent")], heading=True)


def _row(key: Hashable, entry: Entry, *, marked: bool) -> GridRow:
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


def next_step(entry: Entry | None, marked: Sequence[Entry]) -> Content:
    """Say what enter will do with the marked models, or else the one under the cursor."""
    if marked:
        names = ", ".join(f"{e.model.name} {e.runs_as}".strip() for e in marked)
        return text((f"{len(marked)} marked", "bold"), (f": {names}", MUTED))
    if entry and entry.is_address:
        return text(("Next: list the models of ", MUTED), (entry.model.name, "bold"))
    if entry and not entry.model.problem:
        return text(("Next: set up a run of ", MUTED), (entry.model.name, "bold"))
    return text(("Choose another model." if entry else "", MUTED))


def _first_steps(entry: Entry) -> str:
    """Say what happens before this model runs, such as a download or a conversion."""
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
