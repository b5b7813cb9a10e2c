"""Builds the compare screens' tables: the gaps by track and set, and the flipped answers."""

from collections.abc import Sequence

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.paired import Gap, Pair
from lvwb_tui.analysis.compare.text import gap_cells, gap_titles, given
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.analysis.questions import question_line
from lvwb_tui.charts import Axis
from lvwb_tui.formatting import one_line, shortened
from lvwb_tui.tui.widgets.grid import Cell, GridColumn, GridRow, Tone

Table = tuple[list[GridColumn], list[GridRow]]
_WIDE = 110  # columns, from which the count and the likely range are shown
_BAR_WIDTHS = 11, 41
_QUESTION_LENGTH, _ANSWER_LENGTH = 200, 16


def gap_table(found: Comparison, width: int, *, with_sets: bool) -> Table:
    """Tabulate the gaps. A row's key is its track, and its set if it has one."""
    names = one_line(found.names[0]), one_line(found.names[1])
    parts = [
        (track, config, gap)
        for track in found.tracks
        for config, gap in {
            "": track.overall,
            **(track.sets if with_sets and len(track.sets) > 1 else {}),
        }.items()
    ]
    count, _, _, gap_title, likely, better = gap_titles(found)
    columns = [
        GridColumn("Track", shrink_to=11),
        GridColumn(count, right=True),
        *(GridColumn(name, right=True, shrink_to=10) for name in names),
        GridColumn(gap_title, right=True),
        GridColumn(likely, right=True),
        GridColumn(better, shrink_to=11),
    ]
    cells = [_cells(track, config, gap, names) for track, config, gap in parts]
    shown = range(len(columns)) if width >= _WIDE else (0, 2, 3, 4, 6)
    used = sum(max(len(columns[i].title), *(len(row[i].text) for row in cells)) + 2 for i in shown)
    bar_width = (min(width - used - 7, _BAR_WIDTHS[1]) - 1) | 1  # odd, so that zero is a cell
    rows = []
    for (track, config, gap), row in zip(parts, cells, strict=True):
        alike = [other.interval for t, _, other in parts if t.metric.format == track.metric.format]
        row = [row[i] for i in shown]
        if bar_width >= _BAR_WIDTHS[0]:
            bar = Axis.around_zero(alike, bar_width).gap_bar(gap.difference, gap.interval)
            row.append(row[-1]._replace(text=bar))
        rows.append(GridRow((track.track, config), row))
    bar_column = [GridColumn("")] if bar_width >= _BAR_WIDTHS[0] else []
    return [*(columns[i] for i in shown), *bar_column], rows


def flip_table(flips: Sequence[tuple[int, Pair]], names: Sequence[str]) -> Table:
    """Tabulate answers that only one run got right. A row's key is its place."""
    columns = [
        GridColumn("Question", shrink_to=20, prose=True),
        *(GridColumn(one_line(name), shrink_to=14) for name in names),
    ]

    def answer(said: str, *, right: bool) -> Cell:
        sign = "✓" if right else "✗"
        return Cell(f"{sign} {shortened(said, _ANSWER_LENGTH)}", "good" if right else "bad")

    rows = [
        GridRow(
            place,
            [
                shortened(question_line(pair[0]), _QUESTION_LENGTH),
                *(answer(given(line), right=side == winner) for side, line in enumerate(pair)),
            ],
        )
        for place, (winner, pair) in enumerate(flips)
    ]
    return columns, rows


def _cells(track: TrackComparison, config: str, gap: Gap, names: tuple[str, str]) -> list[Cell]:
    *figures, better = gap_cells(gap, track.metric, names)
    tone: Tone = "muted" if config else "plain"
    title = Cell(f"  {one_line(config)}", "muted") if config else Cell(track.title, "strong")
    if gap.verdict in ("better", "worse"):
        last = Cell(better, model=better)
    else:
        last = Cell(better, "good" if gap.verdict == "equivalent" else "muted")
    return [title, *(Cell(figure, tone) for figure in figures), last]
