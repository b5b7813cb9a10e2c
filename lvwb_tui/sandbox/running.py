"""Runs one script in a fresh instance of the interpreter, within limits."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal

import msgspec

from lvwb_tui.errors import Cancelled
from lvwb_tui.progress import Progress, no_progress
from lvwb_tui.sandbox import building

if TYPE_CHECKING:
    from wasmtime import Engine
    from wasmtime.component import Component

SECONDS = 10.0
MEMORY_BYTES = 512 * 2**20
OUTPUT_CHARACTERS = 1_000_000
FILE_BYTES = 16 * 2**20  # of all files together
_LONGEST_ANSWER = 8 * (FILE_BYTES + OUTPUT_CHARACTERS)  # JSON may write six bytes for one
_GUEST_OVERFLOW = "RecursionError: Stack overflow"  # not Python's own recursion limit
_POLL = 0.05  # seconds

Ending = Literal[
    "finished",
    "syntax",
    "unchecked",
    "raised",
    "exited",
    "time",
    "memory",
    "output",
    "crashed",
    "unsupported",
]


class Ran(msgspec.Struct, frozen=True, kw_only=True):
    """What a script did. `unsupported` means that the sandbox lacks something that it needs."""

    ending: Ending
    stdout: str = ""  # with stderr
    error: str = ""  # empty if it finished, or if it had no tests and exited with status 0
    files: dict[str, str] = {}  # the whole folder afterwards; as before, if it was cut off
    statement: str = ""  # of the tests, at which it stopped
    missing_module: str = ""


_lock = threading.Lock()  # the deadline is the engine's, so one script runs at a time
_loaded: list[tuple["Engine", "Component"]] = []
_stopping: ContextVar[Callable[[], bool]] = ContextVar("stopping", default=lambda: False)


def prepare(progress: Progress = no_progress) -> None:
    """Build or load the interpreter. Raise an `LvwbError` if the extra is not installed."""
    building.check_installed()
    with _lock:
        if not _loaded:
            engine = building.new_engine()
            _loaded.append((engine, building.component(engine, progress)))


@contextmanager
def stopped_by(stopping: Callable[[], bool]) -> Iterator[None]:
    """Have the scripts that this thread runs raise `Cancelled` once `stopping()` is true."""
    token = _stopping.set(stopping)
    try:
        yield
    finally:
        _stopping.reset(token)


def run_python(
    code: str,
    *,
    files: Mapping[str, str] | None = None,
    tests: str = "",
    stdin: str = "",
    name: str = "__main__",
    seconds: float = SECONDS,
) -> Ran:
    """Run `code` as the module `name`, and then `tests` among its names.

    `files` maps relative paths to text. It is the script's working folder, held in memory.
    """
    prepare()
    before = dict(files or {})
    limits = {"most_output": OUTPUT_CHARACTERS, "most_bytes": FILE_BYTES}
    request = {"code": code, "tests": tests, "files": before, "stdin": stdin, "name": name}
    text = json.dumps(request | limits)  # as ASCII, since a reply may hold half a surrogate pair
    stopping = _stopping.get()
    with _lock, ThreadPoolExecutor(1) as pool:
        engine, component = _loaded[0]
        deadline = time.monotonic() + seconds
        usual = threading.stack_size(2 * building.STACK_BYTES)  # a thread's usual stack is smaller
        call = pool.submit(_call, engine, component, text)
        threading.stack_size(usual)
        try:
            while not wait([call], _POLL).done and time.monotonic() < deadline:
                if stopping():
                    raise Cancelled
        finally:
            late = not call.done()
            while not call.done():
                engine.increment_epoch()
                wait([call], _POLL)
    if late:
        return Ran(ending="time", error=f"It ran for more than {seconds:g} s.", files=before)
    return _read(call.result(), before)


def _call(engine: "Engine", component: "Component", request: str) -> str | Exception:
    from wasmtime import Store, Trap, WasmtimeError
    from wasmtime.component import Linker

    with Store(engine) as store:
        store.set_limits(memory_size=MEMORY_BYTES)
        store.set_epoch_deadline(1)
        try:
            # The linker is empty: nothing of the host can be called.
            run = Linker(engine).instantiate(store, component).get_func(store, "run")
            assert run is not None
            return str(run(store, request))
        except (Trap, WasmtimeError) as trap:
            return trap


def _read(answer: str | Exception, before: dict[str, str]) -> Ran:
    """Read the guest's answer, which the script could have tampered with."""
    if isinstance(answer, str) and len(answer) <= _LONGEST_ANSWER:
        with suppress(msgspec.DecodeError):
            ran = msgspec.json.decode(answer, type=Ran)
            if not ran.error.startswith(_GUEST_OVERFLOW):
                return ran
    if any(sign in str(answer) for sign in (_GUEST_OVERFLOW, "call stack exhausted")):
        error = "Its calls nest more deeply than the sandbox allows."
        return Ran(ending="unsupported", error=error, files=before)
    error = "It crashed the interpreter, or called the system, which the sandbox does not allow."
    return Ran(ending="crashed", error=error, files=before)
