"""The errors of one exchange with a server."""

import email.utils
import math
import time
from collections.abc import Mapping
from typing import Any

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line

LONGEST_DETAIL = 300  # characters of a server's own words
_TRANSIENT_STATUSES = (408, 425, 429)
_PERMANENT_STATUSES = (501, 505)


class ServerError(Exception):
    """A failed exchange. Its message completes "The server ...", and holds no key."""

    def __init__(
        self, message: str, *, transient: bool = False, status: int = 0, wait: float = 0.0
    ) -> None:
        super().__init__(message)
        self.transient = transient
        self.status = status
        self.wait = wait  # seconds, as the server asked

    @property
    def is_refusal(self) -> bool:
        """Whether the request's content may be the cause. A failing template gives 500."""
        return self.status in (400, 422, 500, 501)

    @property
    def may_be_outage(self) -> bool:
        """Whether the cause may lie outside this request, so that others would fail too."""
        return self.transient or 300 <= self.status <= 399 or 401 <= self.status <= 404

    def as_error(self, server: str, otherwise: str) -> LvwbError:
        next_step = otherwise
        if self.status in (401, 403):
            next_step = "Put a key that it accepts in LVWB_API_KEY."
        elif 300 <= self.status <= 399:
            next_step = "If you trust that host, give its address instead."
        return LvwbError(f"The server at {server} {self}.", next_step)


class UnreachableError(ServerError):
    """A failure to connect."""


class ReadTimeoutError(ServerError):
    """A server that sent nothing for too long."""


class HungUpError(ServerError):
    """A connection that the server closed. mlx-lm does so for a value that it does not take."""


class RepeatLimitError(ServerError):
    """Ollama's way, in later versions, of ending a reply that repeats one token."""


class ContextFullError(ServerError):
    """llama-server's failure of all running requests when the context that they share is full."""


class CrowdedOutError(ServerError):
    """A request that ran beside too many others, and is to be sent again beside fewer."""


def model_changed(server: str, how: str) -> LvwbError:
    return LvwbError(
        f"The server at {server} has changed its model during the run: {how}.",
        "The first model's replies are kept. Serve that model again, and resume the run.",
    )


def _error_class(detail: str) -> type[ServerError]:
    """Return the class for a server's message. These two have no status of their own."""
    if "token repeat limit reached" in detail:
        return RepeatLimitError
    return ContextFullError if "Context size has been exceeded" in detail else ServerError


def status_error(status: int, body: Any, headers: Mapping[str, str]) -> ServerError:
    detail = error_detail(body)
    return _error_class(detail)(
        f"answered HTTP {status}" + (f": {detail}" if detail else ""),
        transient=status in _TRANSIENT_STATUSES
        or (status >= 500 and status not in _PERMANENT_STATUSES),
        status=status,
        wait=_retry_after(headers),
    )


def raise_if_error(body: Any) -> None:
    """Raise for an error in a body with status 200, which is how streams report one."""
    if not isinstance(body, dict):
        raise malformed("is not a JSON object")
    if error := body.get("error"):
        code = error.get("code") if isinstance(error, dict) else None
        if isinstance(code, int) and 400 <= code <= 599:
            raise status_error(code, body, {})
        detail = error_detail(body)
        raise _error_class(detail)(f"reported an error: {detail}", transient=True)


def malformed(how: str) -> ServerError:
    return ServerError(f"sent a reply that {how}", transient=True)


def error_detail(body: Any) -> str:
    """Return the message of an OpenAI, Ollama or FastAPI error, or else the text itself."""
    if isinstance(body, list):
        body = "; ".join(filter(None, map(error_detail, body[:5])))
    if isinstance(body, dict):
        names = ("error", "message", "detail", "msg")
        return error_detail(next((body[name] for name in names if body.get(name)), ""))
    text = one_line(str(body or "")[: 10 * LONGEST_DETAIL]).rstrip(".")
    return text if len(text) <= LONGEST_DETAIL else text[:LONGEST_DETAIL] + "…"


def _retry_after(headers: Mapping[str, str]) -> float:
    text = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif date := email.utils.parsedate_tz(text):
            seconds = email.utils.mktime_tz(date) - time.time()
        else:
            seconds = float(text)
    except (ValueError, OverflowError):
        return 0.0
    return 0.0 if math.isnan(seconds) else max(seconds, 0.0)
