"""The entry points for conversion and quantisation, which are cached and can be cancelled."""

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.convert import cache
from lvwb_tui.models.convert.checkpoint import read_checkpoint
from lvwb_tui.models.convert.quants import FLOAT_BYTES, check_quant, size_allowance
from lvwb_tui.models.convert.refusals import unreadable
from lvwb_tui.models.convert.supervisor import run_worker
from lvwb_tui.models.convert.tensor_plan import lossless_type
from lvwb_tui.models.gguf_header import SPLIT_NAME, check_gguf, gguf_parts
from lvwb_tui.models.hashing import file_sha256
from lvwb_tui.models.selection import SETTINGS_FILES
from lvwb_tui.progress import Progress, no_progress

# Raise this whenever the same input would give different bytes.
CONVERTER_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class _Source:
    path: Path  # a folder, or a GGUF's first part
    name: str
    files: list[Path]
    params: int
    scratch_bytes: int = 0  # for the exact copy that quantising starts from
    quant: str = ""  # of a GGUF


def convert_safetensors(folder: Path, quant: str, progress: Progress) -> Path:
    """Convert the checkpoint in `folder` and return the cached GGUF. No `quant` means F16."""
    quant = check_quant(quant)
    return _convert_cached(_folder_source(folder), quant, progress)


def convert_projector(folder: Path, progress: Progress) -> Path:
    """Convert a checkpoint's vision encoder and return the cached file, which all quants share."""
    from lvwb_tui.models.convert.projector import PROJECTOR, read_projector  # imports numpy

    folder = folder.absolute()
    checkpoint = read_projector(folder)
    params = sum(tensor.source.size for tensor in checkpoint.plan)
    name = _folder_name(folder.resolve())
    source = _Source(path=folder, name=name, files=checkpoint.files, params=params)
    return _convert_cached(source, PROJECTOR, progress, stored_as="F16")


def quantise_gguf(path: Path, quant: str, progress: Progress) -> Path:
    """Return a cached `quant` copy of a float GGUF, or the file itself if it has that type."""
    quant = check_quant(quant)
    source = _gguf_source(path)
    return source.path if source.quant == quant else _convert_cached(source, quant, progress)


def find_conversion(source: Path, quant: str, progress: Progress = no_progress) -> Path | None:
    """Return the cached conversion of a safetensors folder or a GGUF, or None."""
    quant = check_quant(quant)
    try:
        found = _folder_source(source) if source.is_dir() else _gguf_source(source)
    except LvwbError:
        return None
    return cache.lookup(_cache_key(found, quant, progress), progress)


def _folder_source(folder: Path) -> _Source:
    folder = folder.absolute()
    checkpoint = read_checkpoint(folder)
    return _Source(
        path=folder,
        name=_folder_name(folder.resolve()),
        files=checkpoint.files,
        params=checkpoint.params,
        scratch_bytes=size_allowance(checkpoint.params, lossless_type(checkpoint.plan)),
    )


def _gguf_source(path: Path) -> _Source:
    header = check_gguf(path)
    # A file that states no type is left to llama.cpp, which refuses quantised tensors itself.
    if header.quant and header.quant not in FLOAT_BYTES:
        raise LvwbError(
            f"{path} is already quantised ({header.quant}), and quantising twice loses accuracy.",
            "Start from an F16, BF16 or F32 file, or leave out --quant.",
        )
    parts = gguf_parts(path.absolute())
    return _Source(
        path=parts[0],
        name=SPLIT_NAME.sub("", path.name),
        files=parts,
        params=header.params,
        quant=header.quant,
    )


def _folder_name(folder: Path) -> str:
    """Return the repo name for a snapshot in the Hub cache, or else the folder's path."""
    parts = folder.parts
    for index, part in enumerate(parts[:-2]):
        if part.startswith("models--") and parts[index + 1] == "snapshots":
            return "/".join([*part.split("--")[1:], *parts[index + 3 :]])
    return str(folder)


def _convert_cached(source: _Source, quant: str, progress: Progress, stored_as: str = "") -> Path:
    before = _file_stamps(source)

    def make(target: Path) -> str:
        digest = run_worker(source.path, target, quant, progress)
        if _file_stamps(source) != before:
            raise LvwbError(
                f"{source.path} changed while it was being converted.",
                "Wait until it is completely written, then try again.",
            )
        return digest

    scratch = 0 if quant in FLOAT_BYTES else source.scratch_bytes
    request = cache.ConversionRequest(
        key=_cache_key(source, quant, progress),
        source_name=source.name.encode(errors="replace").decode(),
        quant=quant,
        disk_bytes=size_allowance(source.params, stored_as or quant) + scratch,
    )
    return cache.find_or_build(request, make, progress)


def _cache_key(source: _Source, quant: str, progress: Progress) -> str:
    # A settings file's name gives its meaning; the names of weight files mean nothing.
    contents = [
        (file.name if file.name in SETTINGS_FILES else "weights", file_sha256(file, progress))
        for file in source.files
    ]
    identity = json.dumps([CONVERTER_VERSION, version("llama-cpp-python"), quant, contents])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]


def _file_stamps(source: _Source) -> list[tuple[int, int, int]]:
    try:
        statuses = [file.stat() for file in source.files]
    except OSError as error:
        raise unreadable(source.path, error) from error
    return [(status.st_size, status.st_mtime_ns, status.st_ino) for status in statuses]
