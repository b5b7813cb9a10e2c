"""Fetches a benchmark's files from GitHub."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from lvwb_tui import paths
from lvwb_tui.background import run_in_background
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import replace_file, writing
from lvwb_tui.progress import Progress

GITHUB = "https://raw.githubusercontent.com"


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
