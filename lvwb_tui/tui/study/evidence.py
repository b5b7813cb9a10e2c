"""Lays out what a study's verdict rests on: lanes, a table, charts and notes, as room allows."""

from collections.abc import Sequence
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.analysis.candidates import short_names
from lvwb_tui.analysis.drift.summary import DriftSummary
from lvwb_tui.analysis.study import Lane, Plot, Summary
from lvwb_tui.formatting import byte_size, one_line
from lvwb_tui.naming import short_name
from lvwb_tui.tui.study.begun import Begun
from lvwb_tui.tui.study.lanes import Lanes, lanes_of
from lvwb_tui.tui.study.words import in_study_words
from lvwb_tui.tui.text import ACCENT, BAD, MUTED, WARN, Part, lines
from lvwb_tui.tui.widgets.chart import Chart
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow, Tone

_TONES: dict[str, Tone] = {
    "won": "good",
    "best": "good",
    "as good": "good",
    "still in": "accent",
    "out": "muted",
    "may be guessing": "warn",
    "worse": "bad",
    "failed": "bad",
}
_NAMES = ("Model", "Prompt", "Candidate", "File")
_WORDS = ("Behind", "Against", "State", "Verdict", "Front")
_SHORT_TITLES = {"Perplexity ratio": "Ppl ratio"}
_NOTES_LINES, _CHART_LINES = 5, 9  # the least that is worth showing, with the borders
_TALLEST_CHART = 16
_LANES = (
    "A lane is filled up to its score, and shaded up to the top of its likely range. Press c to "
    "compare the highlighted one with the best, or v for another view."
)
_GUIDES = {
    "race": f"{_LANES} A finished race is on the leaderboard, which 4 opens.",
    "sweep": f"{_LANES} Each finished run is on the leaderboard, which 4 opens.",
    "prompts": _LANES,
    "drift": "Press enter to see where the highlighted file differs most from the original.",
    "speed": "Press q to go back and time another model.",
}


