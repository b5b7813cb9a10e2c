"""The queue in a few words, for the top line of the other screens."""

from textual.content import Content

from lvwb_tui.formatting import duration, one_line
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import ACCENT, MUTED, text


def queue_status(state: AppState, place: str) -> Content:
    study, queued = state.study, state.queue.current
    if study and study.started and not study.over:
        return text() if place == "choose" else text(("● ", ACCENT), one_line(study.progress))
    if not queued or place == "run":
        return text()
    track = queued.tally.current
    if queued.status != "running" or not track:
        return text(("● ", ACCENT), queued.status)
    left = "" if track.seconds_left is None else f" · {duration(track.seconds_left)}"
    progress = f"{track.outline.name} {track.count.done}/{track.count.total}"
    return text(("● ", ACCENT), progress, (left, MUTED))
