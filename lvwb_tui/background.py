"""Runs blocking work in a thread that can be abandoned, so that cancelling is prompt."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

_TICK_SECONDS = 0.1


def start_daemon(call: Callable[[], T]) -> Future[T]:
    """Start a call on a daemon thread, which does not keep the program from exiting."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="lvwb-background", daemon=True).start()
    return outcome


async def detached(call: Callable[..., T], *arguments: object) -> T:
    """Await a slow call in the app, which would wait for one of Textual's threads on quitting."""
    import asyncio

    return await asyncio.wrap_future(start_daemon(lambda: call(*arguments)))


def run_in_background(work: Callable[[threading.Event], T], tick: Callable[[], None]) -> T:
    """Return the result of `work`, calling `tick` until it is there.

    If `tick` raises, the event that `work` was given is set to ask it to stop.
    """
    abandoned = threading.Event()
    tick()
    outcome = start_daemon(lambda: work(abandoned))
    try:
        while not wait([outcome], _TICK_SECONDS).done:
            tick()
    finally:
        abandoned.set()
        # The program may be about to exit, so the work gets a moment to delete its partial files.
        wait([outcome], 2 * _TICK_SECONDS)
    return outcome.result()
