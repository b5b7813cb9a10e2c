"""Runs slow calls in daemon threads, since quitting would wait for Textual's own threads."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def detached(call: Callable[..., T], *arguments: object) -> T:
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call(*arguments))
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, name="lvwb-detached", daemon=True).start()
    return await asyncio.wrap_future(future)
