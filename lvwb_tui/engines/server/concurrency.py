"""Sends fewer requests at once to a server whose requests share one context that is too small."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lvwb_tui.engines.base import Log
from lvwb_tui.engines.server.errors import ContextFullError, CrowdedOutError


class ConcurrencyLimit:
    """Halves the number of requests in flight each time that they overflow the context together."""

    def __init__(self, note: Log) -> None:
        self.limit: int | None = None  # until the first overflow, only --parallel applies
        self._note = note
        self._peaks: dict[object, int] = {}  # for each request in flight, the most at once so far
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Wait for a request's turn. Raise `CrowdedOutError` if it should be sent again."""
        while self.limit and len(self._peaks) >= self.limit:
            self._changed.clear()
            await self._changed.wait()
        request = object()
        self._peaks[request] = 0
        self._peaks = {each: max(peak, len(self._peaks)) for each, peak in self._peaks.items()}
        try:
            yield
        except ContextFullError as error:
            if (half := self._peaks[request] // 2) == 0:
                raise  # it ran alone, so another client must be using the server
            if not self.limit or half < self.limit:
                self.limit = half
                self._note(f"The server {error}. Sending {half} at a time from now on.")
            raise CrowdedOutError(str(error)) from None
        finally:
            del self._peaks[request]
            self._changed.set()
