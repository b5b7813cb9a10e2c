"""Lists and downloads Hub datasets, and finds finished downloads when offline.

A snapshot does not show which files it lacks, so notes beside it keep the full list.
"""

import contextlib
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import msgspec

from lvwb_tui.errors import LvwbError
from lvwb_tui.files import replace_file
from lvwb_tui.hub import HubUnavailable, Listing, Repo, download, listing_or_cached, remember_commit
from lvwb_tui.progress import Progress, no_progress

T = TypeVar("T")


class _Fetched(msgspec.Struct):
    """The note that `fetch_dataset` writes once it has finished."""

    commit: str
    sizes: dict[str, int]  # of every file in the repo
    fetched: list[str]


def list_dataset(name: str, revision: str, progress: Progress) -> Listing:
    """List a dataset. The last listing serves for a commit, and when the Hub is unreachable."""
    repo = Repo(name, "dataset", revision or "main")
    known = _read_note(repo, "lvwb/listings", Listing)
    if known and known.commit == revision:
        return known
    listing = listing_or_cached(repo, known, progress)
    if listing is not known:
        _write_note(listing, "lvwb/listings", listing)
    return listing


def fetch_dataset(
    repo: str, patterns: Sequence[str], progress: Progress = no_progress, revision: str = ""
) -> tuple[Path, str]:
    """Download the files that match, and return their folder and commit. `*` also matches `/`."""
    cached = cached_dataset(repo, patterns, revision)
    if cached and cached[1] == revision:
        return cached
    listing = listing_or_cached(Repo(repo, "dataset", revision or "main"), cached, progress)
    if not isinstance(listing, Listing):
        return listing
    if not (wanted := _matching(listing.sizes, patterns)):
        raise LvwbError(
            f"The dataset {repo} has no file like {' or '.join(patterns)}.",
            "Check that it is the dataset you meant.",
        )
    try:
        download(listing, wanted, progress)
    except HubUnavailable:
        if cached:
            return cached
        raise
    remember_commit(listing)
    _write_note(listing, "lvwb", _Fetched(listing.commit, listing.sizes, wanted))
    return listing.snapshot, listing.commit


def cached_dataset(
    repo: str, patterns: Sequence[str] = (), revision: str = ""
) -> tuple[Path, str] | None:
    """Return the last finished fetch, if its files (or all that match) are still on this disk."""
    dataset = Repo(repo, "dataset", revision or "main")
    if not (note := _read_note(dataset, "lvwb", _Fetched)):
        return None
    listing = Listing(dataset, note.commit, note.sizes)
    wanted = _matching(note.sizes, patterns) if patterns else note.fetched
    if wanted and all(path in note.sizes and listing.has(path) for path in wanted):
        return listing.snapshot, note.commit
    return None


def _matching(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    globs = [*patterns, *(pattern.replace("**/", "") for pattern in patterns)]
    return sorted(path for path in paths if any(fnmatchcase(path, glob) for glob in globs))


def _read_note(repo: Repo, folder: str, kind: type[T]) -> T | None:
    path = repo.folder / folder / f"{quote(repo.revision, safe='')}.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None


def _write_note(listing: Listing, folder: str, note: object) -> None:
    with contextlib.suppress(OSError):
        for revision in (listing.repo.revision, listing.commit):
            path = listing.repo.folder / folder / f"{quote(revision, safe='')}.json"
            replace_file(path, msgspec.json.encode(note))
