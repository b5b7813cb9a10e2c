"""Brings a repo's files into the Hub cache: resumable, verified, and safe beside other programs."""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.background import in_background
from lvwb_tui.models.hashing import file_sha256
from lvwb_tui.models.hub_api import HubUnavailable, stream_file
from lvwb_tui.models.hub_cache import Listing, cache_folder, file_size, link_blob
from lvwb_tui.progress import Progress

RETRY_PAUSES = (0.5, 1.0, 2.0)  # seconds, between attempts that bring no new bytes
_REPORT_SECONDS = 0.1
_SPARE_BYTES = 50_000_000


def download(listing: Listing, paths: Sequence[str], progress: Progress) -> None:
    """Fetches, in the order given, those of `paths` that the snapshot lacks."""
    missing = [path for path in paths if not listing.has(path)]
    if not missing:
        return
    total, done = sum(listing.sizes[path] for path in missing), 0

    def report(verb: str, file_bytes: int) -> None:
        progress(f"{verb} {listing.repo.id}", min(done + file_bytes, total), total)

    try:
        _check_disk(listing, missing)
        for path in missing:
            _fetch(listing, path, report)
            done += listing.sizes[path]
    except OSError as error:
        raise LvwbError(
            f"The Hub cache at {cache_folder()} cannot be written ({error.strerror}).",
            "Make room there or set HF_HUB_CACHE to another folder; the download will resume.",
        ) from error


def _blob(listing: Listing, path: str) -> Path:
    unnamed = hashlib.sha256(f"{listing.commit}/{path}".encode()).hexdigest()[:32]
    return listing.repo.folder / "blobs" / listing.blobs.get(path, unnamed)


def _check_disk(listing: Listing, paths: Sequence[str]) -> None:
    needed = 0
    for path in paths:
        blob = _blob(listing, path)
        held = file_size(blob) or file_size(blob.with_suffix(".incomplete")) or 0
        needed += max(listing.sizes[path] - held, 0)
    cache_folder().mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(cache_folder()).free
    if needed and free < needed + _SPARE_BYTES:
        raise LvwbError(
            f"{listing.repo.id} needs {(needed + _SPARE_BYTES) / 1e6:,.0f} MB, "
            f"but {cache_folder()} has {free / 1e6:,.0f} MB free.",
            "Make room there, or set HF_HUB_CACHE to a folder on a larger disk.",
        )


def _fetch(listing: Listing, path: str, report: Callable[[str, int], None]) -> None:
    blob, size = _blob(listing, path), listing.sizes[path]
    partial = blob.with_suffix(".incomplete")

    def is_sound(file: Path) -> bool:
        if file_size(file) != size:
            return False
        is_sha256 = len(blob.name) == 64
        return not is_sha256 or blob.name == file_sha256(file, lambda *_: report("Checking", size))

    lock = cache_folder() / ".locks" / listing.repo.folder.name / f"{blob.name}.lock"
    with _locked(lock, lambda: report("Waiting for another download of", file_size(partial) or 0)):
        if listing.has(path):
            return
        if not is_sound(blob):
            blob.parent.mkdir(parents=True, exist_ok=True)
            _transfer(listing, path, partial, lambda held: report("Downloading", held))
            if not is_sound(partial):
                partial.unlink()
                raise LvwbError(
                    f"{path} arrived damaged: it does not match the Hub's size and checksum.",
                    "Run the command again to download it afresh.",
                )
            partial.replace(blob)
        link_blob(blob, listing.snapshot / path)


@contextmanager
def _locked(path: Path, waiting: Callable[[], None]) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_REPORT_SECONDS)
        except Timeout:
            waiting()
    try:
        yield
    finally:
        lock.release()


def _transfer(listing: Listing, path: str, partial: Path, report: Callable[[int], None]) -> None:
    partial.touch()
    furthest = partial.stat().st_size
    pauses = iter(RETRY_PAUSES)
    while partial.stat().st_size < listing.sizes[path]:
        try:
            _append(listing, path, partial, report)
            return
        except HubUnavailable:
            held = partial.stat().st_size
            if held > furthest:
                furthest, pauses = held, iter(RETRY_PAUSES)
            if (pause := next(pauses, None)) is None:
                raise
            for _ in range(round(pause / _REPORT_SECONDS)):
                report(held)
                time.sleep(_REPORT_SECONDS)


def _append(listing: Listing, path: str, partial: Path, report: Callable[[int], None]) -> None:
    held, reported_at = partial.stat().st_size, 0.0
    report(held)
    pieces = in_background(stream_file(listing, path, held), lambda: report(held))
    with partial.open("ab") as file, closing(pieces):
        for offset, piece in pieces:
            if offset != held:
                file.truncate(offset)
            file.write(piece)
            held = offset + len(piece)
            if time.monotonic() - reported_at >= _REPORT_SECONDS:
                report(held)
                reported_at = time.monotonic()
    report(held)
