"""Runs the worker process, passes its progress on, and kills it when told to stop."""

import os
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.convert.messages import Finished, Job, Refused, Report, Step, WriteFailed
from lvwb_tui.progress import Progress

TICK_SECONDS = 0.1
# -P keeps the working directory off the worker's import path.
_COMMAND = (sys.executable, "-P", "-m", "lvwb_tui.models.convert.worker")


def run_worker(source: Path, target: Path, quant: str, progress: Progress) -> str:
    """Makes `target` and returns its SHA-256. A failed write is raised as an OSError."""
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    log: deque[bytes] = deque(maxlen=20)
    with _start() as worker:
        assert worker.stdin is not None
        readers = [_pump(worker.stdout, lines.put), _pump(worker.stderr, log.append)]
        try:
            job = Job(os.fsencode(source), os.fsencode(target), quant)
            # The pipe stays open: its closing tells the worker that this process has died.
            with suppress(OSError):  # a worker that is already dead is reported below
                os.write(worker.stdin.fileno(), msgspec.json.encode(job) + b"\n")
            outcome = _follow(lines, progress)
            if outcome is None:
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(timeout=2)  # for its exit status and last words
        finally:
            worker.kill()
            worker.stdin.close()
            for reader in readers:
                reader.join()
    match outcome:
        case Finished(sha256):
            return sha256
        case Refused(cause, next_step, not_convertible):
            raise (NotConvertible if not_convertible else LvwbError)(cause, next_step)
        case WriteFailed(errno, reason):
            raise OSError(errno, reason)
    said = [line.decode(errors="replace").strip() for line in log if line.strip()]
    detail = f": {said[-1]}" if said else ""
    raise LvwbError(
        f"The conversion process died (exit status {worker.returncode}{detail}).",
        "Check that there is enough free memory and try again, or use a ready-made GGUF.",
    )


def _start() -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        raise LvwbError(
            f"The conversion process could not be started ({error}).",
            "Close other programs and try again.",
        ) from error


def _pump(stream: IO[bytes] | None, deliver: Callable[[bytes], None]) -> threading.Thread:
    """Delivers each line of the stream, and then an empty one."""

    def run() -> None:
        for line in stream or ():
            deliver(line)
        deliver(b"")

    thread = threading.Thread(target=run, name="lvwb-convert-reader", daemon=True)
    thread.start()
    return thread


def _follow(lines: queue.SimpleQueue[bytes], progress: Progress) -> Report | None:
    """The worker's final report, or None if it died without one."""
    step = Step("Starting the conversion")
    while True:
        progress(step.activity, step.done, step.total)
        try:
            line = lines.get(timeout=TICK_SECONDS)
        except queue.Empty:
            continue
        if not line:
            return None
        try:
            report: Report = msgspec.json.decode(line, type=Report)
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue  # something printed while Python was starting
        if not isinstance(report, Step):
            return report
        step = report
