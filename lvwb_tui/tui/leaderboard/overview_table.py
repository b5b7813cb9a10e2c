"""An overview as the columns and rows of a grid."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

from rich.cells import cell_len

from lvwb_tui.analysis.overview import ModelRow, Overview, TrackColumn
from lvwb_tui.analysis.picks import LEADS, Picks
from lvwb_tui.charts import overlap
from lvwb_tui.formatting import NOTHING
from lvwb_tui.tui.leaderboard.table import SPECIALISTS
from lvwb_tui.tui.results.boards import entry_key, has_warning, matches
from lvwb_tui.tui.widgets.grid import GAP, Cell, GridColumn, GridRow, Tone

_WIDEST_BAR, _NARROWEST_BAR = 36, 5
_SIZE_WIDTH = 6


def overview_grid(
    picks: Picks, width: int, query: str = "", marked: Sequence[Hashable] = ()
) -> tuple[list[GridColumn], list[GridRow]]:
    """Build the grid. The line for guessing stands above the models that do not pass it."""
    overview, words = picks.overview, query.casefold().split()
    letters = dict(zip(marked, ("[A] ", "[B] "), strict=False))
    notes = {row: _note(picks, row) for row in overview.rows}
    names = max(cell_len(row.name) for row in overview.rows) + 2
    titles = sum(max(7, cell_len(column.title)) + GAP for column in overview.columns)
    spare = width - 6 - names - _SIZE_WIDTH - len(overview.speed_title) - 2 * GAP
    longest = max(len(note.text) for note in notes.values())
    beside = longest <= spare - titles  # or else each note gets a line under its row
    spare -= longest * beside
    room = min(_WIDEST_BAR, (spare - titles) // len(overview.columns))
    room = room if room >= _NARROWEST_BAR else 0
    cells = _cells(overview, room)
    shown = [
        row
        for row in overview.rows
        if any(matches(entry, row.name, words) for entry in row.entries.values())
    ]
    first_specialist = next((row for row in shown if row.newest.specialist), None)
    groups = []
    for row in shown:
        warning = "! " if any(map(has_warning, row.entries.values())) else ""
        label = letters.get(entry_key(row.newest), "") + warning + row.name
        name = Cell(label, model="" if overview.published else row.name)
        note = notes[row]
        group = [GridRow(row.key, [name, *cells[row], note if beside else ""])]
        if note.text and not beside:
            group.append(GridRow(None, [note._replace(text=f"  └ {note.text}")], heading=True))
        if row is first_specialist:
            group.insert(0, GridRow(None, [Cell(SPECIALISTS, "accent")], heading=True))
        groups.append(group)
    if shown and any(column.guess is not None for column in overview.columns):
        groups.insert(overview.above_guessing(shown), [_guessing(overview, room)])
    columns = [
        GridColumn("Model", shrink_to=18),
        *(GridColumn(c.title, right=not (room and c.metric.is_share)) for c in overview.columns),
        GridColumn("Size", right=True),
        GridColumn(overview.speed_title, right=True),
        GridColumn(""),
    ]
    return columns, [row for group in groups for row in group]


def score_tone(row: ModelRow, column: TrackColumn, top: ModelRow | None) -> Tone:
    """Colour a score by where its likely range lies against guessing and the column's best."""
    if (value := row.value(column)) is None or top is None:
        return "muted"
    metric = column.metric
    interval, best = (r.entries[column.track].track.interval(metric) for r in (row, top))
    if column.guess is not None:
        if metric.sign * (value - column.guess) <= 0:
            return "bad"
        if interval[0] <= column.guess <= interval[1]:
            return "warn"
    return "good" if overlap(interval, best) else "plain"


@lru_cache(maxsize=2)
def _cells(overview: Overview, room: int) -> dict[ModelRow, list[Cell | str]]:
    """Return each row's scores and costs, which the verdict, the filter and marks leave alone."""
    tops = [(column, _top(overview, column)) for column in overview.columns]
    return {
        row: [*(_score(row, column, top, room) for column, top in tops), *overview.costs(row)]
        for row in overview.rows
    }


def _top(overview: Overview, column: TrackColumn) -> ModelRow | None:
    scored = [row for row in overview.rows if row.value(column) is not None]
    general = [row for row in scored if not row.newest.specialist]
    return column.top(general or scored) if scored else None


def _score(row: ModelRow, column: TrackColumn, top: ModelRow | None, room: int) -> Cell:
    shown = _drawn(row.value(column), column, room)
    return Cell(shown, score_tone(row, column, top), bold=row is top)


def _drawn(value: float | None, column: TrackColumn, room: int, fill: str = "━") -> str:
    shown = NOTHING if value is None else column.metric.show(value)
    if not (room and column.metric.is_share):
        return shown
    bar = fill * round(min(value or 0, 1) * room)
    return f"{shown:>6} {bar:<{room}}"


def _guessing(overview: Overview, room: int) -> GridRow:
    levels = [_drawn(column.guess, column, room, "┄") for column in overview.columns]
    return GridRow(None, [Cell(cell, "muted") for cell in ("┄ guessing ┄", *levels, "", "", "")])


def _note(picks: Picks, row: ModelRow) -> Cell:
    marks = picks.marks(row)
    tone: Tone = "muted" if not marks else "warn" if LEADS in marks else "accent"
    origin = ["unverified"] * (row.newest.origin == "unverified")
    return Cell(", ".join([*marks, *origin]), tone, bold=bool(marks))
