"""The top of the run screen: the verdicts or the failure, and the progress."""

from typing import TYPE_CHECKING

from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import duration
from lvwb_tui.naming import run_names, short_name
from lvwb_tui.run.events import RunFailed
from lvwb_tui.run.queue import QueuedRun
from lvwb_tui.tui.live.lines import Lines
from lvwb_tui.tui.live.scores import Guessing, score_lines
from lvwb_tui.tui.live.status import Load, failure, failure_title, name_of, status_lines
from lvwb_tui.tui.suite_names import suite_title
from lvwb_tui.tui.text import GOOD, MUTED, model_style, text
from lvwb_tui.tui.widgets.verdict import VerdictPanel

if TYPE_CHECKING:
    from lvwb_tui.tui.live.outcome import Outcome

_ROWS_BELOW = 8  # the top line, the footer and the least that the answers need


class Summary(VerticalScroll, can_focus=False):
    def __init__(self) -> None:
        self._standing, self._verdict = VerdictPanel(id="standing"), VerdictPanel(id="verdict")
        self._failure, self._lines = Static(id="failure", classes="pane"), Lines(id="progress")
        self._progress = Vertical(self._lines, id="progress-pane", classes="pane")
        super().__init__(self._standing, self._verdict, self._failure, self._progress)
        self._load, self._guessing = Load(), Guessing()
        self._headed: object = None
        self.opened: QueuedRun | None = None  # the finished run that it last took the focus for

    @property
    def sizes(self) -> object:
        """What its lines depend on, besides the run."""
        return self._lines.size.width, self._guessing.pending

    def show(self, queued: QueuedRun, outcome: "Outcome | LvwbError | None") -> None:
        state, height, title = queued.progress, self.screen.size.height, self._title(queued)
        headed = queued, queued.status, id(outcome), title.plain, title.spans, height
        if headed != self._headed:
            self._headed = headed
            self._show_ending(queued, outcome, title)
        width = self._lines.size.width or self.screen.size.width - 4
        judged = self._verdict.display
        status = [] if judged else status_lines(queued, self._load, width)
        room = max(7, height // (5 if judged else 3))
        scores = score_lines(state, self._guessing, width, room)
        gap = [text()] if status and scores and self.screen.has_class("-tall") else []
        self._lines.show([*status, *gap, *scores])

    def _title(self, queued: QueuedRun) -> Content:
        plan, started = queued.run.plan, queued.progress.started
        colour = model_style(self.app, short_name(started.label)) if started else ""
        data = started.data.name if started and self.screen.has_class("-wide") else ""
        about = filter(None, (suite_title(plan.suite), plan.profile, data))
        return text((name_of(queued), f"bold {colour}"), (f" · {' · '.join(about)}", MUTED))

    def _show_ending(
        self, queued: QueuedRun, outcome: "Outcome | LvwbError | None", title: Content
    ) -> None:
        ending, height = queued.progress.ending, self.screen.size.height
        self._failure.display = isinstance(ending, RunFailed) or isinstance(outcome, LvwbError)
        if isinstance(ending, RunFailed):
            self._failure.border_title = text(f"✗ {failure_title(queued)}")
            self._failure.update(failure(ending.error, can_retry=True))
        elif isinstance(outcome, LvwbError):
            self._failure.border_title = text("✗ This run could not be judged")
            self._failure.update(failure(outcome, can_retry=False))
        self.styles.max_height = max(4, height - _ROWS_BELOW)
        self._standing.show(None)
        self._verdict.show(None)
        self._progress.display, self._progress.border_title = True, title
        if outcome is None or isinstance(outcome, LvwbError):
            return
        if outcome.rival:
            rival, own = run_names([outcome.rival.result, outcome.run.result])
            bars = height >= 48
            self._standing.show(
                outcome.standing, f"{own} against {rival}", bars=bars, details=False
            )
        alone = not outcome.rival
        self._verdict.show(
            outcome.verdict, bars=alone or height >= 28, details=alone or height >= 40
        )
        finished = f"✓ Finished in {duration(queued.seconds)}"
        self._verdict.border_title = text((finished, GOOD), (" · ", MUTED), title)
        self._progress.display = height >= (48 if outcome.rival else 32)
        self._progress.border_title = "Every question"
        self.scroll_home(animate=False)
