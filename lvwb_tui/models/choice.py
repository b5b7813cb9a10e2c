"""A model as the user names it, and as it stands ready to load."""

import re
from dataclasses import dataclass
from pathlib import Path

from lvwb_tui.errors import LvwbError

HUB_HOST = re.compile(r"(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)(?:/|$)", re.IGNORECASE)
_ADDRESS = re.compile(r"https?://|(localhost|[\d.]+):\d+(/|$)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class ModelChoice:
    reference: str  # a preset, a path, a Hub id or a Hub link
    quant: str = ""
    file: str = ""
    mmproj: str = ""  # a path, a file beside the model or in its repo, or org/name:file
    subfolder: str = ""
    revision: str = ""
    format: str = ""  # gguf or safetensors; empty prefers GGUF
    backend: str = ""  # llama, hf, openai or ollama; empty goes by the reference
    server_model: str = ""
    base: str = ""  # the model under a LoRA adapter
    dtype: str = ""
    trust_remote_code: bool = False


def names_a_server(choice: ModelChoice) -> bool:
    reference = choice.reference.strip().strip("\"'")
    return choice.backend in ("openai", "ollama") or bool(
        _ADDRESS.match(reference) and not HUB_HOST.match(reference)
    )


@dataclass(frozen=True, kw_only=True)
class Projector:
    """A checked GGUF that turns pictures or sound into a model's embeddings."""

    path: Path
    name: str
    sha256: str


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
    layers: int = 0
    width: int = 0
    converted_from: str = ""  # "safetensors", or the quant of the GGUF that was quantised
    decision_type: str = ""  # set for a native decision model
    projector: Projector | None = None  # looked for only if a run needs one
    projector_problem: str = ""  # why one that may be the model's cannot be used


def check_source(choice: ModelChoice) -> None:
    """Refuse flags that the model's source would ignore."""
    server = names_a_server(choice)
    if server and re.match(r"(https?://)?[^/]*@|.*[?#]", choice.reference.strip().strip("\"'")):
        # The address goes into results and the journal, so it is not repeated here either.
        raise LvwbError(
            "A server's address cannot hold a user, a password or a query.",
            "Put the key in LVWB_API_KEY.",
        )
    for_files = ("quant", "file", "subfolder", "revision", "format", "base", "dtype")
    for field in for_files if server else ("server_model",):
        if getattr(choice, field):
            applies = "to model files, not to a server" if server else "only to a server"
            raise LvwbError(f"--{field.replace('_', '-')} applies {applies}.", "Leave it out.")
