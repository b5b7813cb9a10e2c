"""The Hub cache that lvwb shares with huggingface_hub: blobs, snapshots of links, and refs."""

import contextlib
import os
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.reference import REPO_ID

COMMIT = re.compile(r"[0-9a-f]{40}")


def cache_folder() -> Path:
    """Found as huggingface_hub finds it, but on each call and not once at import."""
    env = os.environ.get
    home = env("HF_HOME") or f"{env('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    folder = env("HF_HUB_CACHE") or env("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expandvars(folder)).expanduser().absolute()


def is_safe_path(path: str) -> bool:
    """Whether a name from outside stays inside the folder it is joined to."""
    return not re.search(r"[\\:\x00]", path) and not {"", ".", ".."} & set(path.split("/"))


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Repo:
    id: str
    kind: Literal["model", "dataset"] = "model"
    revision: str = "main"

    def __post_init__(self) -> None:
        if not re.fullmatch(REPO_ID, self.id):
            raise LvwbError(f"{self.id} is not a Hub id.", "Write it as org/name.")
        if not is_safe_path(self.revision):
            raise LvwbError(
                f"{self.revision} is not a revision.", "Name a branch, a tag or a commit."
            )

    @property
    def folder(self) -> Path:
        return cache_folder() / f"{self.kind}s--{self.id.replace('/', '--')}"


@dataclass(frozen=True)
class Listing:
    """The files of a repo at one commit."""

    repo: Repo
    commit: str
    sizes: dict[str, int]
    # Each file's name among the blobs: the SHA-256 of a large file, the Git id of a small one.
    blobs: dict[str, str] = field(default_factory=dict)

    @property
    def snapshot(self) -> Path:
        return self.repo.folder / "snapshots" / self.commit

    def has(self, path: str) -> bool:
        return file_size(self.snapshot / path) == self.sizes[path]


def file_size(path: Path) -> int | None:
    try:
        return path.stat().st_size if path.is_file() else None
    except OSError:
        return None


def cached_commit(repo: Repo) -> str:
    try:
        commit = (repo.folder / "refs" / repo.revision).read_text(encoding="utf-8").strip()
    except (OSError, ValueError):
        commit = repo.revision
    return commit if COMMIT.fullmatch(commit) else ""


def cached_listing(repo: Repo) -> Listing | None:
    """Those files of a revision that are on this disk."""
    if not (commit := cached_commit(repo)):
        return None
    snapshot = repo.folder / "snapshots" / commit
    sizes = {
        (Path(folder) / name).relative_to(snapshot).as_posix(): size
        for folder, _, names in os.walk(snapshot)
        for name in names
        if (size := file_size(Path(folder) / name)) is not None
    }
    return Listing(repo, commit, sizes) if sizes else None


def cached_model_ids() -> Iterator[str]:
    with contextlib.suppress(OSError):
        for folder in sorted(cache_folder().glob("models--*")):
            repo = folder.name.removeprefix("models--").replace("--", "/")
            if re.fullmatch(REPO_ID, repo):
                yield repo


def link_blob(blob: Path, pointer: Path) -> None:
    pointer.parent.mkdir(parents=True, exist_ok=True)
    draft = pointer.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.symlink_to(os.path.relpath(blob, pointer.parent))
    except OSError:
        # Without symbolic links, as on most Windows accounts, the snapshot holds the file itself.
        blob.replace(pointer)
    else:
        draft.replace(pointer)


def remember_commit(listing: Listing) -> None:
    """Points the revision at this commit. A cache that is read-only is still usable."""
    repo = listing.repo
    if cached_commit(repo) == listing.commit:
        return
    with contextlib.suppress(OSError):
        # Quants fetched at an earlier commit, and unchanged since, stay available offline.
        for path, name in listing.blobs.items():
            blob = repo.folder / "blobs" / name
            if path.endswith(".gguf") and file_size(blob) == listing.sizes[path]:
                link_blob(blob, listing.snapshot / path)
        write_atomically(repo.folder / "refs" / repo.revision, listing.commit)
