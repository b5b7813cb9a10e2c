"""Draws a race as ranked lanes, one for each model, which fill with its score."""

from collections.abc import Sequence
from itertools import groupby

from rich.cells import cell_len
from textual.widgets import OptionList

from lvwb_tui.analysis.candidates import marks_of, short_names
from lvwb_tui.analysis.race.summary import RaceSummary
from lvwb_tui.analysis.study import Lane, Summary
from lvwb_tui.analysis.verdicts.base import Bar, bar_axes
from lvwb_tui.charts import Axis
from lvwb_tui.formatting import one_line
from lvwb_tui.tui.study.words import in_study_words
from lvwb_tui.tui.study.work import Work
from lvwb_tui.tui.text import FAINT, MUTED, Part, lines, model_style, text

_OUT = "$foreground 55%"
_GUESS = "┊"
_NARROWEST = 10


def lanes_of(work: Work, found: Summary | None) -> list[Lane]:
    """Rank a race's or a sweep's models. A model that has no score yet has an empty lane."""
    if work.method in ("drift", "speed"):
        return []
    if isinstance(found, RaceSummary):
        return found.lanes
    names, bars = short_names(work.plans, [None] * len(work.plans)), []
    failed = []
    if found:
        names, bars = [row[1] for row in found.rows()], list(found.verdict.bars)
        failed = [row[1] for row in found.rows() if "failed" in row[2:]]
    metric = bars[0].metric if bars else marks_of(work.plans[0].suite)
    scored = {bar.label for bar in bars}
    for name in names:
        if name not in scored:
            bars.append(Bar(name, metric, None, (0, 0), note="failed" if name in failed else ""))
    return [Lane(names.index(bar.label), bar, bar.label in failed, _range(bar)) for bar in bars]


def _range(bar: Bar) -> str:
    low, high = map(bar.metric.show, bar.interval)
    return "" if low == high else f"likely range {low} to {high}"


class Lanes(OptionList):
    def __init__(self) -> None:
        super().__init__(id="lanes", classes="pane")
        self.lanes: Sequence[Lane] = ()
        self._depth, self._by_row = 1, False

    @property
    def row(self) -> int | None:
        """The summary's row of the highlighted lane."""
        place = self.highlighted
        return None if place is None or place >= len(self.lanes) else self.lanes[place].row

    @property
    def lines(self) -> int:
        """How many lines the lanes and their scale take."""
        return len(self.lanes) * self._depth + 1

    def show(self, lanes: Sequence[Lane], room: int, *, by_row: bool) -> None:
        """Show the lanes in about `room` lines. A moved highlight follows its model.

        They are numbered by rank, or with `by_row` as a sweep's table and charts number them.
        """
        self._by_row = by_row
        row = self.row if self.highlighted else None
        self.lanes, self._depth = lanes, max(1, min(3, (room - 1) // max(1, len(lanes))))
        self._draw()
        self.highlighted = next((n for n, lane in enumerate(lanes) if lane.row == row), 0)

    def on_mount(self) -> None:
        self.watch(self.app, "theme", self._draw, init=False)

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        if not (bars := [lane.bar for lane in self.lanes]):
            return
        room = (self.content_size.width or self.app.size.width - 4) - 1
        name_width = min(max(cell_len(one_line(bar.label)) for bar in bars), room // 3)
        value_width = max(len(bar.metric.show(bar.value)) for bar in bars)
        left = name_width + value_width + 8
        notes = min(max(cell_len(bar.note) for bar in bars), room // 4)
        width = max(_NARROWEST, room - left - notes - 2)
        scored = any(bar.value is not None for bar in bars)
        axis = bar_axes(bars, width)[0] if scored else Axis(0, 1, width, bars[0].metric)
        indent = left if left + max(cell_len(lane.detail) for lane in self.lanes) <= room else 4
        prompts = []
        for place, lane in enumerate(self.lanes):
            bar, detail = lane.bar, in_study_words(one_line(lane.detail))
            style = _OUT if lane.out else model_style(self.app, bar.label)
            name = text((one_line(bar.label), style if lane.out else f"bold {style}"))
            first = text(
                (f"{f'#{lane.row + 1}' if self._by_row else place + 1:>3} ", MUTED),
                name.truncate(name_width, ellipsis=True, pad=True),
                (f"  {bar.metric.show(bar.value):>{value_width}}  ", _OUT if lane.out else "bold"),
                *_coloured(lane_cells(bar, axis), style),
                (f"  {bar.note}", _OUT if lane.out else "$foreground"),
            )
            rows = [
                first,
                text(" " * indent, (detail, MUTED)),
                text(" "),
            ][: self._depth]
            prompts.append(lines(*(row.truncate(room, ellipsis=True) for row in rows)))
        highlighted = self.highlighted
        self.set_options(
            [*prompts, text(" " * left, (_scale(axis, bars) if scored else "", MUTED))]
        )
        self.disable_option_at_index(len(prompts))
        self.highlighted = min(highlighted or 0, len(prompts) - 1)


def lane_cells(bar: Bar, axis: Axis) -> str:
    """Fill a lane up to its score. Shading goes on to the top of the score's likely range."""
    cells = ["·"] * axis.width
    if bar.value is not None:
        score, high = (round(axis.place(value)) for value in (bar.value, bar.interval[1]))
        cells = ["█" if n < score else "░" if n < high else "·" for n in range(axis.width)]
    if bar.guess is not None:
        cells[axis.cell(bar.guess)] = _GUESS
    return "".join(cells)


def _coloured(cells: str, style: str) -> list[Part]:
    styles = {"·": FAINT, _GUESS: "bold $foreground"}
    return [("".join(run), styles.get(sign, style)) for sign, run in groupby(cells)]


def _scale(axis: Axis, bars: Sequence[Bar]) -> str:
    """Label the axis's ends, and guessing where it lies."""
    scale, guess = axis.title, next((bar.guess for bar in bars if bar.guess is not None), None)
    if guess is None:
        return scale
    start, label = axis.cell(guess), f"{_GUESS} guessing {axis.metric.show(guess)} "
    before = scale[:start] if start > len(axis.label(axis.low)) else " " * start
    end = start + len(label)
    return before + label + (scale[end:] if end <= axis.width - len(axis.label(axis.high)) else "")
