"""Reads the text files that users bring, and writes files atomically."""

import json
import os
import re
import tempfile
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from lvwb_tui.errors import LvwbError

# With all its encodings to choose from, chardet takes some plain ASCII for UTF-7 or ISO 2022, and
# misreads more short files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "big5hkscs", "cp949"),
    *("mac-roman", "cp850", "cp866", "koi8-r", "iso8859-9"),
)
_NON_ASCII_WORD = re.compile(r"(?<![A-Za-z])[A-Za-z]*+[^\x00-\x7f]\w*")
# By their first bytes: what each is, and the next step if it is always the same.
_OTHER_FORMATS = {
    b"PK\x03\x04": ("an Excel workbook, a Word document or another zip archive", ""),
    b"\xd0\xcf\x11\xe0": ("an old Excel or Office file", ""),
    b"\x1f\x8b": ("compressed with gzip", "Unpack it and give the file inside."),
    b"%PDF": ("a PDF", ""),
    b"\x89PNG": ("a picture", ""),
    b"\xff\xd8\xff": ("a picture", ""),
    b"{\\rtf": ("rich text (RTF)", "Save it as plain text."),
    b"version https://git-lfs": ("only a Git LFS pointer", "Fetch it with `git lfs pull`."),
}
_notices: ContextVar[dict[str, None]] = ContextVar("notices")


class Decoded(NamedTuple):
    text: str
    encoding: str

    def guess(self) -> str:
        """Describe a legacy encoding with a word to check it by, or return "" for Unicode."""
        word = None if self.encoding.startswith("utf") else _NON_ASCII_WORD.search(self.text)
        if not word:
            return ""
        return f"is not UTF-8 and was read as {self.encoding}, which gives {word[0][:40]!r}"


def expand(path: str | Path) -> Path:
    """Expand a leading `~`. Raise if it names no user, and no file here is called that."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        if os.path.lexists(first := Path(path).parts[0]):
            return Path(path)
        raise LvwbError(
            f"{first} means the home folder of a user called {first[1:]!r}, and there is none.",
            f"For a place in your own home folder, write ~/{str(path)[1:].lstrip('/')}.",
        ) from None


def existing_path(text: str) -> Path | None:
    """Return the path that the text names, or None if nothing is there."""
    try:
        path = expand(text)
        return path if text and path.exists() else None
    except (OSError, ValueError, LvwbError):  # prose is not always a legal path
        return None


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(most)
    except FileNotFoundError:
        raise LvwbError(f"{path} does not exist.", "Check the path.") from None
    except OSError as error:
        raise LvwbError(
            f"{path} cannot be read: {error.strerror}.", "Name a file that you may read."
        ) from error


def decode(raw: bytes, name: str, encoding: str = "") -> Decoded:
    """Turn a file's bytes into text. chardet finds the encoding unless one is given."""
    if not encoding:
        import chardet

        found = chardet.detect(
            raw,
            max_bytes=len(raw) + 1,
            include_encodings=_ENCODINGS,
            prefer_superset=True,
            compat_names=False,
        )
        encoding = found["encoding"] or "utf-8"  # it names none for ASCII with control characters
    try:
        text = raw.decode(encoding)
    except UnicodeError as error:
        line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
        cause = f"Line {line} of {name} is not valid {encoding} text."
        raise LvwbError(cause, "Save it as UTF-8.") from None
    if text.isascii() and len(text) == len(raw):
        encoding = "utf-8"  # the name to show for plain ASCII
    return Decoded(text.lstrip("\ufeff"), encoding)


def decode_unicode(raw: bytes, name: str) -> str:
    """Decode what a program wrote as UTF-8, and a Windows tool may have saved again as UTF-16."""
    return decode(raw, name, json.detect_encoding(raw)).text


def check_format(raw: bytes, name: str, next_step: str) -> None:
    """Refuse a file that is known not to be plain text, such as a workbook or rich text."""
    for magic, (what, own_step) in _OTHER_FORMATS.items():
        if raw.startswith(magic):
            raise LvwbError(f"{name} is {what}, which lvwb does not read.", own_step or next_step)


def read_text(path: Path, most_mib: int = 0) -> str:
    """Read a plain text file in any encoding, with LF line ends. `most_mib` limits its size."""
    most = most_mib * 2**20
    raw = read_bytes(path, most + 1 if most else -1)
    if most and len(raw) > most:
        raise LvwbError(f"{path} is larger than {most_mib} MiB.", "Name a smaller file.")
    check_format(raw, str(path), "Save it as plain text.")
    decoded = decode(raw, str(path))
    if guess := decoded.guess():
        add_notice(f"{path} {guess}. If that is wrong, save it as UTF-8.")
    return decoded.text.replace("\r\n", "\n").replace("\r", "\n")


def read_utf8(path: Path) -> bytes:
    """Read JSON that lvwb wrote, as UTF-8."""
    return decode_unicode(read_bytes(path), str(path)).encode()


def add_notice(text: str) -> None:
    """Report a doubt about how some input was read, if `collected_notices` is listening."""
    _notices.get({})[text] = None


def notices_so_far() -> list[str]:
    return list(_notices.get({}))


@contextmanager
def collected_notices() -> Iterator[Collection[str]]:
    """Collect what `add_notice` is given on this thread, such as each guess of an encoding."""
    token = _notices.set(notices := dict[str, None]())
    try:
        yield notices
    finally:
        _notices.reset(token)


@contextmanager
def writing(what: str, place: Path) -> Iterator[None]:
    """Turn a failure to write into an `LvwbError`."""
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
    """Write a file atomically, so that a crash leaves its old content or its new content."""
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
