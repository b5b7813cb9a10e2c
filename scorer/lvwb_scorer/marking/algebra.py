"""Asks math-verify whether two formulas are equal, in a process that ends itself if it is slow.

math-verify's own time limits use signals, which work neither on Windows nor off the main thread.
"""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from lvwb_scorer.errors import ScorerError

TIME_LIMIT = 10.0  # seconds for one reply

# -P keeps this folder off the worker's import path.
_COMMAND = (sys.executable, "-P", str(Path(__file__).with_name("algebra_worker.py")))


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def ask(self, golds: list[str], given: str) -> bool | None:
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._start()
            try:
                line = self._reply_to(json.dumps([golds, given, TIME_LIMIT]).encode() + b"\n")
            except BaseException:  # its late reply must not be taken for the next one
                self.stop()
                raise
            if not line:
                self.stop()
            return bool(json.loads(line)) if line else None

    def _start(self) -> None:
        self.stop()
        pipe = subprocess.PIPE
        with suppress(OSError):
            self._process = subprocess.Popen(
                _COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
        ready = b""
        try:
            ready = self._reply_to(b"")
        finally:
            if not ready:
                self.stop()
        if not ready:
            raise ScorerError("math-verify could not be started.", "Install it again.")

    def _reply_to(self, request: bytes) -> bytes:
        """Return the worker's next line, or nothing if it has ended."""
        if (process := self._process) and process.stdin and process.stdout:
            with suppress(OSError):
                process.stdin.write(request)
                process.stdin.flush()
                return bytes(process.stdout.readline())
        return b""

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


_worker = _Worker()
atexit.register(_worker.stop)


@cache
def is_available() -> bool:
    """Return whether math-verify is installed and works."""
    try:
        return bool(find_spec("math_verify") and _worker.ask(["x+x"], "2x"))
    except ScorerError:
        return False


def is_equal(golds: list[str], given: str) -> bool | None:
    """Return whether a formula equals any of the golds, or None if the time ran out."""
    return _worker.ask(golds, given)
