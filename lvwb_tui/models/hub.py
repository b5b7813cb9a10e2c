"""Datasets, search and quant lists from the Hub."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from lvwb_tui.errors import LvwbError
from lvwb_tui.models import hub_api
from lvwb_tui.models.download import download
from lvwb_tui.models.hub_cache import Listing, Repo, remember_commit, write_atomically
from lvwb_tui.models.selection import gguf_options
from lvwb_tui.progress import Progress, no_progress

Kept = TypeVar("Kept")


@dataclass(frozen=True)
class HubModel:
    repo: str
    downloads: int
    has_gguf: bool


class _Receipt(msgspec.Struct):
    """Written once a fetch is complete: a snapshot alone does not show what it lacks."""

    commit: str
    sizes: dict[str, int]  # of every file in the repo
    fetched: list[str]


def search_hub(query: str, limit: int = 30) -> list[HubModel]:
    """Models whose id contains the query, the most downloaded first."""

    def parse(entry: Any) -> HubModel:
        return HubModel(entry["id"], entry.get("downloads") or 0, "gguf" in entry.get("tags", ()))

    return hub_api.search_models(query.strip(), limit, parse)


def repo_quants(repo: str, revision: str = "") -> list[tuple[str, str, int]]:
    """The quant, file and total size of each GGUF model in a repo, the default first."""
    listing = hub_api.list_repo(Repo(repo, revision=revision or "main"))
    return [(o.quant, o.file, o.size_bytes) for o in gguf_options(listing.sizes)]


def list_dataset(name: str, revision: str, progress: Progress) -> Listing:
    """From the Hub, or as last seen if it cannot be reached or the revision is a commit."""
    repo = Repo(name, "dataset", revision or "main")

    def note(revision: str) -> Path:
        return repo.folder / "lvwb" / "listings" / f"{quote(revision, safe='')}.json"

    known = None
    with contextlib.suppress(OSError, msgspec.DecodeError):
        known = msgspec.json.decode(note(repo.revision).read_bytes(), type=Listing)
    if known and known.commit == revision:
        return known
    listing = _listing_or(known, repo, progress)
    if listing is known:
        return listing
    with contextlib.suppress(OSError):
        for seen in (repo.revision, listing.commit):
            write_atomically(note(seen), msgspec.json.encode(listing).decode())
    return listing


def fetch_dataset(
    repo: str, patterns: Sequence[str], progress: Progress = no_progress, revision: str = ""
) -> tuple[Path, str]:
    """A snapshot folder holding the files that match, and its commit. `*` also matches `/`."""
    dataset = Repo(repo, "dataset", revision or "main")
    cached = cached_dataset(repo, patterns, revision)
    if cached and cached[1] == revision:
        return cached
    listing = _listing_or(cached, dataset, progress)
    if not isinstance(listing, Listing):
        return listing
    wanted = _matching(listing.sizes, patterns)
    if not wanted:
        raise LvwbError(
            f"The dataset {repo} has no file like {' or '.join(patterns)}.",
            "Check that it is the dataset you meant.",
        )
    try:
        download(listing, wanted, progress)
    except hub_api.HubUnavailable:
        if cached:
            return cached
        raise
    remember_commit(listing)
    receipt = msgspec.json.encode(_Receipt(listing.commit, listing.sizes, wanted)).decode()
    with contextlib.suppress(OSError):
        for name in (dataset.revision, listing.commit):
            write_atomically(_receipt_path(dataset, name), receipt)
    return listing.snapshot, listing.commit


def cached_dataset(
    repo: str, patterns: Sequence[str] = (), revision: str = ""
) -> tuple[Path, str] | None:
    """The last finished fetch, if its files (or all those matching `patterns`) are still here."""
    dataset = Repo(repo, "dataset", revision or "main")
    try:
        text = _receipt_path(dataset, dataset.revision).read_bytes()
        receipt = msgspec.json.decode(text, type=_Receipt)
    except (OSError, msgspec.DecodeError):
        return None
    listing = Listing(dataset, receipt.commit, receipt.sizes)
    wanted = _matching(receipt.sizes, patterns) if patterns else receipt.fetched
    if wanted and all(path in receipt.sizes and listing.has(path) for path in wanted):
        return listing.snapshot, receipt.commit
    return None


def _receipt_path(dataset: Repo, revision: str) -> Path:
    return dataset.folder / "lvwb" / f"{quote(revision, safe='')}.json"


def _matching(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    globs = [*patterns, *(pattern.replace("**/", "") for pattern in patterns)]
    return sorted(path for path in paths if any(fnmatchcase(path, glob) for glob in globs))


def _listing_or(kept: Kept | None, repo: Repo, progress: Progress) -> Listing | Kept:
    """With something to fall back on, a slow Hub is not waited for."""
    seconds = hub_api.HURRIED_SECONDS if kept else hub_api.PATIENT_SECONDS
    try:
        return hub_api.list_repo(repo, progress, seconds)
    except LvwbError:
        if kept:
            return kept
        raise
