"""Sends HTTP requests to a server, with retries, on a thread where they can be cancelled."""

import asyncio
import json
import queue
import random
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent import futures
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx

from lvwb_tui.engines.base import Log
from lvwb_tui.engines.server import bodies
from lvwb_tui.engines.server.concurrency import ConcurrencyLimit
from lvwb_tui.engines.server.errors import (
    CrowdedOutError,
    HungUpError,
    ReadTimeoutError,
    ServerError,
    UnreachableError,
    error_detail,
    raise_if_error,
    status_error,
)
from lvwb_tui.engines.server.keys import Key
from lvwb_tui.engines.server.names import ReplyNames
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.address import Address, with_key
from lvwb_tui.progress import Progress
from lvwb_tui.version import __version__

T = TypeVar("T")
Headers = tuple[tuple[str, str], ...]

MAX_REDIRECTS = 3
TICK_SECONDS = 0.05
_CLOSING_SECONDS = 0.25


@dataclass(frozen=True, kw_only=True)
class RetryPolicy:
    """How often to retry and how long to wait, in seconds."""

    attempts: int = 5
    timeout_attempts: int = 2
    first_wait: float = 1.0  # doubled after each attempt
    longest_wait: float = 120.0  # whatever Retry-After asks for
    connect_timeout: float = 10.0
    read_timeout: float = 600.0  # a request may queue behind long replies on a slow machine
    listing_timeout: float = 15.0


RETRY_POLICY = RetryPolicy()


