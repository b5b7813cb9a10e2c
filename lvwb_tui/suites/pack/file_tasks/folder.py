"""A simulated folder of text files. Its paths are only keys, and never reach the disk."""

import posixpath
from collections.abc import Mapping

Files = Mapping[str, str]
MAX_FILES = 100
MAX_PATH = 200
MAX_FILE_CHARACTERS = 1_000_000
MAX_FOLDER_CHARACTERS = 4_000_000


class Refused(Exception):
    """What is wrong with a path or a file, in words for the model or the pack's author."""


def clean_path(path: str) -> str:
    """Return the one spelling of a path, such as `a/b.txt` for `./a//b.txt`."""
    if len(path) > MAX_PATH:
        raise Refused(f"a path may have at most {MAX_PATH} characters")
    clean = posixpath.normpath(path.strip().replace("\\", "/"))
    if clean.startswith("/") or clean.partition("/")[0] == "..":
        raise Refused(f"{path!r} is outside the folder; use a relative path, such as notes.txt")
    if clean == "." or path.rstrip().endswith("/") or not clean.isprintable():
        raise Refused(f"{path!r} is not the name of a file")
    return clean


def with_files(files: Files, written: Files) -> dict[str, str]:
    """Return the folder after some files are written, unless that breaks one of its limits."""
    after = dict(files)
    for given, text in written.items():
        path = clean_path(given)
        if len(text) > MAX_FILE_CHARACTERS:
            raise Refused(f"{path} has more than {MAX_FILE_CHARACTERS:,} characters")
        for other in after:
            if other.startswith(f"{path}/") or path.startswith(f"{other}/"):
                raise Refused(f"{min(path, other)} cannot be both a file and a folder")
        after[path] = text
        if len(after) > MAX_FILES:
            raise Refused(f"the folder may hold at most {MAX_FILES} files")
    if sum(map(len, after.values())) > MAX_FOLDER_CHARACTERS:
        raise Refused(f"the folder may hold at most {MAX_FOLDER_CHARACTERS:,} characters")
    return after


def existing(files: Files, path: str) -> str:
    if (clean := clean_path(path)) not in files:
        raise Refused(f"there is no file {clean}")
    return clean
