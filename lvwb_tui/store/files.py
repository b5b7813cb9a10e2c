"""Writes files so that a crash or a full disk never leaves half of one."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lvwb_tui.errors import LvwbError


@contextmanager
def writing(what: str, place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LvwbError(
            f"Cannot write {what} in {place}: {error.strerror or error}.",
            "Free some disk space or use a folder that you may write to, then try again.",
        ) from error


def check_writable(what: str, folder: Path) -> None:
    with writing(what, folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def replace_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
