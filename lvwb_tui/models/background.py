"""Moved to `lvwb_tui.background`."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from lvwb_tui.background import run_in_background

T = TypeVar("T")


def in_background(source: Iterable[T], tick: Callable[[], None]) -> list[T]:
    return run_in_background(lambda _: list(source), tick)
