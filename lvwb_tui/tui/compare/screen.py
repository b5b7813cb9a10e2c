"""Two runs, track by track and set by set."""

from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from lvwb_tui.analysis.compare.comparison import Comparison, compare
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, Gap, parse_margin
from lvwb_tui.analysis.compare.text import GAP_TITLES, gap_cells, remarks
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.remarking import run_of
from lvwb_tui.background import detached
from lvwb_tui.charts import Axis
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.metrics import Metric
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.tui.compare.flips import FlipsPage
from lvwb_tui.tui.dialogs import AskLine
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.results import run_files
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import ACCENT, BAD, MUTED, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow, Tone

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "equivalent": "accent"}
_BAR_WIDTH = 15


class ComparePage(Page):
    PLACE = "board"
    AUTO_FOCUS = "Grid"
    ABOUT = """\
**B − A** is the gap in points, with its 95% interval; the bar draws it around zero, `┊`. **p** is
an exact test. **Only A** and **Only B** count the answers that just one run got right. On decide,
**n** counts whole cases.

- *better*, *worse*: the interval and the test both rule out a tie.
- *equivalent*: the whole interval lies within the margin.
- *not enough evidence*: neither. It does not mean that they are equal.

An item that failed with an error counts as not right, and the verdict says how many each run lost.
Among many sets, one in twenty shows a gap by chance: go by the tracks.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "app.pop_screen", "Back", tooltip="Go back"),
        Binding("enter", "flips", "Flips", priority=True, tooltip="See the items that flipped"),
        Binding("w", "swap", "Swap", tooltip="Swap A and B"),
        Binding("m", "margin", "Margin", tooltip="Set the gap that does not matter to you"),
        Binding("e", "report", "Report", tooltip="Save this as an HTML page"),
    ]

    def __init__(self, state: AppState, a: Entry | LoadedRun, b: Entry | LoadedRun) -> None:
        super().__init__(state)
        self.comparison: Comparison | None = None
        self._runs = a, b
        self._margin = DEFAULT_MARGIN
        self._names = Static(id="names")
        self._verdict = Static()
        self._grid = Grid(id="gaps", empty="Reading the predictions…", frozen=1).add_class("pane")

    def compose_body(self) -> ComposeResult:
        yield self._names
        yield self._grid
        with VerticalScroll(self._verdict, id="verdict", classes="pane") as pane:
            pane.border_title = "Verdict"

    def on_mount(self) -> None:
        self._compare()

    def on_resize(self) -> None:
        self._show()

    @on(Grid.Chosen)
    def action_flips(self) -> None:
        if not (self.comparison and isinstance(key := self._grid.key, tuple)):
            return
        track = next(track for track in self.comparison.tracks if track.track == key[0])
        gap = track.sets.get(key[1], track.overall)
        if gap.only_a or gap.only_b:
            self.app.push_screen(FlipsPage(self.state, self.comparison, track, key[1]))
        else:
            self.notify("No item flipped here." if track.paired else "These runs are unpaired.")

    def action_swap(self) -> None:
        self._runs = self._runs[::-1]
        self._compare()

    def action_margin(self) -> None:
        def accept(typed: str) -> None:
            self._margin = parse_margin(typed)
            self._compare()

        body = "A gap of fewer points than this does not matter."
        self.app.push_screen(AskLine("Margin", body, accept, f"{self._margin:g}"))

    def action_report(self) -> None:
        if found := self.comparison:
            run_files.save_report(self, [found.a, found.b], found.margin)

    @work(exclusive=True)
    async def _compare(self) -> None:
        try:
            a, b = self._runs = await detached(_loaded, *self._runs)
            self.comparison = await detached(compare, a, b, self._margin)
        except LvwbError as error:
            self._grid.empty = "Press esc to go back."
            self._grid.refresh()
            self._verdict.update(lines((error.cause, BAD), error.next_step))
        self._show()

    def _show(self) -> None:
        if not (found := self.comparison):
            return
        sides = zip("AB", found.names, strict=True)
        self._names.update(
            lines(*(text((f"{s}  ", f"bold {ACCENT}"), one_line(n)) for s, n in sides))
        )
        notes = [(one_line(remark), MUTED) for remark in remarks(found)]
        self._verdict.update(lines((one_line(found.sentence), "bold"), *notes))
        gaps = [gap for track in found.tracks for gap in (track.overall, *track.sets.values())]
        axis = Axis.around_zero([gap.interval for gap in gaps], _BAR_WIDTH)
        rows = []
        for track in found.tracks:
            name = Cell(track.track, "strong")
            rows.append(
                GridRow(
                    (track.track, ""), [name, *_cells(track.overall, track.metric, axis, "plain")]
                )
            )
            rows += [
                GridRow(
                    (track.track, s),
                    [Cell(f"  {s}", "muted"), *_cells(gap, track.metric, axis, "muted")],
                )
                for s, gap in track.sets.items()
                if len(track.sets) > 1
            ]
        n, a, b, difference, interval, *evidence, verdict = GAP_TITLES
        columns = [GridColumn(title, right=True) for title in (n, a, b, difference, interval)]
        columns += [GridColumn(verdict), GridColumn("")]
        columns += [GridColumn(title, right=True) for title in evidence]
        margin = found.tracks[0].metric.show_margin(found.margin)
        title = f"{one_line(found.score_title)} · margin {margin}"
        self._grid.border_title = text(title)
        longest = max((len(name) for track in found.tracks for name in track.sets), default=0)
        room = 10 if longest < 16 else min(longest + 2, self.app.size.width // 3)
        self._grid.show([GridColumn("Track", shrink_to=room), *columns], rows)


def _cells(gap: Gap, metric: Metric, axis: Axis, tone: Tone) -> list[Cell]:
    *figures, verdict = (Cell(cell, tone) for cell in gap_cells(gap, metric))
    mark = _TONES.get(gap.verdict, "muted")
    bar = Cell(axis.gap_bar(gap.difference, gap.interval), mark)
    return [*figures[:5], Cell(verdict.text, mark), bar, *figures[5:]]


def _loaded(a: Entry | LoadedRun, b: Entry | LoadedRun) -> tuple[LoadedRun, LoadedRun]:
    a, b = (run if isinstance(run, LoadedRun) else run_of(run) for run in (a, b))
    return a, b
