"""Names the models in folders and in Ollama's store, and tells whether they are whole."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lvwb_tui.errors import LvwbError
from lvwb_tui.hub import file_size
from lvwb_tui.models.selection import INDEX

_WEIGHTS = "application/vnd.ollama.image.model"
_PROJECTOR = "application/vnd.ollama.image.projector"
# What trainers call the folders that they save to, whatever the model.
_GENERIC_FOLDER = re.compile(
    r"(checkpoint|ckpt|(global[-_]?)?step|epoch|ep|iter)[-_]?\d+"
    r"|(final|best|last|latest|merged|lora|adapter)([-_](model|checkpoint|adapter))?"
    r"|checkpoint[-_](final|best|last|latest)",
    re.IGNORECASE,
)
_VOCABULARY = re.compile(r"tokenizer\.json|vocab\.(json|txt)|tekken\.json|.*\.(model|tiktoken)")


def ollama_stores() -> list[Path]:
    if chosen := os.environ.get("OLLAMA_MODELS"):
        return [Path(os.path.expanduser(chosen))]  # noqa: PTH111 (Path's can raise)
    # The second is where the Linux service keeps them.
    return [Path.home() / ".ollama" / "models", Path("/usr/share/ollama/.ollama/models")]


def ollama_models(store: Path) -> Iterator[tuple[str, Path]]:
    """Yield each model's name, as `ollama list` shows it, and its weights."""
    return ((name, blobs[_WEIGHTS]) for name, blobs in _ollama_blobs(store))


def ollama_projectors(weights: Path) -> list[Path]:
    """Return the projectors of the Ollama models that have these weights."""
    if weights.parent.name != "blobs":
        return []
    models = (blobs for _, blobs in _ollama_blobs(weights.parent.parent))
    return sorted({m[_PROJECTOR] for m in models if m[_WEIGHTS] == weights and _PROJECTOR in m})


def _ollama_blobs(store: Path) -> Iterator[tuple[str, dict[str, Path]]]:
    """Yield each model's name, and its files by their media type."""
    manifests: list[Path] = []
    with contextlib.suppress(OSError):
        manifests = sorted((store / "manifests").glob("*/*/*/*"))
    for manifest in manifests:
        _, owner, model, tag = manifest.parts[-4:]
        name = f"{model}:{tag}" if owner == "library" else f"{owner}/{model}:{tag}"
        digests = _digests(manifest)
        if digests.get(_WEIGHTS):
            yield name, {k: store / "blobs" / d.replace(":", "-") for k, d in digests.items()}


def blob_name(path: Path) -> str:
    """Return the name that Ollama gives this file, or an empty string if it has none."""
    if path.parent.name != "blobs":
        return ""
    return next((name for name, blob in ollama_models(path.parent.parent) if blob == path), "")


def _digests(manifest: Path) -> dict[str, str]:
    try:
        layers = json.loads(manifest.read_bytes())["layers"]
        kinds = {layer["mediaType"]: str(layer["digest"]) for layer in layers}
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    # Without its adapter the base weights are not the model that bears this name.
    return {} if "application/vnd.ollama.image.adapter" in kinds else kinds


def read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError):
        settings = None
    if not isinstance(settings, dict):
        raise LvwbError(
            f"{path} cannot be read as a JSON object.", "Save or download the model again."
        )
    return settings


def has_vocabulary(names: Iterable[str]) -> bool:
    return any(map(_VOCABULARY.fullmatch, names))


def check_vocabulary(names: Iterable[str], where: Path | str) -> None:
    if not has_vocabulary(names):
        raise LvwbError(
            f"{where} has no tokenizer.json, and no other tokenizer.",
            "Copy the base model's tokenizer files beside the weights.",
        )


def check_complete(folder: Path, is_adapter: bool = False) -> None:
    if is_adapter:
        return
    check_vocabulary(file_sizes(folder, ""), folder)
    needed: set[str] = set()
    if (folder / INDEX).is_file() and not (folder / "model.safetensors").is_file():
        shards = read_settings(folder / INDEX).get("weight_map")
        needed |= set(map(str, shards.values())) if isinstance(shards, dict) else set()
    if missing := sorted(name for name in needed if not (folder / name).is_file()):
        raise LvwbError(f"{folder} lacks {missing[0]}.", "Download the whole model.")


def folder_name(folder: Path) -> str:
    folder = Path(os.path.normpath(folder))
    if folder.parent.name == "snapshots" and "--" in folder.parent.parent.name:
        return folder.parent.parent.name.rpartition("--")[2]
    if _GENERIC_FOLDER.fullmatch(folder.name) and folder.parent.name:
        return f"{folder_name(folder.parent)}/{folder.name}"
    return folder.name


def file_sizes(root: Path, subfolder: str) -> dict[str, int]:
    prefix = f"{subfolder}/" if subfolder else ""
    try:
        entries = list((root / subfolder).iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise LvwbError(
            f"{root / subfolder} cannot be read ({error.strerror}).", "Check its permissions."
        ) from error
    return {prefix + e.name: size for e in entries if (size := file_size(e)) is not None}
