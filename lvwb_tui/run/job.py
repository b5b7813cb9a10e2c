"""Runs slow work on a thread that can be paused and cancelled: a run, a race or a sweep."""

import threading
import traceback

from lvwb_tui.engines.base import Engine
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.sandbox import stopped_by


class Control:
    """Carries a pause or a cancel from any thread to the one that does the work."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._engine: Engine | None = None
        self.paused = False
        self.cancelled = False

    def pause(self, paused: bool) -> None:
        with self._changed:
            self.paused = paused
            self._changed.notify_all()

    def cancel(self) -> None:
        with self._changed:
            self.cancelled = True
            if self._engine:
                self._engine.interrupt()
            self._changed.notify_all()

    def watch(self, engine: Engine | None) -> None:
        """Name the engine that a cancel interrupts. Take it back before closing it."""
        with self._changed:
            self._engine = engine

    def checkpoint(self) -> None:
        """Wait out a pause, and raise once cancelled."""
        with self._changed:
            self._changed.wait_for(lambda: self.cancelled or not self.paused)
            if self.cancelled:
                raise Cancelled


class Job:
    """Work that loads models, on a thread of its own. A subclass supplies `work`."""

    def __init__(self) -> None:
        self.control = Control()
        self._thread = threading.Thread(target=self._on_thread, name="lvwb-job", daemon=True)

    def _on_thread(self) -> None:
        with stopped_by(lambda: self.control.cancelled):
            self.work()

    def work(self) -> None:
        raise NotImplementedError

    @property
    def started(self) -> bool:
        return self._thread.ident is not None

    @property
    def paused(self) -> bool:
        return self.control.paused

    @property
    def cancelled(self) -> bool:
        return self.control.cancelled

    @property
    def over(self) -> bool:
        """Whether it has ended, or was cancelled before its turn."""
        return not self._thread.is_alive() if self.started else self.cancelled

    def start(self) -> None:
        if not self.started:
            self._thread.start()

    def pause(self, paused: bool = True) -> None:
        self.control.pause(paused)

    def cancel(self) -> None:
        """Stop promptly, from any thread. Finished replies stay in the journal."""
        self.control.cancel()

    def wait(self, seconds: float | None = None) -> None:
        if self.started:
            self._thread.join(seconds)


def explained(error: Exception) -> LvwbError:
    """Turn a bug into a message, so that it does not take the other jobs or the app with it."""
    if isinstance(error, LvwbError):
        return error
    where = traceback.extract_tb(error.__traceback__)[-1]
    message = LvwbError(
        f"lvwb met an error of its own: {type(error).__name__}: {error} "
        f"({where.filename}, line {where.lineno}).",
        "Please report it with the log; finished replies are kept.",
    )
    message.__cause__ = error
    return message
