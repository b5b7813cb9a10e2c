"""Shows a run's progress on a plain terminal, on stderr."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lvwb_tui.cli.output import INTERRUPTED, note
from lvwb_tui.engines.aborts import on_native_abort
from lvwb_tui.formatting import (
    counted,
    duration,
    one_line,
)
from lvwb_tui.naming import short_name, track_title
from lvwb_tui.records import TIMED_ONLY
from lvwb_tui.run import events
from lvwb_tui.run.job import Job
from lvwb_tui.run.progress_state import ProgressState
from lvwb_tui.run.runner import Run

PIPE_SECONDS = 15  # between progress lines in a log


@contextmanager
def watching(work: Job) -> Iterator["StatusLine"]:
    """Yield a status line, and let Ctrl-C cancel the work meanwhile."""

    def interrupt(*_: object) -> None:
        if work.cancelled:  # asked twice: whatever is stuck, the journal is safe
            os._exit(INTERRUPTED)
        work.cancel()

    line = StatusLine()
    previous = signal.signal(signal.SIGINT, interrupt)
    on_native_abort(lambda advice: note(f"\n{advice}"))
    try:
        yield line
    finally:
        signal.signal(signal.SIGINT, previous)
        line.clear()


def follow(run: Run) -> events.Ending:
    state = ProgressState()
    with watching(run) as line:
        for event in run:
            state.add(event)
            print_event(event, state, line)
    assert state.ending
    if isinstance(state.ending, events.RunFailed) and state.ending.is_bug:
        note("\n".join(list(state.log)[-40:]))
    return state.ending


def print_event(event: events.Event, state: ProgressState, line: "StatusLine") -> None:
    if remark := _remark(event):
        line.clear()
        note(remark)
    elif isinstance(event, events.Preparing | events.Judging):
        line.show(state.progress_line(), event.activity)
    elif isinstance(event, events.Paced):
        line.show(state.progress_line(), event.track)


class StatusLine:
    """A line that is rewritten in place on a terminal, and repeated now and then in a pipe."""

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._width = 0
        self._topic = ""
        self._shown_at = 0.0

    def show(self, text: str, topic: str) -> None:
        pause = 0.2 if self._in_place else PIPE_SECONDS
        if topic == self._topic and time.monotonic() - self._shown_at < pause:
            return
        self._topic, self._shown_at = topic, time.monotonic()
        if self._in_place:
            self._write(one_line(text)[: shutil.get_terminal_size().columns - 1])
        else:
            note(one_line(text))

    def clear(self) -> None:
        if self._width:
            self._write("")

    def _write(self, text: str) -> None:
        print(f"\r{text:<{self._width}}\r", end="", file=sys.stderr, flush=True)
        self._width = len(text)


def _remark(event: events.Event) -> str:
    match event:
        case events.Noticed():
            return event.text
        case events.RunStarted():
            work = ", ".join(
                f"{track_title(t.name)} ({counted(t.total, t.unit.replace('item', 'question'))})"
                for t in event.tracks
            )
            name = one_line(short_name(event.label))
            return f"Run {event.run_id}: {name} on {event.data.name}: {work}"
        case events.TrackFinished() if event.scores.unscored != TIMED_ONLY:
            scores = event.scores
            took = f" in {duration(scores.wall_seconds)}" if scores.wall_seconds else ""
            how = " (sampled)" if scores.adapter == "sampled" else ""
            noun = "text" if scores.metric.lower_is_better else "question"
            score, asked = scores.shown(scores.metric)[0], counted(scores.n, noun)
            return f"{track_title(event.track)}: {score} on {asked}{took}{how}"
    return ""
