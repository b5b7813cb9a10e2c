"""Draws the picker's rows, and the line with the next step."""

from collections.abc import Hashable, Sequence

from textual import events
from textual.content import Content
from textual.message import Message

from lvwb_tui.formatting import NOTHING, byte_size
from lvwb_tui.naming import short_name
from lvwb_tui.tui.picker.catalogue import Catalogue
from lvwb_tui.tui.picker.details import BARRED, scores
from lvwb_tui.tui.picker.entries import Entry, model_title
from lvwb_tui.tui.text import MUTED, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

MARKED, UNMARKED = "●", "○"
SEES = " · sees"
TYPED = ("typed",)  # the key of the row for a reference in the filter
_MARK_WIDTH = 3
_WIDE, _WIDTH_OF_ORIGIN = 110, 30
_WIDTH_WITHOUT_SCORES, _WIDTH_OF_A_SCORE = 60, 19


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


_COLUMNS = [
    GridColumn("  Model".ljust(24), shrink_to=20),
    GridColumn("Quant"),
    GridColumn("Size", right=True),
    GridColumn("Weights"),
    GridColumn("Your last run", shrink_to=15),
]


def columns(width: int) -> list[GridColumn]:
    return [*_COLUMNS, GridColumn("From", shrink_to=10)] if width >= _WIDE else _COLUMNS


def rows(catalogue: Catalogue, typed: Entry | None, words: str, width: int) -> list[GridRow]:
    """Return the row for a typed reference, then each section's matches under its heading."""
    marked = {entry.key for entry in catalogue.marked}
    names = row_names([*catalogue.entries(), *([typed] if typed else [])])
    wide = width >= _WIDE
    most = max(1, (width - _WIDTH_WITHOUT_SCORES - wide * _WIDTH_OF_ORIGIN) // _WIDTH_OF_A_SCORE)

    def row(key: Hashable, entry: Entry) -> GridRow:
        history = catalogue.histories.get(entry.key)
        last = scores(history.runs[0].result, most) if history and history.runs else ""
        name = entry.model.name if entry.saved else names[entry.model.name]
        cells = _cells(entry, name, last, marked=entry.key in marked)
        return GridRow(key, [*cells, Cell(origin(entry), "muted")] if wide else cells)

    shown = [_heading("Use this"), row(TYPED, typed)] if typed else []
    for title, entries in catalogue.sections(words):
        shown += [_heading(title), *(row(entry.key, entry) for entry in entries)]
    return shown


def row_names(entries: Sequence[Entry]) -> dict[str, str]:
    """Shorten the models' names, unless a base model and its chat model would then look alike."""
    short = {e.model.name: short_name(e.model.name.replace("/", " ")) for e in entries}
    kinds: dict[str, set[str]] = {}
    for name, shown in short.items():
        kinds.setdefault(shown, set()).add(name.casefold().removesuffix("-gguf"))
    return {name: shown if len(kinds[shown]) == 1 else name for name, shown in short.items()}


def _heading(title: str) -> GridRow:
    return GridRow(None, [Cell(title, "accent")], heading=True)


def _cells(entry: Entry, name: str, last_run: str, *, marked: bool) -> list[Cell]:
    model = entry.model
    sign = BARRED if model.problem else "▸" if entry.saved else MARKED if marked else UNMARKED
    # A colour is spent only on a model that has run, since there are few to go round.
    colour = model_title(model) if last_run and not (marked or entry.saved) else ""
    cells = [
        Cell(f"{sign} {name}{SEES * model.sees}", "good" if marked else "plain", colour),
        Cell(entry.runs_as or NOTHING),
        Cell(_size(entry)),
        _readiness(entry),
        Cell(last_run) if last_run else Cell(NOTHING, "muted"),
    ]
    return [Cell(cell.text, "muted") for cell in cells] if model.problem else cells


def origin(entry: Entry) -> str:
    """Say whose weights these are, which tells two files of one model and quant apart."""
    repo = entry.target.repo if entry.target else ""
    owner = repo.partition("/")[0] or entry.model.source
    converted = entry.made_from and entry.model.downloaded
    return f"{owner}, converted here" if converted else owner


def _size(entry: Entry) -> str:
    model = entry.model
    if not (entry.made_from and model.choice.quant):
        return byte_size(model.size_bytes) if model.size_bytes else NOTHING
    from lvwb_tui.tui.picker.quant_advice import estimated_size  # kept out of the first paint

    size = estimated_size(model, entry.runs_as)
    return f"~{byte_size(size)}" if size else NOTHING


def _readiness(entry: Entry) -> Cell:
    if entry.model.problem:
        return Cell("cannot run")
    if not entry.checked:
        return Cell("…", "muted")
    if entry.is_served:
        return Cell("on a server", "good")
    if entry.fits is False:
        return Cell("may not fit", "bad")
    return Cell("on disk", "good") if entry.model.downloaded else Cell("to download", "muted")


def next_step(entry: Entry | None, marked: Sequence[Entry], *, as_rival: bool) -> Content:
    """Say what enter will do with the marked models, or else the one under the cursor."""
    if marked:
        names = ", ".join(model_title(e.model) for e in marked)
        return text((f"{len(marked)} marked", "bold"), (f": {names}", MUTED))
    if entry and entry.is_address:
        return text(("Next: list the models of ", MUTED), (entry.model.name, "bold"))
    if entry and not entry.model.problem:
        step = "start" if as_rival else "set up"
        return text((f"Next: {step} a run of ", MUTED), (model_title(entry.model), "bold"))
    return text(("Choose another model." if entry else "", MUTED))
