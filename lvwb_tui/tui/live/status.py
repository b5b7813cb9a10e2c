"""The lines at the top of the live screen: what a run is doing, or how it ended."""

from collections.abc import Sequence

import psutil
from textual.content import Content

from lvwb_tui.formatting import byte_size, counted, duration, not_applicable_lines, one_line
from lvwb_tui.plan import OPTIONS, Plan, changed_options, flag_of, option_text
from lvwb_tui.run.events import Preparing, RunCancelled, RunFailed, RunFinished
from lvwb_tui.run.plans import MODEL_FIELDS
from lvwb_tui.run.queue import QueuedRun
from lvwb_tui.tui.state import AppState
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
    status, state = queued.status, queued.progress
    style = f"bold {_STATUS_STYLES.get(status, WARN)}"
    lead = text((f"{STATUS_SIGNS[status]} {status.capitalize()}", style))
    match state.ending:
        case RunFinished():
            after = f" in {duration(queued.seconds)}. "
            return text(lead, after, ("Press enter to see it on the leaderboard.", "bold"))
        case RunFailed(error):
            return text(lead, f". {error.cause} ", (error.next_step, "bold"))
        case RunCancelled():
            return text(lead, ". Finished replies are kept. ", ("Press r to go on.", "bold"))
    if status == "waiting":
        return text(lead, " for the runs before it.")
    if state.preparing and status == "running":
        return _preparing(state.preparing)
    parts = [duration(queued.seconds), _time_left(queued), load.describe()]
    return text(lead, "  ", " · ".join(filter(None, parts)))


def notes(queued: QueuedRun) -> Content:
    state = queued.progress
    rows: list[Part] = [
        (f"{name}: {warning}", WARN)
        for name, track in state.tracks.items()
        for warning in (track.scores.warnings if track.scores else ())
    ]
    rows += state.notices
    if state.started:
        rows += [(line, MUTED) for line in not_applicable_lines(state.started.not_applicable)]
    return lines(*(text(("• ", MUTED), row) for row in rows)) or text((_NO_NOTES, MUTED))


def _preparing(step: Preparing) -> Content:
    if not step.total:
        return text((f"{step.activity}…", ACCENT))
    amount = f" {byte_size(step.done)} of {byte_size(step.total)}  "
    return text(bar(step.done / step.total, 20), amount, (step.activity, ACCENT))


def _time_left(queued: QueuedRun) -> str:
    state = queued.progress
    if (seconds := state.seconds_left()) is not None:
        return f"about {duration(seconds)} left"
    if state.current and state.current.seconds_left is not None:
        return f"about {duration(state.current.seconds_left)} left in {state.current.outline.name}"
    return "measuring the pace"


def setting_lines(plans: Sequence[Plan]) -> list[str]:
    """Name each plan's suite and profile, and the flags that tell it from similar plans."""
    options = [name for name in OPTIONS if name not in MODEL_FIELDS]
    found = []
    for plan in plans:
        alike = [p for p in plans if (p.suite, p.profile) == (plan.suite, plan.profile)]
        flags = [
            flag_of(name) if value is True else f"{flag_of(name)} {option_text(value)}"
            for name, value in changed_options(plan).items()
            if name in options and any(getattr(other, name) != value for other in alike)
        ]
        found.append(one_line(" · ".join([plan.suite, plan.profile, *flags])))
    return found


def quit_warning(state: AppState) -> str:
    """Say what quitting does to the work in the queue."""
    statuses = [queued.status for queued in state.queue.runs if not queued.progress.ending]
    waiting, sentences = statuses.count("waiting"), []
    if state.study and not state.study.over:
        sentences.append("Models are being compared or timed. Only a speed test keeps nothing.")
    if waiting < len(statuses):
        sentences.append(
            "A run is in progress. Its replies are kept, and the next start offers to resume it."
        )
    if waiting:
        sentences.append(f"The {counted(waiting, 'run')} in the queue will be offered again.")
    return " ".join(sentences)


def queue_status(state: AppState, place: str) -> Content:
    study, queued = state.study, state.queue.current
    if study and study.started and not study.over:
        doing = "paused" if study.paused else one_line(study.progress)
        return text() if place == "choose" else text(("● ", ACCENT), doing)
    if not queued or place == "run":
        return text()
    track = queued.progress.current
    if queued.status != "running" or not track:
        return text(("● ", ACCENT), queued.status)
    left = "" if track.seconds_left is None else f" · {duration(track.seconds_left)}"
    progress = f"{track.outline.name} {track.count.done}/{track.count.total}"
    return text(("● ", ACCENT), progress, (left, MUTED))
