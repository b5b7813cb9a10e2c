"""Says which of two runs to use, and shows their scores and the questions that tell them apart."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.analysis.compare.comparison import Comparison, compare
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, parse_margin
from lvwb_tui.analysis.compare.text import flips_of, gap_legend, remarks
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.analysis.loaded_run import LoadedRun, load_run
from lvwb_tui.analysis.remarking import run_of
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.analysis.verdicts.pairs import comparison_verdict
from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.plan import Plan
from lvwb_tui.run.events import RunFinished
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.tui.compare.flips import FlipsPage
from lvwb_tui.tui.compare.tables import flip_table, gap_table
from lvwb_tui.tui.dialogs import AskLine, Read
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.results import run_files
from lvwb_tui.tui.state import AppState, RunsRequested, StudyWanted
from lvwb_tui.tui.text import ACCENT, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.verdict import VerdictPanel

_Run = Entry | LoadedRun | Path
_ROWS_BESIDE_VERDICT = 24  # that the rest of the screen needs before the verdict gets its bars
_ROWS_FOR_SETS = 48


class ComparePage(Page):
    PLACE = "board"
    AUTO_FOCUS = "#gaps"
    TERMS = ("too close to call", "as good", "margin", "likely range", "points", "guessing", "flip")
    ABOUT = """\
The verdict says which of two runs to use. Both answered the same questions, so lvwb compares them
question by question, which shows a smaller gap than their two scores alone could.

The table gives each track's **gap**, which is the second run's score less the first's. Its bar
draws the gap's likely range around zero, `┊`. One run is better when that range leaves out zero
and an exact test agrees. Among many sets, one in twenty shows a gap by luck, so go by the tracks.

