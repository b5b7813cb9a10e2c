"""The lines at the top of the live screen: what a run is doing, or how it ended."""

import psutil
from textual.content import Content

from lvwb_tui.formatting import byte_size, duration, not_applicable_lines
from lvwb_tui.run.events import Preparing, RunCancelled, RunFailed, RunFinished
from lvwb_tui.run.run_queue import QueuedRun
from lvwb_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, Part, bar, lines, text

STATUS_SIGNS = {
    "waiting": "·",
    "running": "▶",
    "paused": "‖",
    "stopping": "■",
    "stopped": "■",
    "finished": "✓",
    "failed": "✗",
}
_STATUS_STYLES = {"running": ACCENT, "finished": GOOD, "failed": BAD, "waiting": MUTED}
_NO_NOTES = "Nothing to note. Press l for the engine's log."


class Load:
    """This process's share of the machine since the last look."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._process.cpu_percent()

    def describe(self) -> str:
        share = self._process.cpu_percent() / (psutil.cpu_count() or 1)
        return f"CPU {min(share, 100):.0f}% · {byte_size(self._process.memory_info().rss)}"


def headline(queued: QueuedRun, load: Load) -> Content:
    status, tally = queued.status, queued.tally
    style = f"bold {_STATUS_STYLES.get(status, WARN)}"
    lead = text((f"{STATUS_SIGNS[status]} {status.capitalize()}", style))
    match tally.ending:
        case RunFinished():
            after = f" in {duration(queued.seconds)}. "
            return text(lead, after, ("Press enter to see it on the leaderboard.", "bold"))
        case RunFailed(error):
            return text(lead, f". {error.cause} ", (error.next_step, "bold"))
        case RunCancelled():
            return text(lead, ". Finished replies are kept. ", ("Press r to go on.", "bold"))
    if status == "waiting":
        return text(lead, " for the runs before it.")
    if tally.preparing and status == "running":
        return _preparing(tally.preparing)
    parts = [duration(queued.seconds), _time_left(queued), load.describe()]
    return text(lead, "  ", " · ".join(filter(None, parts)))


def notes(queued: QueuedRun) -> Content:
    tally = queued.tally
    rows: list[Part] = [
        (f"{name}: {warning}", WARN)
        for name, track in tally.tracks.items()
        for warning in (track.scores.warnings if track.scores else ())
    ]
    rows += tally.notices
    if tally.started:
        rows += [(line, MUTED) for line in not_applicable_lines(tally.started.not_applicable)]
    return lines(*(text(("• ", MUTED), row) for row in rows)) or text((_NO_NOTES, MUTED))


def _preparing(step: Preparing) -> Content:
    if not step.total:
        return text((f"{step.activity}…", ACCENT))
    amount = f" {byte_size(step.done)} of {byte_size(step.total)}  "
    return text(bar(step.done / step.total, 20), amount, (step.activity, ACCENT))


def _time_left(queued: QueuedRun) -> str:
    tally = queued.tally
    if (seconds := tally.seconds_left()) is not None:
        return f"about {duration(seconds)} left"
    if tally.current and tally.current.seconds_left is not None:
        return f"about {duration(tally.current.seconds_left)} left in {tally.current.outline.name}"
    return "measuring the pace"
