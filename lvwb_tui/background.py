"""Runs blocking work in a thread that can be abandoned, so that cancelling is prompt."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

_TICK_SECONDS = 0.1


def run_in_background(work: Callable[[threading.Event], T], tick: Callable[[], None]) -> T:
    """Return the result of `work`, calling `tick` until it is there.

    If `tick` raises, the event that `work` was given is set to ask it to stop.
    """
    outcome: Future[T] = Future()
    abandoned = threading.Event()

    def run() -> None:
        try:
            outcome.set_result(work(abandoned))
        except Exception as error:
            outcome.set_exception(error)

    tick()
    threading.Thread(target=run, name="lvwb-background", daemon=True).start()
    try:
        while not wait([outcome], _TICK_SECONDS).done:
            tick()
    finally:
        abandoned.set()
        # The program may be about to exit, so the work gets a moment to delete its partial files.
        wait([outcome], 2 * _TICK_SECONDS)
    return outcome.result()
