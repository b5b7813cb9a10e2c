"""A dataset on the Hub, and its files at one commit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lvwb_tui.hub import Listing, cached_dataset, download, fetch_dataset, list_dataset
from lvwb_tui.progress import Progress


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
