"""Stores the app's queue as a file for each run, so that it survives a quit or a kill.

Each file names the app that owns it, and an app holds a file lock for as long as it lives.
"""

import itertools
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import read_utf8, replace_file, writing
from lvwb_tui.plan import Plan


class QueueFile(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format_version: Literal[1]
    owner: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{12}\Z")]
    name: str
    plan: Plan
    run_id: str = ""  # in the journal, once the run has begun


class QueueFiles:
    """The files of one app's queue."""

    def __init__(self) -> None:
        self._owner = uuid.uuid4().hex[:12]
        self._numbers = itertools.count()
        self._lock: BaseFileLock | None = None

    def new_path(self) -> Path:
        """Return the path for another run. Paths sort in the order of queueing."""
        return _folder() / f"{time.time_ns()}-{next(self._numbers):06}-{self._owner}.json"

    def save(self, path: Path, name: str, plan: Plan, run_id: str) -> None:
        """Write a run's file, as this app's own. The plan's paths must be absolute."""
        file = QueueFile(format_version=1, owner=self._owner, name=name, plan=plan, run_id=run_id)
        with writing("the queue", path.parent):
            if not self._lock:
                lock = _file_lock(f"queue-{self._owner}")
                lock.acquire()
                self._lock = lock
            replace_file(path, msgspec.json.encode(file) + b"\n")

    def close(self) -> None:
        """Leave the remaining files to the next app."""
        if self._lock:
            self._lock.release()
            self._lock = None


def remove_queue_file(path: Path) -> None:
    with writing("the queue", path.parent):
        path.unlink(missing_ok=True)


def read_queue_files() -> tuple[dict[Path, QueueFile], list[LvwbError]]:
    """Return every app's queued runs, oldest first, and an error for each unreadable file."""
    files, problems = {}, []
    for path in sorted(_folder().glob("*.json")):
        try:
            files[path] = msgspec.json.decode(read_utf8(path), type=QueueFile)
        except (LvwbError, msgspec.DecodeError, ValueError, RecursionError):
            if path.exists():  # or else its run has just ended
                cause = f"The queued run in {path} is damaged, or is from a newer lvwb."
                problems.append(LvwbError(cause, "Delete that file, and set the run up again."))
    return files, problems


def is_open(owner: str) -> bool:
    """Tell whether the app that owns a file is still running. Call it inside `queue_lock`."""
    try:
        with _file_lock(f"queue-{owner}").acquire(timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def queue_lock() -> Iterator[None]:
    """Keep other apps from looking at the files or taking them over meanwhile."""
    with writing("the queue", _folder()), _file_lock("queue"):
        yield


def _file_lock(name: str) -> BaseFileLock:
    return FileLock(paths.home() / "locks" / f"{name}.lock", thread_local=False)


def _folder() -> Path:
    return paths.home() / "queue"
