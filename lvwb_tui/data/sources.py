"""Resolves `--data` to files on this disk, on the Hub or on GitHub."""

import hashlib
import re
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lvwb_tui import paths
from lvwb_tui.background import run_in_background
from lvwb_tui.data.hub_datasets import cached_dataset, fetch_dataset, list_dataset
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path, read_text, replace_file, writing
from lvwb_tui.hub import Listing, download
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord

GITHUB = "https://raw.githubusercontent.com"
T = TypeVar("T")

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx")


class Snapshot:
    """A dataset at one commit. A file is in `folder` once it has been fetched."""

    def __init__(self, listing: Listing, progress: Progress) -> None:
        self._listing, self._progress = listing, progress
        self.repo, self.commit, self.folder = listing.repo.id, listing.commit, listing.snapshot
        self.sizes: Mapping[str, int] = listing.sizes  # of every file in the repo
        self.pinned = f"{self.repo}@{self.commit}"

    def fetch(self, names: Sequence[str]) -> list[Path]:
        download(self._listing, names, self._progress)
        return [self.folder / name for name in names]


@dataclass(frozen=True)
class HubDataset:
    repo: str
    revision: str = ""

    def snapshot(self, progress: Progress) -> Snapshot:
        return Snapshot(list_dataset(self.repo, self.revision, progress), progress)

    def fetch_matching(self, patterns: Sequence[str], progress: Progress) -> tuple[Path, str]:
        """Fetch the files that match, and return their folder and its commit."""
        return fetch_dataset(self.repo, patterns, progress, revision=self.revision)

    def cached(self, patterns: Sequence[str]) -> tuple[Path, str] | None:
        """Return what `fetch_matching` last gave, if the files are still there."""
        return cached_dataset(self.repo, patterns, self.revision)


@dataclass(frozen=True)
class GitHubRepo:
    repo: str
    commit: str

    def fetch(self, names: Sequence[str], progress: Progress) -> list[Path]:
        """Download the files that are not yet under LVWB_HOME, and return the paths of all."""
        folder = paths.home() / "data" / self.repo.replace("/", "--") / self.commit
        if missing := [name for name in names if not (folder / name).is_file()]:
            downloads = _download(f"{GITHUB}/{self.repo}/{self.commit}", missing)
            label = f"Downloading {self.repo}"
            fetched = run_in_background(lambda _: list(downloads), lambda: progress(label, 0, 0))
            for name, content in fetched:
                with writing("the data", folder):
                    replace_file(folder / name, content)
        return [folder / name for name in names]


def _download(base: str, names: Sequence[str]) -> Generator[tuple[str, bytes], None, None]:
    import httpx

    try:
        with httpx.Client(follow_redirects=True, timeout=20) as client:
            with ThreadPoolExecutor(8) as pool:
                replies = pool.map(lambda name: client.get(f"{base}/{name}"), names)
                for name, reply in zip(names, replies, strict=True):
                    yield name, reply.raise_for_status().content
            return
    except httpx.HTTPStatusError as error:
        reason = f"HTTP {error.response.status_code}"
    except (httpx.HTTPError, ImportError, OSError, ValueError):
        reason = "the connection failed"
    raise LvwbError(
        f"{base}/{names[0]} cannot be fetched: {reason}.",
        "Check your network and proxy, or give a copy with --data.",
    )


@dataclass(frozen=True)
class LocalData:
    """A file or a folder that exists."""

    path: Path

    @property
    def record(self) -> DataRecord:
        return DataRecord(source="local", name=self.path.resolve().name)

    @property
    def pinned(self) -> str:
        """The `--data` value that names it from any folder."""
        return str(self.path.absolute())


def resolve_data(
    value: str, named: Mapping[str, T], expected: str, *, any_hub_id: bool = False
) -> T | LocalData | HubDataset:
    """Return what `--data` names: an entry of `named`, or else a path, or else a Hub dataset.

    `auto` is the entry called "". A Hub dataset, named or not, may be followed by `@revision`.
    `expected` completes the advice "Give --data …" for a value that names nothing.
    """
    name, _, revision = value.partition("@")
    if isinstance(entry := named.get(name), HubDataset):
        return HubDataset(entry.repo, revision)
    if (key := "" if value == "auto" else value) in named:
        return named[key]
    if path := existing_path(value):
        return LocalData(path)
    mistyped_path = name.lower().endswith(_FILE_SUFFIXES) or existing_path(name.partition("/")[0])
    if any_hub_id and _HUB_ID.fullmatch(name) and not mistyped_path:
        return HubDataset(name, revision)
    raise LvwbError(f"There is no data at {value}.", f"Give --data {expected}.")


def files_at(path: Path, suffixes: Sequence[str]) -> list[Path]:
    """Return the file itself, or a folder's files with these suffixes, except hidden ones."""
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
    """Tell whether a file has this digest. Text may have been saved in another way since."""
    try:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == wanted.lower():
                return True
        text = read_text(path)
    except (OSError, LvwbError):
        return False
    forms = (text, text.rstrip(), f"{text.rstrip()}\n")
    return any(hashlib.sha256(form.encode()).hexdigest() == wanted.lower() for form in forms)
