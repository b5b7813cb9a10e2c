"""Shows a study as it runs, then its verdict, and takes the verdict's next steps."""

from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import OptionList, Static

from lvwb_tui.analysis.criterion import lineage_doubt
from lvwb_tui.analysis.drift.summary import DriftSummary
from lvwb_tui.analysis.study import Summary
from lvwb_tui.analysis.verdicts.base import Action, Step
from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.tui.dialogs import Read
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import StudyWanted
from lvwb_tui.tui.study.begun import Begun, Studies
from lvwb_tui.tui.study.evidence import Evidence, notes_of
from lvwb_tui.tui.study.moved import MovedPage
from lvwb_tui.tui.study.questions import QUESTIONS
from lvwb_tui.tui.study.words import in_study_words
from lvwb_tui.tui.study.work import Work, scored_work
from lvwb_tui.tui.text import ACCENT, MUTED, lines, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.verdict import VerdictPanel


class AnswerPage(Page):
    PLACE = "choose"
    AUTO_FOCUS = ""  # the evidence gives the focus to its chosen view
    TERMS = ("race", "sweep", "drift", "KL", "guessing", "likely range", "as good", "loss")
    ABOUT = """\
The verdict comes first, with what to do next. Its evidence is below, and **v** changes the view.

Each model has a **lane**, with the best at the top. A lane is filled up to the model's score, and
shaded up to the top of its likely range. **┊** marks what guessing scores. A model that is out of
a race is dimmed, and is asked no more questions.

In the table, **Gap** is in points against the model ahead. A race stops when a gap looks large,
so trust its own range over the narrower one that a comparison shows. A sweep's charts number the
models as its lanes do, and **●** marks those that are shown to be worth their size or their time.

Drift's table has a **✓** on the file to take. **Enter** shows where a file moved most.

Work goes on when you leave this screen.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("start", "Go on", "Go on after a pause, a stop or a failure"),
        bind("pause", "Pause", "Pause the work"),
        bind("stop", "Stop", "Stop the work; all but a speed test can go on later"),
        bind("more", "More", "Ask more questions"),
        bind("compare", "Compare", "Compare the highlighted model with the best"),
        bind("inspect", "Tokens", "See the tokens at which this file moved most", action="moved"),
        bind("drift", "Drift", "Measure how far these files drift from their original"),
        bind("export", "Report", "Save a report as a web page"),
        bind("next_view", "View", "Show the lanes, the table or the charts"),
        bind("notes", "Notes", "Read all the notes and the whole command"),
        bind("copy", "Copy", "Copy the command that does the same work"),
        bind("copy_other", "Path", "Copy the path of the recommended file"),
        bind("add", "Add", "Go back, and add another model", show=False),
        bind("previous_view", "Last view", action="next_view(-1)", show=False),
        Binding("tab", "app.focus_next", "Next pane", show=False),
    ]

    def __init__(self, studies: Studies, begun: Begun) -> None:
        super().__init__(studies.state)
        self._studies, self._begun = studies, begun
        self._progress, self._command = Static(id="answer-progress"), Static(id="answer-command")
        self._verdict, self._evidence = VerdictPanel(), Evidence()
        self._drawn: object = None

    def compose_body(self) -> ComposeResult:
        yield self._progress
        yield self._verdict
        yield self._evidence
        yield self._command

    def on_mount(self) -> None:
        self.hurry()

    def on_resize(self) -> None:
        self.tick()

    def tick(self) -> None:
        begun, study = self._begun, self._begun.study
        if (progress := begun.progress) != self._progress.content:
            self._progress.update(progress, layout=False)
        flags = study.over, study.paused, bool(self._studies.running), len(study.notices)
        if (moment := (study, study.summary, flags, self.size)) != self._drawn:
            self._drawn = moment
            verdict, question = self._studies.verdict(begun), QUESTIONS[begun.work.method].title
            self._verdict.show(verdict, question, bars=False, details=False)
            self._evidence.show(begun)
            self._command.update(text(("$ ", ACCENT), (one_line(begun.work.command), MUTED)))
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        study, found, method = self._begun.study, self._summary, self._begun.work.method
        idle, scored = not self._studies.running, method not in ("drift", "speed")
        return {
            "start": study.paused if not study.over else idle and not study.finished,
            "pause": not (study.over or study.paused or method == "speed"),  # it would be timed
            "stop": not study.over,
            "more": idle and bool(self._step("more")),
            "drift": idle and study.over and method != "prompts" and self._is_one_lineage,
            "compare": scored and found is not None,
            "moved": isinstance(found, DriftSummary),
            "export": scored and study.over and found is not None,
            "next_view": len(self._evidence.views) > 1,
            "copy_other": isinstance(found, DriftSummary) and bool(found.recommended),
        }.get(action, True)

    def action_start(self) -> None:
        if self._begun.study.over:
            self._begin(self._begun.work)
        else:
            self._begun.study.pause(False)
            self.tick()

    def action_pause(self) -> None:
        self._begun.study.pause(True)
        self.tick()

    def action_stop(self) -> None:
        self._begun.study.cancel()
        self.hurry()

    def action_more(self) -> None:
        if step := self._step("more"):
            done = self._begun.work
            if done.method == "drift":
                self.post_message(StudyWanted("sweep", step.plans))
            else:
                self._begin(scored_work(done.method, step.plans, done.margin, done.by))

    def action_drift(self) -> None:
        step = self._step("drift")
        plans = step.plans if step and step.plans else self._begun.work.plans
        self.post_message(StudyWanted("drift", plans))

    def action_add(self) -> None:
        self.app.pop_screen()
        self.app.call_later(self.app.run_action, "add", self.app.screen_stack[0])

    @work(group="compare", exclusive=True)
    async def action_compare(self) -> None:
        from lvwb_tui.tui.compare.screen import ComparePage

        if not (found := self._summary):
            return
        try:
            best, other = await detached(found.against_best, self._evidence.row)
        except LvwbError as error:
            self.notify(in_study_words(error))
            return
        if self.app.screen is self:
            page = ComparePage(self.state, best, other)
            page.PLACE = self.PLACE  # type: ignore[misc]
            self.app.push_screen(page)

    def action_moved(self) -> None:
        if isinstance(found := self._summary, DriftSummary):
            file = found.files[self._evidence.row]
            if file.drift:
                self.app.push_screen(MovedPage(self.state, found, self._evidence.row))
            else:
                waiting = f"{file.name} has not been measured yet."
                self.notify(in_study_words(file.error or waiting))

    def action_export(self) -> None:
        from lvwb_tui.tui.results.run_files import save_report

        if not ((found := self._summary) and (runs := found.runs)):
            self.notify("No model has answered yet, so there is nothing to report.")
            return
        try:
            done = self._begun.work
            command = "" if done.command.startswith("#") else done.command
            save_report(self, runs, done.margin, found.verdict, command)
        except LvwbError as error:
            self.notify(in_study_words(error), severity="error")

    def action_next_view(self, steps: int = 1) -> None:
        self._evidence.turn(steps)

    def action_notes(self) -> None:
        said = lines(*notes_of(self._begun), "", self._begun.work.command)
        self.app.push_screen(Read("Notes", said))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._begun.work.command)
        self.notify("Copied the command.")

    def action_copy_other(self) -> None:
        if isinstance(found := self._summary, DriftSummary) and (best := found.recommended):
            self.app.copy_to_clipboard(best.file.path)
            self.notify(f"Copied the path of {best.file.name}.")

    @on(Grid.Chosen)
    @on(OptionList.OptionSelected)
    def _open_row(self) -> None:
        if self.check_action("compare", ()):
            self.action_compare()
        else:
            self.action_moved()

    @property
    def _summary(self) -> Summary | None:
        return self._begun.study.summary

    @property
    def _is_one_lineage(self) -> bool:
        """Whether the models are files of one model, between which drift has a meaning."""
        runs = self._summary.runs if self._summary else ()
        models = [run.result.model for run in runs]
        return bool(self._step("drift")) or (len(runs) > 1 and not lineage_doubt(models))

    def _step(self, action: Action) -> Step | None:
        verdict = self._studies.verdict(self._begun)
        return verdict.step(action) if verdict else None

    def _begin(self, wanted: Work) -> None:
        try:
            self._begun = self._studies.begin(wanted)
        except LvwbError as error:
            self.notify(in_study_words(error), severity="error")
        self.hurry()
