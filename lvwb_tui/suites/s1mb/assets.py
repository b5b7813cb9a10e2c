"""Finds pictures in a release's shards by their hash, and prepares each one once."""

import os
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import msgspec

from lvwb_tui import media, paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import replace_file, writing
from lvwb_tui.formatting import counted
from lvwb_tui.progress import Progress
from lvwb_tui.suites.s1mb.cases import Picture
from lvwb_tui.suites.s1mb.preparing import Prepared, prepare
from lvwb_tui.suites.s1mb.release import Release

_AT_ONCE = 16  # pictures in memory, and between two chances to cancel


def prepared_pictures(
    release: Release, pictures: Iterable[Picture], progress: Progress
) -> dict[Picture, Prepared]:
    """Prepare these pictures and no others. No shard is opened for one that was prepared before."""
    wanted = dict.fromkeys(pictures)
    ready = {picture: kept for picture in wanted if (kept := _recalled(picture))}
    originals = _originals(release, [picture for picture in wanted if picture not in ready])
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # Pillow releases the GIL
        while batch := dict(islice(originals, _AT_ONCE)):
            progress(f"Preparing picture {len(ready) + 1:,} of {len(wanted):,}", 0, 0)
            ready |= zip(batch, pool.map(_prepare_and_note, batch, batch.values()), strict=True)
    return ready


def _originals(release: Release, pictures: Collection[Picture]) -> Iterator[tuple[Picture, bytes]]:
    """Yield each picture's bytes. Nothing says which shard holds one, so they are tried in turn."""
    if not pictures:
        return
    missing: dict[str, list[Picture]] = {}
    for picture in pictures:
        missing.setdefault(picture.sha256, []).append(picture)
    for shard in release.shards():
        for digest, raw in _rows(shard, missing):
            yield from ((picture, raw) for picture in missing.pop(digest, ()))
        if not missing:
            return
    raise LvwbError(
        f"The data's shards lack {counted(len(missing), 'picture')}, such as {min(missing)}.",
        "Fetch a fresh copy of the data.",
    )


def _rows(shard: Path, wanted: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the wanted rows of a shard, without reading the row groups that hold none."""
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(shard) as file:
            for group in range(file.num_row_groups):
                digests = file.read_row_group(group, ["sha256"])["sha256"].to_pylist()
                if not any(digest in wanted for digest in digests):
                    continue
                for batch in file.iter_batches(_AT_ONCE, [group], ["sha256", "bytes"]):
                    for digest, raw in zip(
                        batch["sha256"].to_pylist(), batch["bytes"], strict=True
                    ):
                        if digest in wanted:
                            yield digest, bytes(memoryview(raw.as_py()))
    except (OSError, KeyError, TypeError, pyarrow.ArrowException):
        raise LvwbError(
            f"{shard} is not a readable parquet file with the columns sha256 and bytes.",
            "Fetch a fresh copy of the data.",
        ) from None


def _note_of(picture: Picture) -> Path:
    return paths.home() / "data" / "s1mb-receipts" / f"{picture.sha256}.{picture.policy}.json"


def _prepare_and_note(picture: Picture, raw: bytes) -> Prepared:
    prepared, note = prepare(raw, picture), _note_of(picture)
    with writing("the pictures' receipts", note.parent):
        replace_file(note, msgspec.json.encode(prepared))
    return prepared


def _recalled(picture: Picture) -> Prepared | None:
    try:
        kept = msgspec.json.decode(_note_of(picture).read_bytes(), type=Prepared)
    except (OSError, msgspec.DecodeError):
        return None
    return kept if media.path_of(kept.media).is_file() else None
