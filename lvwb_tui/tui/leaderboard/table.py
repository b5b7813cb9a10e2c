"""One board as the columns and rows of a grid, sorted and filtered."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from lvwb_tui.charts import Axis, overlap
from lvwb_tui.formatting import one_line
from lvwb_tui.metrics import Column, Interval, Metric
from lvwb_tui.records import Score
from lvwb_tui.store.leaderboard import Ranking, Row
from lvwb_tui.store.tables import LIKELY_RANGE, metrics_in_view, plain_title
from lvwb_tui.tui.results.boards import board_names, entry_key, has_warning, matches
from lvwb_tui.tui.widgets.grid import GAP, Cell, GridColumn, GridRow, Tone

ORIGIN_MARKS = {"local": "", "published": "published", "unverified": "unverified"}
SPECIALISTS = "Specialists, trained for these tasks and ranked apart"


@dataclass(frozen=True)
class Heading:
    key: str
    name: str
    right: bool = True
    descending: bool = True  # at the first click


@dataclass(frozen=True)
class Order:
    key: str = "score"
    descending: bool = True


@dataclass
class Line:
    row: Row | None  # None for a baseline
    interval: Interval | None  # None for a run with no score
    values: dict[str, float | str | None]
    cells: list[Cell | str]
    bars: tuple[Cell, Cell]  # apart from the row under the cursor, and level with it


class BoardTable:
    def __init__(self, ranking: Ranking, width: int, marked: Sequence[Hashable] = ()) -> None:
        self.ranking, self.width = ranking, width
        self._marks = dict(zip(marked, ("[A] ", "[B] "), strict=False))
        self.headings, self._further = _headings(ranking), _further_columns(ranking)
        self._bar_column = [heading.key for heading in self.headings].index("bar")
        scores = [row.entry.track for row in ranking.rows] + list(ranking.baselines.values())
        metric, room = ranking.metric, 12 if width < 100 else 18 if width < 150 else 30
        intervals = [score.interval(metric) for score in scores if score.value(metric) is not None]
        self._axis = Axis.around(intervals, room, metric)
        self._lines = {
            entry_key(row.entry): self._line(one_line(name), row.entry.track, row)
            for row, name in zip(ranking.rows, board_names(ranking), strict=True)
        }
        self._baselines = [self._line(name, s, None) for name, s in ranking.baselines.items()]

    def row(self, key: Hashable | None) -> Row | None:
        return self._lines[key].row if key in self._lines else None

    def columns(self, order: Order) -> list[GridColumn]:
        columns = []
        for heading in self.headings:
            title = {"rank": "#", "bar": "", "interval": LIKELY_RANGE}.get(
                heading.key, heading.name
            )
            if heading.key == order.key:
                title += "▼" if order.descending else "▲"
            shrink_to = self._name_width() if heading.key == "model" else 0
            axis = self._axis.title if heading.key == "bar" else ""
            columns.append(GridColumn(title, heading.right, shrink_to, subtitle=axis))
        return columns

    def rows(self, order: Order, query: str) -> list[GridRow]:
        """Return the rows. Baselines stand among the general models, to show who is below them."""
        words = query.casefold().split()
        groups: dict[bool, list[Line]] = {False: [], True: []}
        for line in self._lines.values():
            if line.row and (
                not words or matches(line.row.entry, str(line.values["model"]), words)
            ):
                groups[line.row.entry.specialist].append(line)
        if not any(groups.values()):
            return []
        rows = _sorted_rows(groups[False] + self._baselines, order)
        if groups[True]:
            rows.append(GridRow(None, [""], heading=True))
            rows.append(GridRow(None, [Cell(SPECIALISTS, "accent")], heading=True))
            rows += _sorted_rows(groups[True], order)
        return rows

    def compare_with(self, key: Hashable | None) -> int:
        """Redraw the bars in place, and count the other runs that are level with this one."""
        chosen = self._lines.get(key)
        interval = chosen.interval if chosen else None
        level = 0
        for line in (*self._lines.values(), *self._baselines):
            near = bool(interval and line.interval and overlap(interval, line.interval))
            line.cells[self._bar_column] = line.bars[near]
            level += near and line.row is not None and line is not chosen
        return level

    def _name_width(self) -> int:
        """Return the room that is left when the score and its bar are in view."""
        ranks = len(str(len(self._lines))) + 1
        origins = max(len(str(line.values["origin"] or "")) for line in self._lines.values())
        others = ranks + (max(origins, 4) + GAP if origins else 0) + 10 + 12 + self._axis.width
        return max(12, min(self.width - others - 4 * GAP - 4, 32 if self.width < 150 else 48))

    def _line(self, name: str, score: Score, row: Row | None) -> Line:
        metric = self.ranking.metric
        value, interval = score.value(metric), score.interval(metric)
        origin = row.entry.origin if row else "local"
        tone: Tone = "plain" if row else "muted"
        own = row is not None and origin != "published"
        values: dict[str, float | str | None] = {
            "rank": row.rank if row else None,
            "model": name.casefold(),
            "origin": ORIGIN_MARKS[origin],
            "score": value,
            "interval": None if value is None else interval[0],
            "bar": None if value is None else interval[1],
        }
        bars = (
            Cell(self._axis.bar(value, interval, heavy=False), "muted"),
            Cell(self._axis.bar(value, interval), "accent"),
        )
        shown, shown_interval = score.shown(metric)
        mark = self._marks.get(entry_key(row.entry), "") if row else ""
        signs = mark + ("! " if row and has_warning(row.entry) else "")
        cells = {
            "rank": Cell(row.place + ("" if row.level_with_best else " ") if row else "", tone),
            "model": Cell(signs + name, tone, name if own else "", bold=own),
            "origin": Cell(ORIGIN_MARKS[origin], "warn" if origin == "unverified" else "muted"),
            "score": Cell(shown, "strong" if row else tone),
            "interval": Cell(shown_interval, "muted"),
            "bar": bars[0],
        }
        for column in self._further:
            figure = score.lookup(column, column if isinstance(column, Metric) else metric)
            values[_key(column)], cells[_key(column)] = figure, Cell(column.show(figure), tone)
        drawn: list[Cell | str] = [cells[heading.key] for heading in self.headings]
        return Line(row, None if value is None else interval, values, drawn, bars)


def _headings(ranking: Ranking) -> list[Heading]:
    headings = [Heading("rank", "Rank", descending=False), Heading("model", "Model", False, False)]
    if any(row.entry.origin != "local" for row in ranking.rows):
        headings.append(Heading("origin", "From", False, False))
    best_first = not ranking.metric.lower_is_better
    headings += [
        Heading("score", plain_title(ranking.metric), descending=best_first),
        Heading("interval", "Lower end of the likely range", descending=best_first),
        Heading("bar", "Upper end of the likely range", False, best_first),
    ]
    return headings + [
        Heading(_key(c), plain_title(c), c.format != "text", c.format in ("share", "count"))
        for c in _further_columns(ranking)
    ]


def _further_columns(ranking: Ranking) -> list[Column]:
    metrics = metrics_in_view(ranking.columns.metrics, ranking.rows[0].entry.result)
    return [*metrics[1:], *ranking.columns.figures]


def _key(column: Column) -> str:
    return f"stored:{column.key}"


def _sorted_rows(lines: list[Line], order: Order) -> list[GridRow]:
    """Sort the rows. Those without the figure come last in both directions."""
    valued = [(value, line) for line in lines if (value := line.values[order.key]) is not None]
    valued.sort(key=lambda pair: (isinstance(pair[0], str), pair[0]), reverse=order.descending)
    blank = [line for line in lines if line.values[order.key] is None]
    return [
        GridRow(entry_key(line.row.entry) if line.row else None, line.cells)
        for line in [line for _, line in valued] + blank
    ]
