"""The live run: progress, replies as they are written, the queue and the engine's log."""

from typing import ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Log, Static

from lvwb_tui.formatting import literal
from lvwb_tui.run.events import RunFinished
from lvwb_tui.run.queue import QueuedRun
from lvwb_tui.tui.dialogs import Confirm, Read
from lvwb_tui.tui.live.panes import ReplyStream, TrackProgress
from lvwb_tui.tui.live.status import STATUS_SIGNS, Load, headline, notes, setting_lines
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow, Tone

Pane = TypeVar("Pane", bound=Widget)

_QUEUE_COLUMNS = (GridColumn("Model", shrink_to=10), GridColumn("State"))
_TONES: dict[str, Tone] = {"running": "accent", "finished": "good", "failed": "bad"}
_NO_RUN = "Nothing is running.\n\nPress 1 to pick a model, or 2 to start the one in set-up."


class LivePage(Page):
    PLACE = "run"
    AUTO_FOCUS = "#queue"
    ABOUT = (
        "Each bar shows the share right so far, read carefully, with its 95% interval. "
        "JF100 and S1MB get their intervals when a track ends. Outcomes: **✓** right, "
        "**✗** wrong, **?** unparsed, **…** out of budget, **!** error. A time with **~** is what "
        "is left. Thinking is in italics behind **┆**. **↑↓** show another run of the queue.\n\n"
        "Every reply is stored as it arrives, so stopping loses only those being written."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "result", "Leaderboard", priority=True, tooltip="See this run's result"),
        Binding("p,space", "pause", "Pause", tooltip="Pause the run, or let it go on"),
        # Not s, which starts a run in set-up and may be pressed twice.
        Binding("x", "skip", "Skip", tooltip="Stop this model and go on to the next"),
        Binding("c", "cancel", "Cancel", tooltip="Stop the run and all that are queued"),
        Binding("r", "retry", "Resume", tooltip="Queue this run again, from where it stopped"),
        Binding("l", "log", "Log", tooltip="Show the engine's log, or the replies"),
        Binding("n", "notes", "Notes", show=False, tooltip="Read the notices, warnings and N/A"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._load = Load()
        self._queue = Grid(id="queue", empty="Press 1 to add models.").add_class("pane")
        self._followed: QueuedRun | None = None
        self._drawn: object = None
        self._statuses: object = None
        self._titles = text(), text()
        self._logged: tuple[QueuedRun | None, int] = (None, 0)

    def compose_body(self) -> ComposeResult:
        with Vertical(id="progress-pane", classes="pane"):
            yield Static(id="headline")
            yield TrackProgress(empty=_NO_RUN)
        with Horizontal(id="live-panes"):
            yield _titled(ReplyStream(classes="pane"), "Replies")
            yield _titled(Log(max_lines=2000, classes="pane"), "Engine log")
            with Vertical(id="live-side"):
                yield _titled(self._queue, "Queue")
                with _titled(VerticalScroll(id="notes-pane", classes="pane"), "Notes"):
                    yield Static(id="notes")

    @property
    def _shown(self) -> QueuedRun | None:
        key = self._queue.key
        return key if isinstance(key, QueuedRun) else None

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    @on(Grid.Highlighted, "#queue")
    def redraw(self) -> None:
        self._drawn = None
        self.tick()

    def tick(self) -> None:
        self._show_queue()
        queued = self._shown
        self.set_class(queued is None, "idle")
        if not queued:
            return
        moment = (queued, queued.status, queued.progress.events_seen, int(queued.seconds))
        if moment == self._drawn:
            return
        if self._drawn is None:
            self.refresh_bindings()
        self._drawn = moment
        self._show_run(queued)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        status = self._shown.status if self._shown else ""
        return {
            "result": status == "finished",
            "pause": self.state.queue.current is not None,
            "skip": status in ("waiting", "running", "paused") and len(self.state.queue.runs) > 1,
            "cancel": self.state.queue.current is not None,
            "retry": status in ("stopped", "failed"),
            "log": bool(status),
            "notes": bool(status),
        }.get(action, True)

    @on(Grid.Chosen, "#queue")
    async def action_result(self) -> None:
        if self._shown and isinstance(ending := self._shown.progress.ending, RunFinished):
            self.state.newest_result = ending.path
            await self.app.run_action("go('board')")

    def action_pause(self) -> None:
        if current := self.state.queue.current:
            current.run.pause(not current.run.paused)
            self.tick()

    def action_skip(self) -> None:
        if self._shown:
            self.state.queue.skip(self._shown)
            self.hurry()

    def action_cancel(self) -> None:
        def cancel(sure: bool | None) -> None:
            if sure:
                self.state.queue.cancel()
                self.hurry()

        waiting = sum(queued.status == "waiting" for queued in self.state.queue.runs)
        if not waiting:  # one key takes it up again, so there is nothing to ask
            cancel(True)
            return
        body = f"This stops the run and the {waiting} waiting behind it."
        self.app.push_screen(Confirm("Cancel the queue?", body, "Cancel all", "Go on"), cancel)

    def action_retry(self) -> None:
        if self._shown:
            self.state.queue.retry(self._shown)
            self.hurry()

    def action_log(self) -> None:
        # A class on the screen would restyle every widget, and moving the focus redraws the footer.
        log, replies = self.query_one(Log), self.query_one(ReplyStream)
        log.display, replies.display = replies.display, log.display
        self.call_after_refresh((log if log.display else self._queue).focus)
        self.call_after_refresh(self.redraw)

    def action_notes(self) -> None:
        if self._shown:
            self.app.push_screen(Read("Notes", notes(self._shown)))

    def _show_queue(self) -> None:
        queue, grid = self.state.queue, self._queue
        statuses = [(queued, queued.status) for queued in queue.runs]
        if statuses == self._statuses:
            return
        self._statuses, self._drawn = statuses, None
        rows = []
        settings = setting_lines([queued.run.plan for queued in queue.runs])
        for (queued, status), line in zip(statuses, settings, strict=True):
            state = Cell(f"{STATUS_SIGNS[status]} {status}", _TONES.get(status, "muted"))
            rows.append(GridRow(queued, [queued.name, state]))
            rows.append(GridRow(None, [Cell(f"  {line}", "muted")], heading=True))
        grid.show(_QUEUE_COLUMNS, rows)
        self.set_class(len(statuses) > 1, "queued")
        latest = queue.current or self._followed or (queue.runs[-1] if queue.runs else None)
        if latest is not self._followed:
            self._followed = latest
            grid.go_to(latest)

    def _show_run(self, queued: QueuedRun) -> None:
        state, pane = queued.progress, self.query_one("#progress-pane")
        started = state.started
        title = text(started.label if started else queued.name)
        about = [
            queued.run.plan.suite,
            queued.run.plan.profile,
            started.data.name if started else "",
        ]
        if self.has_class("-narrow") and (state.notices or (started and started.not_applicable)):
            about.append("n for notes")
        subtitle = text(" · ".join(filter(None, about)))
        if (title, subtitle) != self._titles:
            self._titles = pane.border_title, pane.border_subtitle = title, subtitle
        self._update("#headline", headline(queued, self._load), layout=bool(state.ending))
        self._update("#notes", notes(queued), layout=True)
        progress = self.query_one(TrackProgress)
        progress.empty = ""
        sets = sum(len(track.sets) + 1 for track in state.tracks.values())
        progress.show_progress(state, every_set=sets + 18 <= self.size.height)
        if self.query_one(Log).display:
            self._show_log(queued)
        else:
            self.query_one(ReplyStream).show_progress(state, queued.run.plan.parallel)

    def _show_log(self, queued: QueuedRun) -> None:
        log, state = self.query_one(Log), queued.progress
        logged, count = self._logged
        if logged is not queued:
            log.clear()
            count = 0
        if new := state.lines_logged - count:
            log.write_lines(literal(line) for line in list(state.log)[-new:])
        self._logged = queued, state.lines_logged

    def _update(self, selector: str, content: Content, *, layout: bool) -> None:
        """Update a widget only if it changed, and lay the screen out only if that is needed."""
        widget = self.query_one(selector, Static)
        if content != widget.content:
            widget.update(content, layout=layout or widget.size.height > 1)


def _titled(widget: Pane, title: str) -> Pane:
    widget.border_title = title
    return widget
