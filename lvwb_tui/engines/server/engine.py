"""The `Engine` that asks a server."""

import asyncio
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from lvwb_tui.engines.base import EngineInfo, Finished, Setting, Streamed
from lvwb_tui.engines.server.answering import Answerer
from lvwb_tui.engines.server.client import TICK_SECONDS, Session
from lvwb_tui.engines.server.errors import ServerError
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.exchange import Failed, Reply, Request

# Raise it with any change that can alter a reply, so that journalled replies are not reused.
ENGINE_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Hosting:
    """What differs between a server that is running and one that lvwb started."""

    close: Callable[[], None]
    explain_outage: Callable[[ServerError], LvwbError]
    settings: Mapping[str, Setting] = field(default_factory=dict)
    warnings: Sequence[str] = ()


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
        self._health_check: asyncio.Future[ServerError | None] | None = None
        self._fatal_error: Exception | None = None

    def settings(self) -> dict[str, Setting]:
        retries = self._session.client.retries
        return {**self._hosting.settings, **self._answerer.settings(), "retries": retries}

    def check(self, requests: Sequence[Request]) -> list[str]:
        for request in requests:
            self._answerer.prepare(request)
        return list(self._hosting.warnings)

    def remarks(self) -> list[str]:
        return self._answerer.anomalies.remarks()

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
                try:
                    reply: Reply = await self._answerer.answer(request, show)
                except ServerError as error:
                    reply = await self._failed(error)
                self._updates.put(Finished(ticket, reply))
            except Exception as error:  # an outage or a bug, for `step` to raise
                self._fatal_error = self._fatal_error or error
                self._updates.put(None)

    async def _failed(self, error: ServerError) -> Failed:
        """Fail one request, or raise if repeating the first probe shows the server to be down."""
        if error.may_be_outage:
            if not self._health_check or self._health_check.done():
                self._health_check = asyncio.wrap_future(self._session.start(self._outage()))
            if outage := await asyncio.shield(self._health_check):
                raise self._hosting.explain_outage(outage)
        return Failed(f"The server {error}.", error.transient or error.status == 401)

    async def _outage(self) -> ServerError | None:
        try:
            await self._answerer.ping()
        except ServerError as error:
            return error
        return None
