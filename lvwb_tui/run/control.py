"""Pausing and cancelling, from one thread, the work on another."""

import threading

from lvwb_tui.engines.base import Engine
from lvwb_tui.errors import Cancelled


class Control:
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
        """Names the engine that a cancel interrupts. Take it back before closing it."""
        with self._changed:
            self._engine = engine

    def checkpoint(self) -> None:
        """Waits out a pause, and raises once cancelled."""
        with self._changed:
            self._changed.wait_for(lambda: self.cancelled or not self.paused)
            if self.cancelled:
                raise Cancelled
