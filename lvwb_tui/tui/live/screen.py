"""The run screen: progress and answers as they arrive, and at the end the verdict."""

from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Static

from lvwb_tui.analysis.verdicts.base import Action
from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import USUAL_PARALLEL
from lvwb_tui.records import Prediction
from lvwb_tui.run.events import RunFinished
from lvwb_tui.run.job import explained
from lvwb_tui.run.queue import QueuedRun
from lvwb_tui.store.results import SavedRun, load_predictions
from lvwb_tui.tui.dialogs import Confirm, Read
from lvwb_tui.tui.inspector.items import Inspected
from lvwb_tui.tui.inspector.screen import InspectorPage
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.live.feed import Feed
from lvwb_tui.tui.live.lines import Lines
from lvwb_tui.tui.live.queue_list import QueueList
from lvwb_tui.tui.live.replies import EngineLog, reply_lines
from lvwb_tui.tui.live.scores import set_lines
from lvwb_tui.tui.live.status import idle_text, name_of, notes
from lvwb_tui.tui.live.summary import Summary
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import AppState, RivalWanted, RunsRequested
from lvwb_tui.tui.widgets.grid import Grid

if TYPE_CHECKING:
    from lvwb_tui.tui.live.outcome import Outcome


class RunInspector(InspectorPage):
    PLACE = "run"