class Evidence(Vertical):
    """The chosen view comes first. The other views follow where they fit, and then the notes."""

    def __init__(self) -> None:
        super().__init__()
        self.views: list[str] = []
        self._view = ""  # the one that the user chose
        self._begun: Begun | None = None
        self._lanes, self._table = Lanes(), Grid(id="standings").add_class("pane")
        self._charts = Chart(), Chart(), Chart()
        self._plots = Horizontal(*self._charts, id="answer-plots")
        self._notes = Static()
        self._notes_pane = VerticalScroll(self._notes, id="answer-notes", classes="pane")
        self._notes_pane.border_title = "Notes"

    def compose(self) -> ComposeResult:
        yield from (self._lanes, self._table, self._plots, self._notes_pane)

    @property
    def row(self) -> int:
        """The summary's row of the highlighted model."""
        by_table = self._table.has_focus or not self._lanes.display
        row = self._table.key if by_table else self._lanes.row
        return row if isinstance(row, int) else 0

    def show(self, begun: Begun) -> None:
        self._begun = begun
        self._draw()

    def turn(self, steps: int) -> None:
        self._view = self.views[(self.views.index(self._chosen) + steps) % len(self.views)]
        self._draw()
        self._focus()

    def on_resize(self) -> None:
        self._draw()

    @property
    def _chosen(self) -> str:
        return self._view if self._view in self.views else self.views[0]

    def _draw(self) -> None:
        if not ((begun := self._begun) and self.is_mounted):
            return
        found, room = begun.study.summary, self.size.height
        lanes = lanes_of(begun.work, found)
        plots = list(found.plots().items()) if found else []
        has = {"lanes": lanes, "table": found or not lanes, "charts": plots}
        self.views = [view for view, content in has.items() if content]
        self._fill_table(begun)
        for_lanes = room - 2 - (_NOTES_LINES if room < 24 else room // 3)
        self._lanes.show(lanes, for_lanes, by_row=begun.work.method != "race")
        self._lanes.border_title = Content(_lanes_title(lanes))
        for place, chart in enumerate(self._charts):
            chart.display = place < min(len(plots), max(2, self.size.width // 50))
            if chart.display:
                chart.show(plots[place][0], partial(_drawn, plots[place][1]))
        self._notes.update(lines(*notes_of(begun), (_GUIDES[begun.work.method], MUTED)))
        tall = max((len(plot(40, _TALLEST_CHART)) + 2 for _, plot in plots), default=0)
        self._share_out(room, tall)
        if not (self.screen.focused and self.screen.focused.display):
            self._focus()

    def _share_out(self, room: int, tallest_chart: int) -> None:
        panes = {"lanes": self._lanes, "table": self._table, "charts": self._plots}
        needs = {"lanes": self._lanes.lines + 2, "table": len(self._table.rows) + 3}
        heights: dict[str, int] = {}
        for view in dict.fromkeys([self._chosen, "lanes", "charts", "table"]):
            left = room - sum(heights.values()) - (_NOTES_LINES if heights else 0)
            need = needs.get(view, min(_CHART_LINES, tallest_chart))
            if view in self.views and (need <= left or not heights):
                heights[view] = min(need, left)
        spare = room - sum(heights.values())
        if "charts" in heights:
            more = spare if self._chosen == "charts" else spare // 3
            heights["charts"] = min(heights["charts"] + more, tallest_chart)
        if (spare := room - sum(heights.values())) < 3:
            heights[self._chosen] += spare
        for view, pane in panes.items():
            pane.display, pane.styles.height = view in heights, heights.get(view, 0)
        self._notes_pane.display = spare >= 3

    def _focus(self) -> None:
        if pane := {"lanes": self._lanes, "table": self._table}.get(self._chosen):
            self.screen.set_focus(pane)

    def _fill_table(self, begun: Begun) -> None:
        found, narrow = begun.study.summary, self.size.width < 100
        plans = begun.work.plans
        names = [[name] for name in short_names(plans, [None] * len(plans))]
        titles, rows = table_of(found, narrow=narrow) if found else (["Model"], names)
        named = [t in _NAMES and begun.work.method != "speed" for t in titles]
        columns = [
            GridColumn(title, right=not (name or title in _WORDS), shrink_to=12 * name)
            for title, name in zip(titles, named, strict=True)
        ]
        toned = [list(map(_cell, row, named)) for row in rows]
        self._table.show(columns, [GridRow(place, cells) for place, cells in enumerate(toned)])
        self._table.border_title = Content(_table_title(found))


def table_of(found: Summary, *, narrow: bool) -> tuple[Sequence[str], list[list[str]]]:
    """Return a summary's titles and rows. A narrow table leaves out what is shown elsewhere."""
    titles, rows = list(found.titles), found.rows()
    if isinstance(found, DriftSummary):
        best = found.recommended
        for file, row in zip(found.files, rows, strict=True):
            if narrow:
                row[3:] = [cell.partition(" (")[0] for cell in row[3:]]
            row.insert(0, "✓" if best and file is best.file else "")
        return [
            "",
            *(_SHORT_TITLES.get(title, title) if narrow else title for title in titles),
        ], rows
    if narrow and titles[-1] in ("Front", "Failed"):
        return titles[:-1], [row[:-1] for row in rows]
    return titles, rows


def notes_of(begun: Begun) -> list[Part]:
    """List what is worth knowing besides the verdict, with failures first, and nothing twice."""
    study, found = begun.study, begun.study.summary
    groups: list[tuple[Sequence[str], str]]
    notices = [notice for notice in study.notices if not notice.startswith("Saved ")]
    if not found:
        groups = [([begun.work.about], ""), (notices, WARN)]
    else:
        groups = [
            (found.failures, BAD),
            (found.verdict.details, ""),
            (notices, WARN),
            (found.notes, MUTED),
        ]
    styles: dict[str, str] = {}
    for notes, style in groups:
        for note in notes:
            styles.setdefault(in_study_words(one_line(note)), style or "$foreground")
    return list(styles.items())


def _lanes_title(lanes: Sequence[Lane]) -> str:
    if all(lane.bar.value is None for lane in lanes):
        return "Waiting for the first answers"
    metric = lanes[0].bar.metric
    return f"Ranked by {metric.phrase}{' (lower is better)' if metric.lower_is_better else ''}"


def _table_title(found: Summary | None) -> str:
    if not (isinstance(found, DriftSummary) and (model := found.reference.model)):
        return "Figures" if found else "Waiting for the first figures"
    size = f" ({byte_size(model.size_bytes)})" if model.size_bytes else ""
    return one_line(f"Drift from {short_name(model.label)}{size}")


def _cell(shown: str, is_name: bool) -> Cell:
    if is_name:
        return Cell(shown, model=shown)
    return Cell(shown, "good" if shown == "✓" else _TONES.get(shown, "plain"))


def _drawn(plot: Plot, width: int, height: int) -> Content:
    return lines(*plot(width, height)).highlight_regex(r"●\d*|[█▏▎▍▌▋▊▉━]+", style=f"bold {ACCENT}")
