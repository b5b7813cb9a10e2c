"""A table of literal text that draws only the lines in view, so thousands of rows open at once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import ClassVar, Literal, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from lvwb_tui.formatting import literal
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.text import model_style

Tone = Literal["plain", "muted", "strong", "accent", "good", "bad", "warn"]
_STYLES = ("plain", "muted", "strong", "accent", "good", "bad", "warn", "header", "cursor")
GAP = 2
LEAST_CONTRAST = 4.5  # what WCAG asks of ordinary text


class Cell(NamedTuple):
    text: str
    tone: Tone = "plain"
    model: str = ""  # a short name, whose colour the cell takes
    bold: bool = False


@dataclass(frozen=True)
class GridColumn:
    title: str
    right: bool = False
    shrink_to: int = 0  # gives up width, down to this, before the grid scrolls sideways
    prose: bool = False  # a text that is too long loses its end, and not its middle
    subtitle: str = ""  # on a second line of the header, such as the axis of a bar


@dataclass(frozen=True)
class GridRow:
    key: Hashable | None  # None: the cursor skips it
    cells: Sequence[Cell | str]
    heading: bool = False  # its one cell runs across all columns


def shrunk(columns: Sequence[GridColumn], natural: Sequence[int], excess: int) -> list[int]:
    """Take `excess` from the columns, left first. Neighbours with one limit share the loss."""
    widths = list(natural)
    for least, group in groupby(range(len(columns)), lambda index: columns[index].shrink_to):
        places = list(group)
        while (
            least and excess > 0 and widths[widest := max(places, key=widths.__getitem__)] > least
        ):
            widths[widest] -= 1
            excess -= 1
    return widths


class _RowMessage(Message):
    def __init__(self, grid: "Grid") -> None:
        super().__init__()
        self.grid = grid
        self.key = grid.key

    @property
    def control(self) -> "Grid":
        return self.grid


class Grid(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"grid--{name}" for name in _STYLES}
    DEFAULT_CSS = """
    Grid {
        scrollbar-size: 1 1;
        & > .grid--plain { color: $foreground; }
        & > .grid--muted { color: $foreground 70%; }
        & > .grid--strong { color: $foreground; text-style: bold; }
        & > .grid--accent { color: $text-primary; }
        & > .grid--good { color: $text-success; }
        & > .grid--bad { color: $text-error; }
        & > .grid--warn { color: $text-warning; }
        & > .grid--header { color: $text-secondary; text-style: bold; }
        & > .grid--cursor { background: $foreground 10%; }
        &:focus > .grid--cursor { background: $primary 25%; text-style: bold; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("up", "Up", action="move(-1)", show=False),
        bind("down", "Down", action="move(1)", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("home", "jump(0)", "First", show=False),
        Binding("end", "jump(1)", "Last", show=False),
        Binding("left", "sideways(-1)", "Scroll left", show=False),
        Binding("right", "sideways(1)", "Scroll right", show=False),
        Binding("enter", "choose", "Open", show=False),
    ]

    class Highlighted(_RowMessage):
        pass

    class Chosen(_RowMessage):
        pass

    @dataclass
    class HeaderClicked(Message):
        column: int

    def __init__(self, *, id: str | None = None, empty: str = "", frozen: int = 0) -> None:
        """Create a grid whose first `frozen` columns stay in view as the rest scroll."""
        super().__init__(id=id)
        self.empty = empty
        self.columns: Sequence[GridColumn] = ()
        self.rows: Sequence[GridRow] = ()
        self._frozen = frozen
        self._cursor = -1
        self._natural: list[int] = []
        self._widths: list[int] = []

    @property
    def key(self) -> Hashable | None:
        """The key of the row under the cursor, or None."""
        return self.rows[self._cursor].key if self._cursor >= 0 else None

    @property
    def header_height(self) -> int:
        return 1 + any(column.subtitle for column in self.columns)

    def show(self, columns: Sequence[GridColumn], rows: Sequence[GridRow]) -> None:
        """Replace the columns and rows, keeping the cursor on its row if that remains."""
        key = self.key
        self.columns, self.rows, self._cursor = columns, rows, -1
        self._natural = [max(cell_len(c.title), cell_len(c.subtitle)) for c in columns]
        for row in rows:
            for index, cell in enumerate(() if row.heading else row.cells):
                self._natural[index] = max(self._natural[index], cell_len(_cell(cell).text))
        self._fit_columns()
        self.go_to(key)

    def go_to(self, key: Hashable | None) -> None:
        """Move the cursor to the row with this key, or else to the first selectable row."""
        selectable = {row.key: index for index, row in enumerate(self.rows) if row.key is not None}
        self._set_cursor(selectable.get(key, min(selectable.values(), default=-1)))

    def action_move(self, steps: int) -> None:
        selectable = [index for index, row in enumerate(self.rows) if row.key is not None]
        if not selectable:
            self.scroll_relative(y=steps, animate=False)
            return
        wanted = selectable.index(self._cursor) + steps
        self._set_cursor(selectable[max(0, min(wanted, len(selectable) - 1))])
        if not 0 <= wanted < len(selectable):  # rows that the cursor skips may lie beyond it
            self.scroll_relative(y=steps, animate=False)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - 2))

    def action_jump(self, to_end: int) -> None:
        self.action_move(len(self.rows) * (1 if to_end else -1))

    def action_sideways(self, direction: int) -> None:
        self.scroll_relative(x=direction * 12, animate=False)

    def action_choose(self) -> None:
        if self.key is not None:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        index = offset.y - self.header_height + self.scroll_offset.y
        if offset.y < self.header_height:
            x = offset.x + (self.scroll_offset.x if offset.x >= self._edge(self._frozen) else 0)
            clicked = sum(x >= self._edge(column + 1) for column in range(len(self.columns)))
            if clicked < len(self.columns):
                self.post_message(self.HeaderClicked(clicked))
        elif index < len(self.rows) and self.rows[index].key is not None:
            self._set_cursor(index)
            if event.chain > 1:
                self.action_choose()

    def on_resize(self) -> None:
        self._fit_columns()
        self._scroll_to_cursor()

    def render_line(self, y: int) -> Strip:
        width, base = self.scrollable_content_region.width, self.rich_style
        index = y - self.header_height + self.scroll_offset.y
        if not self.rows:
            lines = ["", *self.empty.splitlines()]
            text = lines[y].center(width) if y < len(lines) else ""
            strip = Strip([Segment(text, base + self._style("muted"))])
        elif y == 0:
            titles = [Cell(column.title) for column in self.columns]
            strip = self._line(titles, " ", base + self._style("header"), toned=False)
            if self.virtual_size.width - self.scroll_offset.x > width:
                more = Strip([Segment(" →", base + self._style("accent"))])
                strip = Strip.join([strip.crop(0, width - 2), more])
        elif y < self.header_height:
            subtitles = [Cell(column.subtitle, "muted") for column in self.columns]
            strip = self._line(subtitles, " ", base, toned=True)
        elif index >= len(self.rows):
            strip = Strip.blank(width, base)
        elif (row := self.rows[index]).heading:
            cell = _cell(row.cells[0])
            strip = Strip([Segment(f" {_one_line(cell.text)}", self._cell_style(cell, base))])
        else:
            if index == self._cursor:
                base += self.get_component_rich_style("grid--cursor")
            strip = self._line(row.cells, "▌" if index == self._cursor else " ", base, toned=True)
        return strip.adjust_cell_length(width, base)

    def _line(self, cells: Sequence[Cell | str], mark: str, base: Style, *, toned: bool) -> Strip:
        segments = [Segment(mark, base + self._style("accent"))]
        for cell, column, width in zip(map(_cell, cells), self.columns, self._widths, strict=False):
            text = _one_line(cell.text)
            if column.right and self._is_cut(len(segments) - 1):
                text = ""  # part of a figure reads as another figure
            if cell_len(text) > width:
                text = set_cell_size(text, width - 1) + "…" if column.prose else elided(text, width)
            padding = " " * (width - cell_len(text))
            text = padding + text if column.right else text + padding
            style = self._cell_style(cell, base) if toned else base
            segments.append(Segment(text + " " * GAP, style))
        strip, edge = Strip(segments), self._edge(self._frozen)
        return Strip.join([strip.crop(0, edge), strip.crop(edge + self.scroll_offset.x)])

    def _is_cut(self, column: int) -> bool:
        start = self._edge(column) - self.scroll_offset.x
        end = start + self._widths[column]
        room = self.scrollable_content_region.width
        return column >= self._frozen and (start < self._edge(self._frozen) or end > room)

    def _cell_style(self, cell: Cell, base: Style) -> Style:
        colour = model_style(self.app, cell.model) if cell.model else None
        return readable(base + self._style(cell.tone) + Style(color=colour, bold=cell.bold or None))

    def _style(self, name: str) -> Style:
        style = self.get_component_rich_style(f"grid--{name}")
        return Style(color=style.color, bold=style.bold)

    def _edge(self, column: int) -> int:
        return 1 + sum(self._widths[:column]) + GAP * column

    def _fit_columns(self) -> None:
        self._widths = list(self._natural)
        excess = self._edge(len(self._widths)) - GAP + 1 - self.size.width
        self._widths = shrunk(self.columns, self._natural, excess)
        width = self._edge(len(self._widths)) - GAP if self.rows else 0
        self.virtual_size = Size(width, len(self.rows) + self.header_height)
        self.refresh()

    def _set_cursor(self, index: int) -> None:
        self._cursor = index
        self._scroll_to_cursor()
        self.refresh()
        self.post_message(self.Highlighted(self))

    def _scroll_to_cursor(self) -> None:
        height = self.scrollable_content_region.height - self.header_height
        below = self.rows[self._cursor + 1 : self._cursor + 2]
        last = self._cursor + any(row.heading for row in below)  # it may describe the cursor's row
        top = max(min(max(self.scroll_offset.y, last - height + 1), self._cursor), 0)
        if height > 0 and self._cursor >= 0 and top != self.scroll_offset.y:
            self.scroll_to(y=top, animate=False, immediate=True)