class LivePage(Page):
    PLACE = "run"
    AUTO_FOCUS = "#feed"
    ABOUT = """\
Each track shows its score so far as a dot `●` on its likely range `━`. The mark `┊` is where
guessing lies, which is an estimate until the track ends. Below it is a cell for each question:
`✓` right, `✗` wrong, `?` unparsed, `…` out of budget, `!` error. Where they do not all fit, a cell
is a bar of the share right among several. Thinking is in italics behind `┆`.

A finished run opens with its verdict, and with how it stands against a rival that was asked the
same questions. Tab moves between the verdict, the answers and the queue.

Every reply is stored as it arrives, so stopping loses only those being written.
"""
    TERMS = ("verdict", "guessing", "likely range", "track", "set", "case", "unparsed", "speed")
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("more", "More", "Ask more questions"),
        bind("control", "Control", "Run it again with blank pictures, or real ones", show=False),
        bind("add", "Rival", "Choose another model to ask the same questions"),
        bind("compare", "Compare", "Compare this run with its rival"),
        bind("start", "Go on", "Go on from where this run paused or stopped"),
        bind("start", "Try again", "Queue this run again", action="try_again"),
        bind("pause", "Pause", "Pause the run"),
        bind("stop", "Stop", "Stop this run, and go on to the next in the queue"),
        bind("stop_all", "Stop all", "Stop the run and all that are queued"),
        bind("inspect", "Mistakes", "See the questions that the model got wrong"),
        bind("open", "Open", "Open this answer in the inspector", priority=True),
        bind(
            "open", "Leaderboard", "See this run among the others", action="result", priority=True
        ),
        Binding("tab", "next_pane", "Pane", tooltip="Move to the next pane"),
        bind("log", "Log", "Show the engine's log, or the answers"),
        bind("notes", "Notes", "Read the notices and warnings, and what was not run"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._summary, self._feed, self._queue = Summary(), Feed(), QueueList()
        self._log = EngineLog()
        self._replies = Lines(id="replies", classes="pane")
        self._sets = Lines(id="sets", classes="pane")
        self._notes = Static()
        self._notes_pane = VerticalScroll(self._notes, id="notes", classes="pane", can_focus=False)
        self._replies.border_title, self._notes_pane.border_title = "Being written", "Notes"
        self._side = Vertical(self._queue, self._sets, self._notes_pane, id="live-side")
        self._outcomes: dict[QueuedRun, Outcome | LvwbError | None] = {}  # None while worked out
        self._drawn: object = None
        self._phase: object = None

    def compose_body(self) -> ComposeResult:
        yield Static(id="idle", classes="pane")
        yield self._summary
        with Horizontal(id="live-panes"):
            yield Vertical(self._feed, self._log, self._replies, id="live-main")
            yield self._side

    @property
    def _outcome(self) -> "Outcome | None":
        found = self._outcomes.get(self._queue.chosen) if self._queue.chosen else None
        return None if isinstance(found, LvwbError) else found

    def on_mount(self) -> None:
        self.watch(self.app, "theme", self.redraw, init=False)

    def on_screen_resume(self) -> None:
        self.query_one("#idle", Static).update(idle_text(self.state))
        self.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    @on(Grid.Highlighted, "#queue")
    def redraw(self) -> None:
        self._drawn = None
        self.tick()

    def tick(self) -> None:
        if not self.is_active:  # the inspector or a dialog covers it
            return
        if self._queue.show_queue(self.state.queue):
            self._drawn = None
        queued = self._queue.chosen
        self.set_class(queued is None, "idle")
        if not queued:
            return
        moment = queued, queued.progress.events_seen, int(queued.seconds), self._summary.sizes
        if moment != self._drawn:
            self._drawn = moment
            self._show_run(queued)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        queued, outcome, queue = self._queue.chosen, self._outcome, self.state.queue
        status = queued.status if queued else ""
        current = queue.current.status if queue.current else ""
        opens = self._feed.has_focus and self._feed.prediction is not None
        return {
            "more": bool(outcome and outcome.step("more")),
            "control": bool(outcome and outcome.step("control")),
            "add": status == "finished",
            "compare": bool(outcome and outcome.rival),
            "start": status == "stopped" or (current == "paused" and status != "failed"),
            "try_again": status == "failed",
            "pause": current == "running",
            "stop": status in ("waiting", "running", "paused"),
            "stop_all": sum(not other.progress.ending for other in queue.runs) > 1,
            "inspect": bool(queued and queued.progress.first_with_mistakes),
            "open": opens,
            "result": status == "finished" and not opens,
            "next_pane": status == "finished" or len(queue.runs) > 1,
            "log": bool(status),
            "notes": bool(queued and notes(queued)),
        }.get(action, True)

    def action_control(self) -> None:
        self.action_more("control")

    def action_more(self, action: Action = "more") -> None:
        if self._outcome and (step := self._outcome.step(action)):
            self.post_message(
                RunsRequested([(plan.name or plan.model, plan) for plan in step.plans])
            )

    def action_add(self) -> None:
        if queued := self._queue.chosen:
            self.post_message(RivalWanted(queued.run.plan))

    def action_compare(self) -> None:
        from lvwb_tui.tui.compare.screen import ComparePage  # numpy is slow to import

        if (outcome := self._outcome) and outcome.rival:
            self.app.push_screen(ComparePage(self.state, outcome.rival, outcome.run))

    def action_start(self) -> None:
        queued, current = self._queue.chosen, self.state.queue.current
        if queued and queued.progress.ending and queued.status != "finished":
            self.state.queue.retry(queued)
        elif current:
            current.run.pause(False)
        self.hurry()

    action_try_again = action_start

    def action_pause(self) -> None:
        if current := self.state.queue.current:
            current.run.pause()
            self.tick()

    def action_stop(self) -> None:
        if queued := self._queue.chosen:
            self.state.queue.skip(queued)
            self.hurry()

    def action_stop_all(self) -> None:
        def stop(sure: bool | None) -> None:
            if sure:
                self.state.queue.cancel()
                self.hurry()

        waiting = sum(queued.status == "waiting" for queued in self.state.queue.runs)
        body = f"This stops the run and the {waiting} waiting behind it."
        self.app.push_screen(Confirm("Stop the queue?", body, "Stop all", "Go on"), stop)

    def action_inspect(self) -> None:
        if (queued := self._queue.chosen) and (track := queued.progress.first_with_mistakes):
            self.app.push_screen(RunInspector(self.state, _inspected(queued), track, mistakes=True))

    @on(Grid.Chosen, "#feed")
    def action_open(self) -> None:
        if (queued := self._queue.chosen) and (p := self._feed.prediction):
            self.app.push_screen(RunInspector(self.state, _inspected(queued), p.track, at=p))

    @on(Grid.Chosen, "#queue")
    async def action_result(self) -> None:
        if (queued := self._queue.chosen) and (finished := queued.progress.finished):
            self.state.newest_result = finished.path
            await self.app.run_action("go('board')")

    def action_next_pane(self) -> None:
        self.focus_next()

    def action_log(self) -> None:
        # A class on the screen would restyle every widget, and moving the focus redraws the footer.
        self._log.display, self._feed.display = self._feed.display, self._log.display
        self.call_after_refresh((self._log if self._log.display else self._feed).focus)
        self.call_after_refresh(self.redraw)

    def action_notes(self) -> None:
        if queued := self._queue.chosen:
            self.app.push_screen(Read("Notes", notes(queued)))

    def _show_run(self, queued: QueuedRun) -> None:
        state = queued.progress
        if state.finished and queued not in self._outcomes:
            self._outcomes[queued] = None
            self._judge(queued, state.finished)
        self._summary.show(queued, self._outcomes.get(queued))
        if self._log.display:
            self._log.show_progress(state)
        else:
            self._feed.show_progress(state)
        writes = not state.ending and bool(state.current and state.current.writes)
        self._replies.display = writes
        if writes:
            at_once = queued.run.plan.parallel or USUAL_PARALLEL
            room = 2 * max(1, min(self.size.height // 13, at_once + 1))
            self._replies.show(reply_lines(state, self._replies.size.width, room))
        self._show_side(queued)
        self._show_keys(queued)

    def _show_side(self, queued: QueuedRun) -> None:
        state, wide = queued.progress, not self.has_class("-narrow")
        track = state.current or max(state.tracks.values(), key=lambda t: len(t.sets), default=None)
        noted = notes(queued)
        self._queue.display = len(self.state.queue.runs) > 1
        self._sets.display = wide and bool(track and len(track.sets) > 1)
        self._notes_pane.display = wide and bool(noted)
        self._side.display = any(pane.display for pane in self._side.children)
        if track and self._sets.display:
            if (title := f"Sets of {track.title}") != self._sets.border_title:
                self._sets.border_title = title
            self._sets.show(set_lines(track, self._sets.size.width, max(3, self.size.height // 4)))
        if noted != self._notes.content:
            self._notes.update(noted)

    def _show_keys(self, queued: QueuedRun) -> None:
        """Renew the footer, and draw again after the layout, when the run enters a new phase."""
        state = queued.progress
        ended = self._summary.can_focus = queued.status == "finished"
        phase = (
            queued,
            [other.status for other in self.state.queue.runs],
            [pane.display for pane in (self._replies, self._side, self._sets)],
            (bool(state.marked), bool(state.first_with_mistakes), bool(self._notes.content)),
            bool(self._outcome),
        )
        if phase == self._phase:
            return
        self._phase = phase
        if not (self._queue.has_focus or self._log.display):
            if ended and queued is not self._summary.opened:
                self.set_focus(self._summary)
            elif not ended:
                self.set_focus(self._feed)
        self._summary.opened = queued if ended else None
        self.refresh_bindings()
        self.call_after_refresh(self.redraw)

    @work(description="judge")
    async def _judge(self, queued: QueuedRun, finished: RunFinished) -> None:
        runs = self.state.queue.runs
        endings = (other.progress.finished for other in runs[: runs.index(queued)])
        earlier = [SavedRun(ending.result, ending.path) for ending in endings if ending]

        def judge() -> "Outcome":
            from lvwb_tui.tui.live.outcome import outcome_of  # numpy is slow to import

            return outcome_of(finished.path, earlier, queued.rival)

        try:
            self._outcomes[queued] = await detached(judge)
        except Exception as error:  # the rest of the queue must go on
            self._outcomes[queued] = explained(error)
        self.redraw()


def _inspected(queued: QueuedRun) -> Inspected:
    state = queued.progress
    if finished := state.finished:
        return Inspected.saved(finished.result, partial(load_predictions, finished.path))
    so_far: list[Prediction] = [p for track in state.tracks.values() for p in track.predictions]
    metrics = {name: [track.metric] for name, track in state.tracks.items() if track.predictions}
    return Inspected(f"{name_of(queued)}, so far", metrics, lambda: so_far)
