"""Waits on the network from a thread that can be left behind, so that cancelling is prompt."""

import queue
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")

_TICK_SECONDS = 0.1


def in_background(
    source: Generator[T, None, None], tick: Callable[[], None]
) -> Generator[T, None, None]:
    """The items of `source`, with `tick` called throughout any wait. `tick` may raise."""
    handed: queue.Queue[tuple[T] | Exception | None] = queue.Queue(maxsize=64)
    abandoned = threading.Event()

    def hand_over(message: tuple[T] | Exception | None) -> bool:
        while not abandoned.is_set():
            try:
                handed.put(message, timeout=_TICK_SECONDS)
            except queue.Full:
                continue
            return True
        return False

    def produce() -> None:
        try:
            with closing(source):
                if all(hand_over((item,)) for item in source):
                    hand_over(None)
        except Exception as error:
            hand_over(error)

    threading.Thread(target=produce, name="lvwb-network", daemon=True).start()
    try:
        while (message := _receive(handed, tick)) is not None:
            if isinstance(message, Exception):
                raise message
            yield message[0]
    finally:
        abandoned.set()


def _receive(handed: queue.Queue[T], tick: Callable[[], None]) -> T:
    while True:
        try:
            return handed.get(timeout=_TICK_SECONDS)
        except queue.Empty:
            tick()
