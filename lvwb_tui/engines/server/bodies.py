"""Reads a response as JSON or as a stream of JSON, within limits."""

import json
from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx

from lvwb_tui.engines.server.errors import ServerError, malformed

MAX_DOCUMENT_BYTES = 16_000_000  # one JSON body, or one event of a stream
MAX_STREAM_BYTES = 64_000_000
MAX_NESTING = 64
MAX_VALUES = 500_000  # in one body, counted by its commas
STREAM_END = object()
_NOT_DATA = (b":", b"event:", b"id:", b"retry:")

Hide = Callable[[str], str]


def is_stream(response: httpx.Response) -> bool:
    kind = response.headers.get("content-type", "").lower()
    return "event-stream" in kind or "ndjson" in kind


async def read_body(response: httpx.Response) -> bytes:
    return b"".join([chunk async for chunk in _chunks(response, MAX_DOCUMENT_BYTES)])


async def read_events(response: httpx.Response, hide: Hide) -> AsyncIterator[Any]:
    """Yield server-sent events or JSON lines. OpenAI's closing line gives `STREAM_END`."""
    async for line in _lines(response):
        if line.startswith(b"error:"):  # older llama-servers
            yield {"error": decode(line.removeprefix(b"error:"), hide)}
        elif (data := line.removeprefix(b"data:").strip()) and not line.startswith(_NOT_DATA):
            yield STREAM_END if data == b"[DONE]" else decode(data, hide)


def decode(data: bytes, hide: Hide) -> Any:
    """Parse JSON with Python's reader, since servers written in Python send -Infinity."""
    if data.count(b",") > MAX_VALUES:
        raise ServerError(f"sent a reply of more than {MAX_VALUES:,} values")
    try:
        value = json.loads(data.decode("utf-8-sig", errors="replace"))
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise malformed("is not valid JSON") from None
    return _cleaned(value, hide, MAX_NESTING)


def member(value: Any, name: str, kind: type) -> Any:
    """Return an object's field, or None if it is absent or null. Raise if it has another type."""
    if not isinstance(value, dict | None):
        raise malformed(f"has no object where {name} should be")
    found = (value or {}).get(name)
    if found is not None and not isinstance(found, kind):
        raise malformed(f"has the wrong kind of value in {name}")
    return found


def count(value: Any, name: str) -> int | None:
    """Return a count, or None if it is absent or implausible. Counts are only reported."""
    found = value.get(name) if isinstance(value, dict) else None
    return int(found) if isinstance(found, int | float) and 0 < found < 2**31 else None


def _cleaned(value: Any, hide: Hide, room: int) -> Any:
    if isinstance(value, str):
        if not value.isascii():  # half a surrogate pair could not be stored
            value = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return hide(value)
    if not isinstance(value, dict | list):
        return value
    if not room:
        raise _too_deep()
    if isinstance(value, list):
        return [_cleaned(item, hide, room - 1) for item in value]
    return {_cleaned(k, hide, 0): _cleaned(item, hide, room - 1) for k, item in value.items()}


async def _chunks(response: httpx.Response, limit: int) -> AsyncIterator[bytes]:
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise _too_large(limit)
    received = 0
    async for chunk in response.aiter_bytes():
        received += len(chunk)
        if received > limit:
            raise _too_large(limit)
        yield chunk


async def _lines(response: httpx.Response) -> AsyncIterator[bytes]:
    """Yield the lines. httpx's own reader also splits at U+2028, which JSON may hold unescaped."""
    unfinished = bytearray()
    async for chunk in _chunks(response, MAX_STREAM_BYTES):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(unfinished) + end
            unfinished.clear()
        unfinished += rest
        if len(unfinished) > MAX_DOCUMENT_BYTES:
            raise _too_large(MAX_DOCUMENT_BYTES)
    yield bytes(unfinished)


def _too_large(limit: int) -> ServerError:
    return ServerError(f"sent a reply of more than {limit // 1_000_000} MB")


def _too_deep() -> ServerError:
    return ServerError(f"sent a reply nested more than {MAX_NESTING} deep")
