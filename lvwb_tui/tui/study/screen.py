"""A race, a sweep, drift or a speed test of the models that were marked in the picker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.analysis.candidates import candidate_names
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, parse_margin
from lvwb_tui.analysis.drift.summary import DriftSummary
from lvwb_tui.analysis.study import Plot, Study, Summary
from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.plan import Plan
from lvwb_tui.tui.compare.screen import ComparePage
from lvwb_tui.tui.dialogs import AskLine, Read
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.study import studies
from lvwb_tui.tui.study.drift import drift_files, drift_files_or_none
from lvwb_tui.tui.study.drift_settings import ChangeDriftSettings, DriftSettings
from lvwb_tui.tui.study.moved import MovedPage
from lvwb_tui.tui.text import ACCENT, BAD, GOOD, MUTED, Part, lines, text
from lvwb_tui.tui.widgets.chart import Chart
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow, Tone

_NO_MODELS = (
    "A race or a sweep needs two models or more. Drift or a speed test needs one.\n\n"
    "Press 1, mark them with space or pick quants with ctrl+g, and press enter.\n"
    "Then press 5 to come back."
)
_TONES: dict[str, Tone] = {
    "won": "good",
    "best": "good",
    "equivalent": "good",
    "racing": "accent",
    "dropped": "muted",
    "may be chance": "warn",
    "worse": "bad",
    "failed": "bad",
}
_WORDS = {
    "Model": 12,
    "Prompt": 12,
    "Candidate": 12,
    "File": 10,
    "Behind": 8,
    "State": 0,
    "Verdict": 0,
    "Front": 0,
}  # least widths


@dataclass(frozen=True)
class _Begun:
    kind: str
    study: Study
    command: str
    inputs: object  # the models and the settings
    plans: Sequence[Plan]  # one for each row, or the one that is timed
    about: str = ""  # shown until there is a summary


class StudyPage(Page):
    PLACE = "choose"
    AUTO_FOCUS = "Grid"
    ABOUT = """\
Each takes the models marked in the picker and the settings from set-up.

- A **race** asks the same items in rounds, on one track, and drops a model once another is shown
  to be ahead. It may end undecided. It saves no result, but later runs reuse its replies.
- A **sweep** runs each model in full, saves the results, and names the smallest that is within
  the margin of every other. **●** marks the Pareto front: the models that are shown to be worth
  their size or their time. A lead that may be luck marks nothing.
- **Drift** measures how far each quant's predictions are from those of a reference, which is the
  most exact of the marked files, or the first of several. One model alone gets the usual quants.
  **KL** is that distance, **Same top** is how often both find the same token likeliest, and **✓**
  marks the file to take. Drift has a text and limits of its own, which **o** sets.
- A **speed test** times the highlighted model with more requests at once, and then with longer
  prompts. It saves nothing.

