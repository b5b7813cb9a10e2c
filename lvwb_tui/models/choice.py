"""A model as the user names it, and as it stands ready to load."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class ModelChoice:
    reference: str  # a preset, a path, a Hub id or a Hub link
    quant: str = ""
    file: str = ""
    subfolder: str = ""
    revision: str = ""
    format: str = ""  # gguf or safetensors; empty prefers GGUF


@dataclass(frozen=True, kw_only=True)
class ReadyModel:
    """A checked GGUF on this disk, and where it came from."""

    path: Path  # the first part of a split file
    label: str
    input: str  # the reference as given, or a preset's repo
    repo: str = ""
    sha: str = ""  # the repo's commit
    file: str = ""  # the path in the repo, or a local file's name
    quant: str = ""
    size_bytes: int  # over all parts
    file_sha256: str  # of the file; for several parts, of their hashes in order
    params: int = 0
    converted_from: str = ""  # "safetensors", or the quant of the GGUF that was quantised
