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
    """Make `target` in a worker process and return its SHA-256. Failed writes raise OSError."""
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    log: deque[bytes] = deque(maxlen=20)
    with _start_worker() as worker:
        assert worker.stdin is not None
        readers = [_read_lines(worker.stdout, lines.put), _read_lines(worker.stderr, log.append)]
        try:
            job = Job(os.fsencode(source), os.fsencode(target), quant)
            # The pipe stays open: its closing tells the worker that this process has died.
            with suppress(OSError):  # a worker that is already dead is reported below
                os.write(worker.stdin.fileno(), msgspec.json.encode(job) + b"\n")
            outcome = _await_outcome(lines, progress)
            if outcome is None:
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(timeout=2)  # for its exit status and last log lines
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
    log_lines = [line.decode(errors="replace").strip() for line in log if line.strip()]
    detail = f": {log_lines[-1]}" if log_lines else ""
    raise LvwbError(
        f"The conversion process died (exit status {worker.returncode}{detail}).",
        "Check that there is enough free memory and try again, or use a ready-made GGUF.",
    )


def _start_worker() -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        raise LvwbError(
            f"The conversion process could not be started ({error}).",
            "Close other programs and try again.",
        ) from error


def _read_lines(stream: IO[bytes] | None, deliver: Callable[[bytes], None]) -> threading.Thread:
    """Start a thread that delivers each line of the stream, and then an empty one."""

    def run() -> None:
        for line in stream or ():
            deliver(line)
        deliver(b"")

    thread = threading.Thread(target=run, name="lvwb-convert-reader", daemon=True)
    thread.start()
    return thread


def _await_outcome(lines: queue.SimpleQueue[bytes], progress: Progress) -> Report | None:
    """Pass on the worker's progress, and return its final report, or None if it died."""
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
