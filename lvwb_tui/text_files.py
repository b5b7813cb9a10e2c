"""Reads text as people's editors and shells save it."""

import codecs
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
