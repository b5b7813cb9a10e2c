"""Tells a request that fails by itself from a server that has begun to fail every request."""

from lvwb_tui.engines.server.answering import Answerer
from lvwb_tui.engines.server.errors import ServerError
from lvwb_tui.exchange import Decide, Failed, Generate, Reply, Request, media_of, needed_for


class OutageCheck:
    """Finds out, after a failure, whether the server still answers what it answered before."""

    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer
        self._quickest: dict[object, tuple[float, Request]] = {}  # answered, for each kind

    def note_reply(self, request: Request, reply: Reply) -> None:
        known = self._quickest.get(_kind(request))
        if not isinstance(reply, Failed) and (not known or reply.ms < known[0]):
            self._quickest[_kind(request)] = reply.ms, request

    async def failed(self, request: Request, error: ServerError) -> Failed:
        """Return the reply for a request that failed, or raise `ServerError` for an outage."""
        if error.transient:  # the run stays resumable, whatever the cause
            await self._answerer.ping()
            return Failed(f"The server {error}.", transient=True)
        refusals = await self._count_refusals(request)
        # A server that refuses now and then may have refused this request by chance too.
        return Failed(f"The server {error}.", transient=refusals > 0 or error.status == 401)

    async def _count_refusals(self, request: Request) -> int:
        """Repeat what has worked until it works again, and return how often it was refused."""
        client, refusals = self._answerer.chat.client, 0
        while True:
            try:
                await self._repeat_what_worked(request)
            except ServerError as error:
                refusals += 1
                if error.may_be_outage or refusals >= client.policy.attempts:
                    raise ServerError(
                        f"now fails even requests that it answered before: it {error}",
                        status=error.status,
                    ) from None
                await client.wait_to_retry(error, refusals)
            else:
                return refusals

    async def _repeat_what_worked(self, refused: Request) -> None:
        """Send the first probe, then a real request, since the probe lacks most of its fields."""
        await self._answerer.ping()
        any_kind = min(self._quickest.values(), key=lambda known: known[0], default=None)
        if known := self._quickest.get(_kind(refused), any_kind):
            await self._answerer.repeat(known[1])


def _kind(request: Request) -> object:
    """Return a value that is equal for requests which use the same features of a server."""
    senses = needed_for(media_of(request))
    if isinstance(request, Generate):
        return senses, request.thinking, bool(request.tools), request.json_schema is not None
    return senses, isinstance(request, Decide) and request.native
