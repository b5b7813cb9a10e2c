"""Runs the HTTP work on a thread of its own, where a request can be dropped at any moment."""

import asyncio
import queue
import threading
from collections.abc import Coroutine
from concurrent import futures
from typing import Any, TypeVar

from lvwb_tui.engines.base import Log
from lvwb_tui.engines.server.client import Client
from lvwb_tui.engines.server.keys import Key
from lvwb_tui.models.address import Address
from lvwb_tui.progress import Progress

T = TypeVar("T")

TICK_SECONDS = 0.05
_CLOSING_SECONDS = 0.25


class Session:
    def __init__(self, address: Address, key: Key, log: Log) -> None:
        self._log = log
        self._notes: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.client = Client(address, key, self.note)
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._started: set[futures.Future[Any]] = set()
        self._thread = threading.Thread(target=self._serve, name="lvwb-server", daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, T]) -> futures.Future[T]:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        self._started.add(future)
        future.add_done_callback(self._started.discard)
        return future

    def wait(self, work: Coroutine[Any, Any, T], activity: str, progress: Progress) -> T:
        future = self.start(work)
        while not future.done():
            progress(activity, 0, 0)
            futures.wait([future], TICK_SECONDS)
            self.flush_notes()
        return future.result()

    def note(self, line: str) -> None:
        """Queue a log line from any thread. Only the session's owner calls the log itself."""
        self._notes.put(line)

    def flush_notes(self) -> None:
        for _ in range(self._notes.qsize()):
            self._log(self._notes.get())

    def close(self) -> None:
        """Disconnect, which tells the server to stop work. Do not wait for a slow DNS look-up."""
        if not self._closing.is_set() and self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join(_CLOSING_SECONDS)
        self.flush_notes()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_closed())

    async def _until_closed(self) -> None:
        await self._closing.wait()
        # Ours first: httpx's own tasks, cancelled from outside, print warnings to the terminal.
        for future in self._started.copy():
            future.cancel()
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            _, unfinished = await asyncio.wait(tasks, timeout=TICK_SECONDS)
            for task in unfinished:
                task.cancel()
        await self.client.close()
