"""SHA-256 of large files, remembered for as long as the file is untouched."""

import contextlib
import hashlib
import os
import re
import sys
import time
from pathlib import Path

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import replace_file
from lvwb_tui.progress import Progress, no_progress

# Timestamps are coarse (2 s on FAT), so a file this fresh can change again and keep its stamp.
SETTLE_NS = 2_500_000_000
_BLOCK = 4 << 20
_SAMPLES = 64


def file_sha256(path: Path, progress: Progress = no_progress) -> str:
    try:
        real = path.resolve()
        entry = paths.home() / "hashes" / hashlib.sha256(os.fsencode(real)).hexdigest()[:32]
        settled = _is_settled(real)
        stamp = _stamp(real)
        if settled and (known := _recall(entry, stamp)):
            return known
        digest = _read_and_hash(path, progress)
        if _stamp(real) != stamp:
            raise LvwbError(
                f"{path} changed while it was being read.",
                "Wait until it is completely written, then try again.",
            )
    except OSError as error:
        raise LvwbError(
            f"{path} cannot be read ({error.strerror}).", "Check the path and its permissions."
        ) from error
    if settled:
        _remember(entry, stamp, digest)
    return digest


def content_sha256(parts: list[Path], progress: Progress) -> str:
    """Return the SHA-256 of a file; for several parts, that of their hashes in order."""
    digests = [file_sha256(part, progress) for part in parts]
    return (
        digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
    )


def _is_settled(path: Path) -> bool:
    status, now = path.stat(), time.time_ns()
    return all(abs(now - at) >= SETTLE_NS for at in (status.st_mtime_ns, status.st_ctime_ns))


def _stamp(path: Path) -> str:
    status = path.stat()
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
    if sys.platform == "win32":
        # There ctime is the creation time, which an overwrite leaves alone.
        stamp += f":{_sampled_hash(path, status.st_size)}"
    return stamp


def _sampled_hash(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for index in range(_SAMPLES):
            file.seek(size * index // _SAMPLES)
            digest.update(file.read(1 << 16))
    return digest.hexdigest()


def _read_and_hash(path: Path, progress: Progress) -> str:
    digest, done, total = hashlib.sha256(), 0, path.stat().st_size
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            digest.update(block)
            done += len(block)
            progress(f"Hashing {path.name}", done, total)
    return digest.hexdigest()


def _recall(entry: Path, stamp: str) -> str:
    try:
        text = entry.read_text(encoding="ascii")
    except (OSError, ValueError):
        return ""
    match = re.fullmatch(re.escape(stamp) + " ([0-9a-f]{64})", text)
    return match[1] if match else ""


def _remember(entry: Path, stamp: str, digest: str) -> None:
    with contextlib.suppress(OSError):
        replace_file(entry, f"{stamp} {digest}".encode())
