"""Lists the queue's runs. The run screen shows the one under the cursor."""

from lvwb_tui.naming import short_name
from lvwb_tui.run.queue import QueuedRun, RunQueue
from lvwb_tui.tui.live.status import STATUS_SIGNS, name_of, setting_lines
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow, Tone

_COLUMNS = (GridColumn("Model", shrink_to=10), GridColumn("State"))
_TONES: dict[str, Tone] = {"running": "accent", "finished": "good", "failed": "bad"}


class QueueList(Grid):
    def __init__(self) -> None:
        super().__init__(id="queue")
        self.add_class("pane")
        self.border_title = "Queue"
        self._listed: object = None
        self._followed: QueuedRun | None = None

    @property
    def chosen(self) -> QueuedRun | None:
        return self.key if isinstance(self.key, QueuedRun) else None

    def show_queue(self, queue: RunQueue) -> bool:
        """List the runs, move to one that has just begun, and tell whether anything changed."""
        listed = [(queued, queued.status, name_of(queued)) for queued in queue.runs]
        if listed == self._listed:
            return False
        self._listed, rows = listed, []
        settings = setting_lines([queued.run.plan for queued in queue.runs])
        for (queued, status, name), line in zip(listed, settings, strict=True):
            started = queued.progress.started
            model = Cell(name, model=short_name(started.label) if started else "")
            state = Cell(f"{STATUS_SIGNS[status]} {status}", _TONES.get(status, "muted"))
            rows.append(GridRow(queued, [model, state]))
            if len(set(settings)) > 1:
                rows.append(GridRow(None, [Cell(f"  {line}", "muted")], heading=True))
        self.show(_COLUMNS, rows)
        latest = queue.current or self._followed or (queue.runs[-1] if queue.runs else None)
        if latest is not self._followed:
            self._followed = latest
            self.go_to(latest)
        return True
