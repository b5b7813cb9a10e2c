"""Reads text as people's editors and shells save it."""

import codecs
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lvwb_tui.errors import LvwbError


def existing_path(text: str) -> Path | None:
    try:
        path = Path(text).expanduser()
        return path if text and path.exists() else None
    except (OSError, ValueError, RuntimeError):  # prose is not always a legal path
        return None


def read_utf8(path: Path) -> bytes:
    """The file's text as UTF-8 without a byte-order mark; Windows tools often write UTF-16."""
    try:
        raw = path.read_bytes()
    except FileNotFoundError:
        raise LvwbError(f"{path} does not exist.", "Check the path.") from None
    except OSError as error:
        raise LvwbError(
            f"{path} cannot be read: {error.strerror}.", "Name a file that you may read."
        ) from error
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors="replace").encode()
    return raw.removeprefix(codecs.BOM_UTF8)


def read_text(path: Path) -> str:
    try:
        text = read_utf8(path).decode()
    except UnicodeDecodeError:
        raise LvwbError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
