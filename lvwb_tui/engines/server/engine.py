"""The `Engine` that asks a server."""

import asyncio
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from lvwb_tui.engines.base import EngineInfo, Finished, Setting, Stream, Streamed
from lvwb_tui.engines.server.answering import Answerer
from lvwb_tui.engines.server.client import TICK_SECONDS, Session
from lvwb_tui.engines.server.errors import ServerError
from lvwb_tui.engines.server.outages import OutageCheck
from lvwb_tui.engines.server.weights import WeightsWatch
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.exchange import Reply, Request
from lvwb_tui.formatting import counted

# Raise it with any change that can alter a reply, so that journalled replies are not reused.
ENGINE_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Hosting:
    """What differs between a server that is running and one that lvwb started."""

    close: Callable[[], None]
    explain_outage: Callable[[ServerError], LvwbError]
    settings: Mapping[str, Setting] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    weights: WeightsWatch | None = None  # where someone else can load other weights


class ServerEngine:
    def __init__(
        self,
        session: Session,
        answerer: Answerer,
        info: EngineInfo,
        parallel: int,
        hosting: Hosting,
    ) -> None:
        self._session = session
        self._answerer = answerer
        self.info = info
        self._hosting = hosting
        self._slots = asyncio.Semaphore(parallel)
        self._updates: queue.SimpleQueue[Streamed | Finished | None] = queue.SimpleQueue()
        self._interrupted = threading.Event()
        self._outages = OutageCheck(answerer)
        self._fatal_error: Exception | None = None

    def settings(self) -> dict[str, Setting]:
        client = self._session.client
        settings = {**self._hosting.settings, **self._answerer.settings()}
        if limit := client.concurrency.limit:
            settings["parallel_lowered_to"] = limit
        return settings | {"retries": client.retries}

    def check(self, requests: Sequence[Request]) -> list[str]:
        for request in requests:
            self._answerer.prepare(request)
        return list(self._hosting.warnings)

    def remarks(self) -> list[str]:
        remarks = self._answerer.anomalies.remarks()
        if limit := self._session.client.concurrency.limit:
            remarks.append(
                "The server's context was too small for all the requests at once, so lvwb went on "
                f"with {counted(limit, 'request')} at a time. A larger context would be faster."
            )
        return remarks

    def submit(self, ticket: int, request: Request) -> None:
        if self._interrupted.is_set():
            raise Cancelled
        self._answerer.prepare(request)
        self._session.start(self._work(ticket, request))

    def step(self) -> list[Streamed | Finished]:
        """Return the updates so far. An error is raised only once no finished reply is left."""
        error = Cancelled() if self._interrupted.is_set() else self._fatal_error
        arrived = []
        with suppress(queue.Empty):
            arrived.append(self._updates.get(block=not error, timeout=TICK_SECONDS))
        arrived += [self._updates.get() for _ in range(self._updates.qsize())]
        self._session.flush_notes()
        updates = [update for update in arrived if update]
        if error and not any(isinstance(update, Finished) for update in updates):
            raise error
        return updates

    def interrupt(self) -> None:
        self._interrupted.set()
        self._updates.put(None)  # wakes `step`

    def close(self) -> None:
        self._interrupted.set()
        self._hosting.close()

    async def _work(self, ticket: int, request: Request) -> None:
        def show(text: str, thinking: bool, tokens: int) -> None:
            self._updates.put(Streamed(ticket, text, thinking, tokens))

        async with self._slots:
            if self._fatal_error:
                return
            show("", False, 0)
            try:
                self._updates.put(Finished(ticket, await self._reply(request, show)))
            except Exception as error:  # an outage or a bug, for `step` to raise
                self._fatal_error = self._fatal_error or error
                self._updates.put(None)

    async def _reply(self, request: Request, show: Stream) -> Reply:
        """Return the reply, or raise `LvwbError` if the server is down or has another model."""
        try:
            try:
                reply = await self._answerer.answer(request, show)
            except ServerError as error:
                reply = await self._outages.failed(request, error)
            if self._hosting.weights:
                await self._hosting.weights.check()
        except ServerError as outage:
            raise self._hosting.explain_outage(outage) from None
        self._outages.note_reply(request, reply)
        return reply
