"""Finds the files that a table or a pack names, and never leaves its folder to do so."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from os.path import normpath
from pathlib import Path
from urllib.parse import unquote

from lvwb_tui.hub import cache_folder

_ADDRESS = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_FILE_URL = re.compile(r"\Afile:(//(localhost(?=/))?)?(/(?=[a-z]:))?", re.IGNORECASE)
_found: ContextVar[set[Path]] = ContextVar("found")


@contextmanager
def collected_media_files() -> Iterator[set[Path]]:
    """Collect the files that data names on this thread, so that they can be sent along with it."""
    token = _found.set(found := set[Path]())
    try:
        yield found
    finally:
        _found.reset(token)


class UnusableMedia(Exception):
    """Says why a row's picture, sound or video cannot be sent, as a clause about the row."""


class MissingMedia(UnusableMedia):
    pass


@dataclass(frozen=True)
class MediaFolder:
    start: Path  # the folder of the file that names the media
    root: Path  # that folder, or the top of its pack or repo

    def places(self, name: str) -> Iterator[Path]:
        """Yield each path that a name may mean, likeliest first, without looking at the disk."""
        plain = _FILE_URL.sub("", name).replace("\\", "/")
        forms = (unicodedata.normalize(form, plain) for form in ("NFC", "NFD"))
        for spelling in dict.fromkeys((plain, *forms, unquote(plain))):
            for folder in (self.start, self.root, self.start / "images"):
                yield Path(normpath(folder.absolute() / spelling))

    def find(self, name: str, what: str) -> Path:
        """Return the file that a name means. `what` describes it in a message."""
        if _ADDRESS.match(name):
            raise UnusableMedia(f"{what} is an address, and lvwb fetches none for a data file")
        outside = UnusableMedia(f"{what} is outside the data's folder")
        roots = Path(normpath(self.root.absolute())), self.root.resolve()
        inside = [path for path in self.places(name) if any(map(path.is_relative_to, roots))]
        for path in inside:
            try:
                real = path.resolve()
                if not (real.is_relative_to(roots[1]) or real.parent == _blobs(roots[1])):
                    raise outside
                if real.is_file():  # reading a pipe would never end
                    _found.get(set()).add(path)
                    return real
            except (OSError, ValueError, RuntimeError):  # not a legal name, or a loop of links
                continue
        if next(self.places(name)) not in inside:
            raise outside
        raise MissingMedia(f"{what} is missing")


def _blobs(folder: Path) -> Path | None:
    """Return where the files of a Hub snapshot really are, if the folder is part of one."""
    if not folder.is_relative_to(cache := cache_folder().resolve()):
        return None
    steps = folder.relative_to(cache).parts
    return cache / steps[0] / "blobs" if steps[1:2] == ("snapshots",) else None
