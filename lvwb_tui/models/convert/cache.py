"""The cache of finished conversions. Each has one folder, which is created atomically."""

import errno
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.convert.supervisor import TICK_SECONDS
from lvwb_tui.models.hashing import file_sha256
from lvwb_tui.progress import Progress

_MODEL = "model.gguf"
_RECORD = "record.json"  # its modification time is when the conversion was last used
_HEADER_BYTES = 20_000_000  # room for the largest vocabularies


@dataclass(frozen=True)
class Conversion:
    path: Path
    source_name: str
    quant: str
    size_bytes: int
    last_used: datetime


@dataclass(frozen=True, kw_only=True)
class ConversionRequest:
    key: str
    source_name: str
    quant: str
    disk_bytes: int  # needed while it is made


class _Record(msgspec.Struct):
    source_name: str
    quant: str
    sha256: str


def cached_conversions() -> list[Conversion]:
    """List the conversions, most recently used first, and delete the remains of killed ones."""
    _remove_abandoned()
    found = []
    for model in _root().glob(f"*/{_MODEL}"):
        if model.parent.suffix == ".tmp":
            continue
        # One whose record is damaged is still listed, so that it can be removed.
        record = _read_record(model.parent) or _Record("unknown", "", "")
        with suppress(OSError):  # another process has just removed it
            stamp = model.with_name(_RECORD) if record.sha256 else model
            used = datetime.fromtimestamp(stamp.stat().st_mtime, UTC)
            size = model.stat().st_size
            found.append(Conversion(model, record.source_name, record.quant, size, used))
    return sorted(found, key=lambda conversion: conversion.last_used, reverse=True)


def remove_conversion(conversion: Conversion) -> None:
    folder = conversion.path.parent
    if folder.parent != _root():
        raise ValueError(f"{conversion.path} is not in the conversion cache")
    try:
        with _lock(folder.name).acquire(timeout=1):
            conversion.path.unlink(missing_ok=True)
            if folder.exists():
                shutil.rmtree(folder)
    except OSError as error:  # a lock's Timeout is one too
        raise LvwbError(
            f"{conversion.path} could not be removed ({error.strerror or 'it is in use'}).",
            "Stop any run that uses it and try again.",
        ) from error


def lookup(key: str, progress: Progress) -> Path | None:
    """Return the cached file and mark it as used, or return None if it is absent or damaged."""
    folder = _root() / key
    model = folder / _MODEL
    record = _read_record(folder)
    if record is None or not model.is_file() or file_sha256(model, progress) != record.sha256:
        return None
    with suppress(OSError):  # a read-only cache still serves
        (folder / _RECORD).touch()
    return model


def find_or_build(
    request: ConversionRequest, make: Callable[[Path], str], progress: Progress
) -> Path:
    """Return the cached file. If there is none, `make` writes it and returns its SHA-256."""
    _remove_abandoned()
    if found := lookup(request.key, progress):
        return found
    try:
        with _holding_lock(request.key, progress):
            return lookup(request.key, progress) or _build(request, make)
    except OSError as error:
        raise _write_failure(error) from error


def _build(request: ConversionRequest, make: Callable[[Path], str]) -> Path:
    folder = _root() / request.key
    _remove_temporaries(request.key)
    shutil.rmtree(folder, ignore_errors=True)  # only a damaged one can be there
    _check_disk(request.disk_bytes + _HEADER_BYTES)
    with tempfile.TemporaryDirectory(
        prefix=f"{request.key}.", suffix=".tmp", dir=_root(), ignore_cleanup_errors=True
    ) as name:
        # One level down, because a temporary folder is readable by its owner alone.
        work = Path(name) / "work"
        work.mkdir()
        try:
            record = _Record(request.source_name, request.quant, make(work / _MODEL))
        except (OSError, LvwbError) as error:
            # numpy and llama.cpp both lose the reason for a failed write.
            if shutil.disk_usage(work).free < _HEADER_BYTES // 20:
                raise OSError(errno.ENOSPC, "the disk is full") from error
            raise
        (work / _RECORD).write_bytes(msgspec.json.encode(record))
        work.rename(folder)
    return folder / _MODEL


def _root() -> Path:
    return paths.home() / "converted"


def _read_record(folder: Path) -> _Record | None:
    try:
        return msgspec.json.decode((folder / _RECORD).read_bytes(), type=_Record)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def _lock(key: str) -> FileLock:
    return FileLock(_root() / "locks" / f"{key}.lock")


@contextmanager
def _holding_lock(key: str, progress: Progress) -> Iterator[None]:
    lock = _lock(key)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=TICK_SECONDS)
        except Timeout:
            progress("Waiting for another lvwb to finish this conversion", 0, 0)
    try:
        yield
    finally:
        lock.release()


def _remove_abandoned() -> None:
    """Remove the temporary folders whose lock no process holds."""
    for key in {folder.name.partition(".")[0] for folder in _root().glob("*.tmp")}:
        with suppress(OSError), _lock(key).acquire(blocking=False):
            _remove_temporaries(key)


def _remove_temporaries(key: str) -> None:
    for folder in _root().glob(f"{key}.*.tmp"):
        shutil.rmtree(folder, ignore_errors=True)


def _check_disk(needed: int) -> None:
    free = shutil.disk_usage(_root()).free
    if free < needed:
        raise LvwbError(
            f"The conversion needs {needed / 1e6:,.0f} MB in {_root()}, "
            f"but only {free / 1e6:,.0f} MB is free.",
            "Free some disk space (see `lvwb cache`), or set LVWB_HOME to another disk.",
        )


def _write_failure(error: OSError) -> LvwbError:
    if error.errno == errno.ENOSPC:
        cause = f"The disk that holds {_root()} filled up during the conversion."
    else:
        cause = f"The conversion could not be written to {_root()} ({error.strerror or error})."
    return LvwbError(
        cause, "Free some disk space (see `lvwb cache`), or set LVWB_HOME to a writable folder."
    )
