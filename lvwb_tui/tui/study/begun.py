"""Keeps the latest study of each question, and says how one stands."""

from dataclasses import dataclass, replace

from textual.content import Content

from lvwb_tui.analysis.drift.summary import DriftSummary
from lvwb_tui.analysis.study import Study
from lvwb_tui.analysis.verdicts.base import TONE_SIGNS, Step, Verdict
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.run.plans import model_choice, with_model
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.study.drift import drift_files
from lvwb_tui.tui.study.questions import QUESTIONS
from lvwb_tui.tui.study.words import in_study_words
from lvwb_tui.tui.study.work import Draft, Work, drift_work
from lvwb_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, text
from lvwb_tui.tui.widgets.verdict import TONE_STYLES


@dataclass
class Begun:
    work: Work
    study: Study

    @property
    def progress(self) -> Content:
        study, title = self.study, QUESTIONS[self.work.method].method
        if study.finished:
            return text(("✓ ", GOOD), f"{title} finished")
        if study.error:
            return text(("✗ ", BAD), f"{title} failed. Press s to try again.")
        if study.over:
            again = "start again" if self.work.method == "speed" else "go on from there"
            return text(("■ ", WARN), f"{title} stopped. Press s to {again}.")
        if study.paused and not study.cancelled:
            return text(("‖ ", WARN), f"{title} paused. Press s to go on.")
        waiting = "" if study.started else "waiting for the runs in the queue"
        doing = "stopping" if study.cancelled else waiting or one_line(study.status)
        return text(("● ", ACCENT), (f"{title} ", "bold"), (doing, MUTED))

    @property
    def answer(self) -> Content:
        """The verdict in a few words, or else the progress."""
        if not (self.study.finished and self.study.summary):
            return self.progress
        verdict = self.study.summary.verdict
        return text((f"{TONE_SIGNS[verdict.tone]} {verdict.lead}", TONE_STYLES[verdict.tone]))


class Studies:
    """What the screen of questions and the screen of answers share."""

    def __init__(self, state: AppState) -> None:
        self.state, self.draft = state, Draft()
        self.latest: dict[str, Begun] = {}  # by question

    @property
    def running(self) -> Begun | None:
        return next((begun for begun in self.latest.values() if not begun.study.over), None)

    def begin(self, work: Work) -> Begun:
        """Queue a study. Raise if it cannot start."""
        if self.running:
            raise LvwbError("Another study is running.", "Wait for it, or stop it first.")
        self.state.study = study = work.new_study(self.state.queue.opener)
        self.latest[work.method] = begun = Begun(work, study)
        self.state.queue.admit(study)
        return begun

    def verdict(self, begun: Begun) -> Verdict | None:
        """Return a study's verdict in the app's words, or else why it failed."""
        study = begun.study
        if error := study.error:
            return Verdict(in_study_words(error.cause), in_study_words(error.next_step), "bad")
        if not study.summary:
            return None
        found = study.summary.verdict
        steps = [*found.steps, *self._own_steps(begun)] if study.finished else []
        return replace(
            found,
            reason=in_study_words(found.reason),
            steps=tuple(replace(step, text=in_study_words(step.text)) for step in steps),
        )

    def _own_steps(self, begun: Begun) -> list[Step]:
        """List the steps that only the app has: a report, or after drift a sweep of its files."""
        found, inputs = begun.study.summary, begun.work.drift
        if not (isinstance(found, DriftSummary) and inputs):
            return [Step("Save a report", "export")] if found and found.runs else []
        files = drift_files(*inputs)
        measured = [
            plan for plan, file in zip(files.others, found.files, strict=True) if file.drift
        ]
        chosen = map(model_choice, [files.reference, *measured])
        plans = tuple(with_model(self.state.plan, choice) for choice in chosen)
        return [Step("Score these files on questions", "more", plans=plans)] if measured else []

    def apply_limits(self) -> None:
        """Judge the last drift by the limits that are set now, if its figures still hold."""
        begun, settings = self.latest.get("drift"), self.draft.drift
        if not (begun and begun.study.finished and begun.work.drift):
            return
        measured, found = begun.work.drift.settings, begun.study.summary
        if isinstance(found, DriftSummary) and settings.measures_as(measured):
            begun.study.summary = replace(found, limits=settings.limits)
            begun.work = drift_work(begun.work.drift._replace(settings=settings))