class Client:
    def __init__(self, address: Address, key: Key, note: Log) -> None:
        self.address = address
        self.key = key
        self.policy = RETRY_POLICY
        self.retries = 0
        self.concurrency = ConcurrencyLimit(note)
        self.names = ReplyNames(address.host)
        self._note = note
        self._http = _http_client(address, key, self.policy)

    async def close(self) -> None:
        await self._http.aclose()

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        policy, failures, timeouts = self.policy, 0, 0
        while True:
            try:
                return await attempt()
            except CrowdedOutError:  # it cannot go on for ever, since each time halves the limit
                self.retries += 1
            except ServerError as error:
                failures += 1
                timeouts += isinstance(error, ReadTimeoutError)
                spent = failures >= policy.attempts or timeouts >= policy.timeout_attempts
                if spent or not error.transient:
                    raise
                await self.wait_to_retry(error, failures)

    async def wait_to_retry(self, error: ServerError, failures: int) -> None:
        back_off = self.policy.first_wait * 2 ** (failures - 1) * random.uniform(1, 1.25)
        wait = min(max(back_off, error.wait), self.policy.longest_wait)
        self.retries += 1
        self._note(f"The server {error}. Asking again in {wait:.0f} s.")
        await asyncio.sleep(wait)

    async def get(self, url: str) -> dict[str, Any]:
        return await self.post(url, None, timeout=self.policy.listing_timeout)

    async def get_array(self, url: str) -> list[Any]:
        received: list[Any] = []
        await self._exchange(url, None, received.append, self.policy.listing_timeout)
        if len(received) != 1 or not isinstance(received[0], list):
            raise ServerError("sent something else where an array was asked for")
        return received[0]

    async def post(
        self, url: str, body: Any, timeout: float = 0, headers: Headers = ()
    ) -> dict[str, Any]:
        received: list[dict[str, Any]] = []
        await self.exchange(url, body, received.append, timeout, headers)
        if len(received) != 1:
            raise ServerError("sent a stream where one reply was asked for")
        return received[0]

    async def exchange(
        self,
        url: str,
        body: Any,
        take: Callable[[dict[str, Any]], None],
        timeout: float = 0,
        headers: Headers = (),
    ) -> bool:
        """Send once, pass each JSON object to `take`, and return whether the end was marked."""
        timeout = timeout or self.policy.read_timeout
        return await self._exchange(
            url, body, lambda value: take(self._checked(value)), timeout, headers
        )

    async def _exchange(
        self,
        url: str,
        body: Any,
        take: Callable[[Any], None],
        timeout: float,
        headers: Headers = (),
    ) -> bool:
        try:
            async with asyncio.timeout(timeout) as deadline:
                response = await self._send(with_key(url), body, headers)
                try:
                    return await self._read(response, take, deadline, timeout)
                finally:
                    await response.aclose()
        except TimeoutError:
            raise ReadTimeoutError(f"was silent for {timeout:g} s", transient=True) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise UnreachableError(f"cannot be reached{self._why(error)}", transient=True) from None
        except (httpx.HTTPError, OSError) as error:
            raise HungUpError(
                f"broke off the connection{self._why(error)}", transient=True
            ) from None
        except httpx.InvalidURL as error:
            raise ServerError(f"cannot be asked{self._why(error)}") from None

    async def _send(self, url: str, body: Any, headers: Headers) -> httpx.Response:
        if body is None:
            request = self._http.build_request("GET", url)
        else:
            headers = (("Content-Type", "application/json"), *headers)
            request = self._http.build_request(
                "POST", url, content=json.dumps(body), headers=headers
            )
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._http.send(request, stream=True)
            if not (onward := response.next_request):
                return response
            await response.aclose()
            status = response.status_code
            if _origin(onward.url) != _origin(request.url):
                where = error_detail(self.key.hide(_origin(onward.url)))
                raise ServerError(
                    f"redirects to {where}, where lvwb does not follow", status=status
                )
            if onward.method != request.method:
                raise ServerError(f"answered HTTP {status}, a redirect that would drop the request")
            request = onward
        raise ServerError(f"redirects more than {MAX_REDIRECTS} times")

    async def _read(
        self,
        response: httpx.Response,
        take: Callable[[Any], None],
        deadline: asyncio.Timeout,
        timeout: float,
    ) -> bool:
        if not response.is_success:
            raise status_error(
                response.status_code, await self._error_body(response), response.headers
            )
        if not bodies.is_stream(response):
            take(bodies.decode(await bodies.read_body(response), self._hide))
            return True
        ended = False
        async for event in bodies.read_events(response, self._hide):
            deadline.reschedule(asyncio.get_running_loop().time() + timeout)
            if event is bodies.STREAM_END:
                ended = True
            else:
                take(event)
        return ended

    def _hide(self, text: str) -> str:
        return self.key.hide_in_reply(text)

    def _checked(self, body: Any) -> dict[str, Any]:
        if isinstance(body, dict) and body.get("error"):
            body = bodies.decode(json.dumps(body).encode(), self.key.hide)  # even a short key
        raise_if_error(body)
        return dict(body)

    async def _error_body(self, response: httpx.Response) -> Any:
        data = b""
        try:
            data = await bodies.read_body(response)
            return bodies.decode(data, self.key.hide)
        except ServerError:
            is_markup = data.lstrip().startswith((b"<", b"{", b"["))
            return "" if is_markup else self.key.hide(data.decode(errors="replace"))

    def _why(self, error: BaseException) -> str:
        detail = error_detail(self.key.hide(str(error)))
        return f" ({detail})" if detail else ""


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _http_client(address: Address, key: Key, policy: RetryPolicy) -> httpx.AsyncClient:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=2)
    headers = {"User-Agent": f"lvwb/{__version__}", "Accept-Encoding": "identity"}
    try:
        # With a transport of its own, httpx leaves the environment's proxies alone.
        direct = None
        if address.is_loopback:  # loading certificates is slow, and plain HTTP needs none
            direct = httpx.AsyncHTTPTransport(verify=address.scheme == "https", limits=limits)
        return httpx.AsyncClient(
            headers=headers | key.headers(),
            timeout=httpx.Timeout(None, connect=policy.connect_timeout),
            limits=limits,
            transport=direct,
        )
    except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
        # The error's own words may hold the proxy's password.
        raise LvwbError(
            f"The environment's proxy or certificates cannot be used ({type(error).__name__}).",
            "Check HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE.",
        ) from None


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