**Gap** is in points against the model ahead. A race stops when a gap looks large, so trust its own
interval over the narrower one that **enter** shows.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "start('race')", "Race", tooltip="Race the models"),
        Binding("s", "start('sweep')", "Sweep", tooltip="Run every model, and choose among them"),
        Binding("d", "drift", "Drift", tooltip="Measure how far quants drift from their original"),
        Binding("t", "speed", "Speed", tooltip="Test the speed of the highlighted model"),
        Binding("b", "models", "Back", tooltip="Go back to what the speed test replaced"),
        Binding("p", "pause", "Pause", tooltip="Pause, or go on"),
        Binding("c", "cancel", "Cancel", tooltip="Stop; all but a speed test can go on later"),
        Binding(
            "enter", "moved", "Tokens", priority=True, tooltip="See the tokens that moved most"
        ),
        Binding("enter", "compare", "Compare", priority=True, tooltip="Compare it with the best"),
        Binding("o", "drift_settings", "Options", tooltip="Set drift's text and limits"),
        Binding("m", "margin", "Margin", tooltip="Set the gap that does not matter in a sweep"),
        Binding("n", "notes", "Notes", tooltip="Read the notes and the whole command"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the command"),
        Binding("f", "copy_path", "Path", show=False, tooltip="Copy the recommended file's path"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._margin = DEFAULT_MARGIN
        self._drift_settings = DriftSettings()
        self._grid = Grid(id="standings", empty=_NO_MODELS).add_class("pane")
        self._charts = Chart(), Chart()
        self._progress, self._verdict = Static(id="study-progress"), Static()
        self._command = Static(id="study-command")
        self._begun: _Begun | None = None
        self._before_timing: _Begun | None = None  # what b goes back to
        self._timed_row = 0
        self._commands: list[str] = []
        self._drawn: object = None

    def compose_body(self) -> ComposeResult:
        yield self._progress
        yield self._grid
        yield Horizontal(*self._charts, id="study-plots")
        yield VerticalScroll(self._verdict, id="study-verdict", classes="pane")
        yield self._command

    @property
    def _kind(self) -> str:
        return self._begun.kind if self._begun else ""

    @property
    def _inputs(self) -> object:
        return list(self.state.models), self.state.plan

    @property
    def _busy(self) -> bool:
        return bool(self.state.study and not self.state.study.over)

    @property
    def _summary(self) -> Summary | None:
        return self.state.study.summary if self.state.study else None

    @property
    def _drift(self) -> DriftSummary | None:
        return found if isinstance(found := self._summary, DriftSummary) else None

    @property
    def _timing(self) -> bool:
        """Whether the rows are a speed test's loads, and not the models."""
        return self._kind == "speed"

    def on_screen_resume(self) -> None:
        if not self._busy:
            self._return_to(self._begun)
        self._drawn = None
        self.tick()

    def tick(self) -> None:
        study = self.state.study
        moment = study, self._summary, self._busy, self.has_class("-narrow")
        progress = studies.progress_text(self._kind, study, len(self.state.models))
        if progress != self._progress.content:
            self._progress.update(progress, layout=False)
        if moment != self._drawn:
            self._drawn = moment
            self._show()
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        ready = len(self.state.models) > 1
        return {
            "start": ready and not self._busy,
            "margin": ready and not self._busy and self._kind != "drift",
            "drift": bool(self.state.models) and not self._busy,
            "drift_settings": bool(self.state.models) and not self._busy,
            "speed": bool(self.state.models) and not self._busy,
            "models": bool(ready or self._before_timing) and self._timing and not self._busy,
            "pause": self._busy and not self._timing,  # a pause would count as time
            "cancel": self._busy,
            "compare": self._summary is not None and not (self._timing or self._drift),
            "moved": self._drift is not None,
            "copy_path": bool(self._drift and self._drift.recommended),
            "notes": self.state.study is not None,
            "copy": bool(self._commands),
        }.get(action, True)

    def action_start(self, kind: str) -> None:
        try:
            study = studies.new_study(kind, self.state, self._margin)
        except LvwbError as error:
            self.notify(str(error), severity="error")
            return
        command = studies.command(kind, self.state, self._margin)
        self._begin(kind, study, command, studies.plans(kind, self.state))

    def action_drift(self) -> None:
        try:
            files = drift_files(self.state, self._drift_settings)
            study = files.study(self.state, self._drift_settings)
        except LvwbError as error:
            self.notify(str(error), severity="error")
            return
        about = f"This measures the drift of {files.description}."
        self._begin("drift", study, files.command, files.others, about)

    def action_drift_settings(self) -> None:
        self.app.push_screen(ChangeDriftSettings(self._drift_settings, self._set_drift_settings))

    def _set_drift_settings(self, settings: DriftSettings) -> None:
        """Apply new limits to the figures in view, and drop figures that other settings gave."""
        same_figures = settings.measures_as(self._drift_settings)
        self._drift_settings = settings
        files = drift_files_or_none(self.state, settings)

        def updated(begun: _Begun | None) -> _Begun | None:
            if not begun or begun.kind != "drift":
                return begun
            found, current = begun.study.summary, same_figures and begun.inputs == self._inputs
            if not (current and files and isinstance(found, DriftSummary)):
                return None
            begun.study.summary = replace(found, limits=settings.limits)
            return replace(begun, command=files.command)

        self._before_timing = updated(self._before_timing)
        self._set(updated(self._begun))

    def action_speed(self) -> None:
        plans = self._begun.plans if self._begun else studies.plans("speed", self.state)
        plan = plans[0]
        if not self._timing:
            self._timed_row = row if isinstance(row := self._grid.key, int) else 0
            plan = plans[self._timed_row]
            self._before_timing = self._begun
        try:
            self._begin("speed", *studies.new_speed_test(self.state, plan), [plan])
        except LvwbError as error:
            self.notify(str(error), severity="error")

    def action_models(self) -> None:
        self._return_to(self._before_timing)
        self.tick()
        self._grid.go_to(self._timed_row)

    def _return_to(self, begun: _Begun | None) -> None:
        """Show a study again, unless its table is of other models or settings."""
        self._set(begun if begun and begun.inputs == self._inputs else None)

    def _set(self, begun: _Begun | None) -> None:
        self._begun, self.state.study = begun, begun.study if begun else None
        self._commands = [begun.command] if begun else []
        self._drawn = None

    def _begin(
        self, kind: str, study: Study, command: str, plans: Sequence[Plan], about: str = ""
    ) -> None:
        self._set(_Begun(kind, study, command, self._inputs, plans, about))
        self.state.queue.admit(study)
        self.hurry()

    def action_pause(self) -> None:
        if study := self.state.study:
            study.pause(not study.paused)
            self.tick()

    def action_cancel(self) -> None:
        if self.state.study:
            self.state.study.cancel()
            self.hurry()

    @on(Grid.Chosen)
    def _open_row(self) -> None:
        if self._drift:
            self.action_moved()
        else:
            self.action_compare()

    def action_moved(self) -> None:
        if (found := self._drift) and isinstance(row := self._grid.key, int):
            file = found.files[row]
            if file.drift:
                self.app.push_screen(MovedPage(self.state, found, row))
            else:
                self.notify(str(file.error or f"{file.name} has not been measured yet."))

    def action_compare(self) -> None:
        if self._summary and not self._timing and isinstance(row := self._grid.key, int):
            self._compare(self._summary, row)

    def action_margin(self) -> None:
        def accept(typed: str) -> None:
            self._margin = parse_margin(typed)

        body = "In the next sweep, a gap of fewer points than this does not matter."
        self.app.push_screen(AskLine("Margin", body, accept, f"{self._margin:g}"))

    def action_notes(self) -> None:
        if study := self.state.study:
            said = [*self._verdict_lines(), *map(one_line, study.notices), "", *self._commands]
            self.app.push_screen(Read("Notes", lines(*said)))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard("\n".join(self._commands))
        self.notify("Copied the command.")

    def action_copy_path(self) -> None:
        if self._drift and (best := self._drift.recommended):
            self.app.copy_to_clipboard(best.file.path)
            self.notify(f"Copied the path of {best.file.name}.")

    @work(exclusive=True)
    async def _compare(self, summary: Summary, row: int) -> None:
        try:
            best, other = await detached(summary.against_best, row)
        except LvwbError as error:
            self.notify(str(error))
            return
        if self.app.screen is self:
            page = ComparePage(self.state, best, other)
            page.PLACE = self.PLACE  # type: ignore[misc]
            self.app.push_screen(page)

    def _show(self) -> None:
        found, ready = self._summary, len(self.state.models) > 1
        if not self.state.study:
            kinds = ("race", "sweep") if ready else ()
            self._commands = [studies.command(kind, self.state, self._margin) for kind in kinds]
            files = drift_files_or_none(self.state, self._drift_settings)
            self._commands += [files.command] if files else []
        self._command.update(lines(*(text(("$ ", ACCENT), one_line(c)) for c in self._commands)))
        self._grid.border_title = studies.reference_text(drift) if (drift := self._drift) else None
        if drift:
            self._show_table(*studies.drift_table(drift, narrow=self.has_class("-narrow")))
        elif found:
            self._show_table(found.titles, found.rows())
        else:
            plans = self._begun.plans if self._begun else studies.plans("sweep", self.state)
            self._show_table(["Model"], [[name] for name in candidate_names(plans)])
        plots = list(found.plots().items()) if found else []
        for index, chart in enumerate(self._charts):
            chart.display = index < len(plots)
            if index < len(plots):
                chart.show(plots[index][0], partial(_drawn, plots[index][1]))
        verdict = self._verdict_lines()
        self._verdict.update(lines(*verdict))
        self.set_class(bool(plots), "plotted")
        self.set_class(self._timing, "timing")
        self.set_class(bool(drift), "drift")
        self.set_class(not self._begun, "idle")
        pane = self.query_one("#study-verdict")
        title = "Verdict" if found or not self._busy else "In progress"
        pane.display, pane.border_title = bool(verdict), title if self._begun else "Next"

    def _show_table(self, titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        if self.has_class("-narrow") and titles[-1] == "Front":  # the plots show it too
            titles, rows = titles[:-1], [row[:-1] for row in rows]
        columns = [GridColumn(t, right=t not in _WORDS, shrink_to=_WORDS.get(t, 0)) for t in titles]
        toned = [[Cell(cell, _tone(cell)) for cell in row] for row in rows]
        self._grid.show(columns, [GridRow(place, cells) for place, cells in enumerate(toned)])

    def _verdict_lines(self) -> list[Part]:
        study, found = self.state.study, self._summary
        if study and study.error:
            return [(one_line(study.error.cause), BAD), study.error.next_step]
        if not found:
            if self._begun:
                return (
                    [(one_line(self._begun.about), MUTED)]
                    if self._begun.about and self._busy
                    else []
                )
            files = drift_files_or_none(self.state, self._drift_settings)
            return [*studies.offer(len(self.state.models), files.description if files else "")]
        said: list[Part] = [(one_line(found.sentence), "bold")] if found.sentence else []
        if (drift := self._drift) and (best := drift.recommended) and best.file.path:
            # The path comes first, since a short screen shows only the first lines.
            said = [(studies.RECOMMENDED + best.file.path, GOOD), (one_line(drift.sentence), "bold")]
        return [
            *said,
            *((one_line(failure), BAD) for failure in found.failures),
            *((one_line(note), MUTED) for note in found.notes),
        ]


def _tone(cell: str) -> Tone:
    return "good" if cell.startswith(studies.RECOMMENDED) else _TONES.get(cell, "plain")


def _drawn(plot: Plot, width: int, height: int) -> Content:
    return lines(*plot(width, height)).highlight_regex(r"●\d*", style=f"bold {ACCENT}")