Below the table are the questions that only one of them got right. A question that failed with an
error counts as not right, and the verdict says how many each run lost.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("back", "Back", "Go back", action="app.pop_screen"),
        bind("more", "More", "Ask both models the questions that would settle it"),
        bind("inspect", "Answers", "Read the answers that only one of them got right"),
        bind("drift", "Drift", "Measure how far one file is from the other"),
        bind("fold", "Sets", "Show or hide the scores of each set"),
        bind("notes", "Notes", "Read all the evidence and the cautions"),
        bind("gap", "Margin", "Set the gap that does not matter to you"),
        bind("export", "Report", "Save this as an HTML page"),
        bind("reverse", "Swap", "Swap the two runs", show=False),
    ]

    def __init__(self, state: AppState, a: Entry | LoadedRun, b: Entry | LoadedRun) -> None:
        super().__init__(state)
        self.comparison: Comparison | None = None
        self._verdict: Verdict | None = None
        self._runs: Sequence[_Run] = a, b
        self._margin = DEFAULT_MARGIN
        self._with_sets: bool | None = None  # until chosen, it depends on the room
        self._awaited: Sequence[Plan] = ()  # the longer runs that will replace these
        self._panel = VerdictPanel(id="verdict")
        self._gaps = Grid(id="gaps", empty="Reading the answers…", frozen=1).add_class("pane")
        self._flips = Grid(id="differing").add_class("pane")
        self._notes = Static()

    def compose_body(self) -> ComposeResult:
        yield self._panel
        yield self._gaps
        with Horizontal(id="below"):
            yield self._flips
            with VerticalScroll(self._notes, id="notes", classes="pane") as pane:
                pane.border_title = "Notes"

    def on_mount(self) -> None:
        self._compare()

    def on_resize(self) -> None:
        self._show()

    def tick(self) -> None:
        """Move on to the longer runs, once both have finished."""
        endings = {queued.run.plan: queued.progress.ending for queued in self.state.queue.runs}
        ended = [endings.get(plan) for plan in self._awaited]
        if len(paths := [end.path for end in ended if isinstance(end, RunFinished)]) == 2:
            self._runs, self._awaited = paths, ()
            self._compare()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("more", "drift", "inspect", "export"):
            return bool(self._verdict and any(s.action == action for s in self._verdict.steps))
        if action == "fold":
            return bool(self.comparison and any(len(t.sets) > 1 for t in self.comparison.tracks))
        return action not in ("notes", "gap") or bool(self.comparison)

    def action_more(self) -> None:
        if self.comparison and self._verdict and (step := self._verdict.step("more")):
            self._awaited = step.plans
            self.post_message(
                RunsRequested(list(zip(self.comparison.names, step.plans, strict=True)))
            )

    def action_drift(self) -> None:
        if self._verdict and (step := self._verdict.step("drift")):
            self.post_message(StudyWanted("drift", step.plans))

    @on(Grid.Chosen)
    def action_inspect(self) -> None:
        if not (found := self.comparison):
            return
        track, config = self._selected(found)
        if not flips_of(track, config):  # then show whichever track has some
            track, config = next((t for t in found.tracks if flips_of(t)), track), ""
        if flips_of(track, config):
            first = self._flips.key if self._flips.has_focus else 0
            self.app.push_screen(FlipsPage(self.state, found, track, config, first))
        else:
            self.notify(_no_flips(track))

    def action_fold(self) -> None:
        if self.comparison:
            track, _ = self._selected(self.comparison)
            self._with_sets = not self._shows_sets(self.comparison)
            self._show()
            self._gaps.go_to((track.track, ""))

    def action_notes(self) -> None:
        if self.comparison and self._verdict:
            self.app.push_screen(Read("Notes", _paragraphs(self.comparison, self._verdict.details)))

    def action_reverse(self) -> None:
        self._runs, self._awaited = self._runs[::-1], self._awaited[::-1]
        self._compare()

    def action_gap(self) -> None:
        def accept(typed: str) -> None:
            self._margin = parse_margin(typed)
            self._compare()

        body = "A gap of fewer points than this does not matter. For a loss, it is in percent."
        self.app.push_screen(AskLine("Margin", body, accept, f"{self._margin:g}"))

    def action_export(self) -> None:
        if found := self.comparison:
            run_files.save_report(self, [found.a, found.b], found.margin)

    @work(exclusive=True)
    async def _compare(self) -> None:
        try:
            found, self._verdict = await detached(_compared, self._runs, self._margin)
        except LvwbError as error:
            self.comparison = self._verdict = None
            self._panel.show(Verdict(error.cause, error.next_step, "bad"), "No comparison")
            self._gaps.display = self.query_one("#below").display = False
        else:
            self.comparison, self._runs = found, (found.a, found.b)
            self._show()
        self.refresh_bindings()

    def _show(self) -> None:
        if not ((found := self.comparison) and (verdict := self._verdict)):
            return
        width, height = self.app.size
        spare = height - _ROWS_BESIDE_VERDICT
        with_details = spare >= len(verdict.details) + 1
        with_bars = spare >= len(verdict.details) + len(verdict.bars) + 2
        title = " against ".join(map(one_line, found.names))
        self._panel.show(verdict, title, bars=with_bars, details=with_details)
        margin = found.tracks[0].metric.show_margin(found.margin)
        self._gaps.border_title = text(f"Scores · a gap under {margin} does not matter")
        columns, rows = gap_table(found, width, with_sets=self._shows_sets(found))
        self._gaps.styles.height = len(rows) + 3  # with the header and the border
        self._gaps.show(columns, rows)
        self._notes.update(_paragraphs(found, () if with_details else verdict.details))
        self.set_class(any(map(flips_of, found.tracks)), "-differ")
        self._show_flips()

    @on(Grid.Highlighted, "#gaps")
    def _show_flips(self) -> None:
        if found := self.comparison:
            track, config = self._selected(found)
            flips = flips_of(track, config)
            title = (
                f"{config or track.title}: {counted(len(flips), 'answer')} that only one got right"
            )
            self._flips.border_title = text(one_line(title))
            self._flips.empty = _no_flips(track)
            self._flips.show(*flip_table(flips, found.names))

    def _shows_sets(self, found: Comparison) -> bool:
        if self._with_sets is not None:
            return self._with_sets
        return len(found.tracks) == 1 or self.app.size.height >= _ROWS_FOR_SETS

    def _selected(self, found: Comparison) -> tuple[TrackComparison, str]:
        name, config = key if isinstance(key := self._gaps.key, tuple) else ("", "")
        return next((t for t in found.tracks if t.track == name), found.tracks[0]), config


def _no_flips(track: TrackComparison) -> str:
    if not track.paired:
        return "These runs cannot be matched question by question."
    return "There is no question here that only one of them got right."


def _paragraphs(found: Comparison, details: Sequence[str]) -> Content:
    notes = dict.fromkeys([*details, *remarks(found), gap_legend(found)])
    return Content("\n").join(text(("• ", ACCENT), one_line(note)) for note in notes)


def _compared(runs: Sequence[_Run], margin: float) -> tuple[Comparison, Verdict]:
    a, b = map(_loaded, runs)
    found = compare(a, b, margin)
    return found, comparison_verdict(found)


def _loaded(run: _Run) -> LoadedRun:
    if isinstance(run, Path):
        return load_run(run)
    return run if isinstance(run, LoadedRun) else run_of(run)
