"""A run on its own thread, and the stream of its events."""

import queue
import threading
import traceback
from collections.abc import Iterator

from lvwb_tui.engines.registry import Opener, open_model
from lvwb_tui.errors import LvwbError
from lvwb_tui.run.control import Control
from lvwb_tui.run.events import Ending, EngineLogged, Event, RunFailed
from lvwb_tui.run.plan import Plan
from lvwb_tui.run.worker import Worker


class Run:
    """Iterate it to do the work. The last event is `RunFinished`, `RunFailed` or `RunCancelled`.

    Ignore kinds of event that you do not know: later releases may add some.
    """

    def __init__(self, plan: Plan, *, resumes: str = "", opener: Opener = open_model) -> None:
        self.plan = plan
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._control = Control()
        self._worker = Worker(plan, self._control, self._events.put, opener, resumes)
        self._thread = threading.Thread(target=self._work, name="lvwb-run", daemon=True)
        self._ended = False

    def __iter__(self) -> Iterator[Event]:
        """Leaving the loop early cancels the run."""
        self.start()
        try:
            while not self._ended:
                yield from self.drain(wait=0.2)  # a wait without end would block Ctrl-C on Windows
        finally:
            self.cancel()
            self.wait()

    def cancel(self) -> None:
        """Stops promptly, from any thread. Finished replies stay in the journal."""
        self._control.cancel()

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def drain(self, wait: float = 0) -> list[Event]:
        """The events so far, waiting up to `wait` seconds for the first."""
        events: list[Event] = []
        try:
            while True:
                events.append(self._events.get(timeout=0 if events else wait))
        except queue.Empty:
            self._ended |= any(isinstance(event, Ending) for event in events)
            return events

    def wait(self, seconds: float | None = None) -> None:
        if self._thread.ident is not None:
            self._thread.join(seconds)

    @property
    def cancelled(self) -> bool:
        return self._control.cancelled

    @property
    def paused(self) -> bool:
        return self._control.paused

    def pause(self, paused: bool = True) -> None:
        self._control.pause(paused)

    def _work(self) -> None:
        try:
            ending = self._worker.work()
        except Exception as bug:  # a queue of other models may be waiting behind this run
            for line in traceback.format_exc().splitlines():
                self._events.put(EngineLogged(line))
            error = LvwbError(
                f"lvwb met an error of its own: {type(bug).__name__}: {bug}.",
                "Please report it with the log; finished replies are kept.",
            )
            error.__cause__ = bug
            ending = RunFailed(error, self._worker.run_id, is_bug=True)
        self._events.put(ending)