@lru_cache(maxsize=256)
def readable(style: Style) -> Style:
    """Lighten or darken text until it stands out from its background, as on the selected row."""
    if not (style.color and style.bgcolor and style.color.triplet and style.bgcolor.triplet):
        return style  # the terminal's own colours are not known
    colour, behind = Color(*style.color.triplet), Color(*style.bgcolor.triplet)
    extreme = max(Color(0, 0, 0), Color(255, 255, 255), key=lambda end: contrast(end, behind))
    shades = (colour.blend(extreme, step / 20) for step in range(20))
    found = next((shade for shade in shades if contrast(shade, behind) >= LEAST_CONTRAST), extreme)
    return style + Style(color=found.rich_color)


def contrast(one: Color, other: Color) -> float:
    """Return WCAG's contrast ratio of two colours, from 1 to 21."""

    def luminance(colour: Color) -> float:
        red, green, blue = (
            part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4
            for part in colour.normalized
        )
        return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)

    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def _cell(cell: Cell | str) -> Cell:
    return cell if isinstance(cell, Cell) else Cell(cell)


def _one_line(text: str) -> str:
    return literal(text).replace("\n", " ").replace("\t", " ")


@lru_cache(maxsize=256)
def elided(text: str, width: int) -> str:
    """Cut out the middle of a text and keep its digits, by which model names often differ."""

    def keeping(end: int) -> str:
        tail = set_cell_size(text[::-1], end)[::-1]
        return set_cell_size(text, width - 1 - cell_len(tail)) + "…" + tail

    cuts = map(keeping, range(width // 3, max(width // 3, width * 3 // 4 - 1) + 1))
    return max(cuts, key=lambda cut: sum(map(str.isdigit, cut)))
