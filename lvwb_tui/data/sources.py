"""Reads and fetches the files that a suite's items come from."""

import hashlib
import re
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path, read_text
from lvwb_tui.models.background import in_background
from lvwb_tui.models.hub_cache import write_atomically
from lvwb_tui.progress import Progress

GITHUB = "https://raw.githubusercontent.com"
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx")


def is_hub_id(name: str) -> bool:
    """Of a name that is no path here. It may still be a mistyped one."""
    mistyped = name.lower().endswith(_FILE_SUFFIXES) or existing_path(name.partition("/")[0])
    return bool(_HUB_ID.fullmatch(name)) and not mistyped


def files_at(path: Path, suffixes: Sequence[str]) -> list[Path]:
    """The file itself, or those in a folder, without the copies that tools hide there."""
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in suffixes)
    hidden = (".", "__MACOSX")
    return [
        file
        for file in found
        if file.is_file() and not any(p.startswith(hidden) for p in file.relative_to(path).parts)
    ]


def has_sha256(path: Path, wanted: str) -> bool:
    """A text file may have gained a byte-order mark or other line ends on its way."""
    try:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == wanted.lower():
                return True
        text = read_text(path)
    except (OSError, LvwbError):
        return False
    forms = (text, text.rstrip(), f"{text.rstrip()}\n")
    return any(hashlib.sha256(form.encode()).hexdigest() == wanted.lower() for form in forms)


def fetch_from_github(
    repo: str, commit: str, files: Sequence[str], progress: Progress
) -> list[Path]:
    """Text files at a commit, which are kept under LVWB_HOME for good."""
    folder = paths.home() / "data" / repo.replace("/", "--") / commit
    missing = [name for name in files if not (folder / name).is_file()]
    fetched = _texts(f"{GITHUB}/{repo}/{commit}", missing)
    for name, text in in_background(fetched, lambda: progress(f"Downloading {repo}", 0, 0)):
        try:
            write_atomically(folder / name, text)
        except OSError as error:
            cause = f"Cannot write in {folder}: {error.strerror}."
            raise LvwbError(cause, "Make room there, or set LVWB_HOME.") from error
    return [folder / name for name in files]


def _texts(base: str, names: Sequence[str]) -> Generator[tuple[str, str], None, None]:
    if not names:
        return
    import httpx

    try:
        with httpx.Client(follow_redirects=True, timeout=20) as client:
            with ThreadPoolExecutor(8) as pool:
                replies = pool.map(lambda name: client.get(f"{base}/{name}"), names)
                for name, reply in zip(names, replies, strict=True):
                    yield name, reply.raise_for_status().text
            return
    except httpx.HTTPStatusError as error:
        reason = f"HTTP {error.response.status_code}"
    except (httpx.HTTPError, ImportError, OSError, ValueError):
        reason = "the connection failed"
    raise LvwbError(
        f"{base}/{names[0]} cannot be fetched: {reason}.",
        "Check your network and proxy, or give a copy with --data.",
    )
