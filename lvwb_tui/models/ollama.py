"""Names the models in Ollama's store, whose weights are GGUF files named by their hash."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

_WEIGHTS = "application/vnd.ollama.image.model"


def ollama_stores() -> list[Path]:
    if chosen := os.environ.get("OLLAMA_MODELS"):
        return [Path(chosen).expanduser()]
    # The second is where the Linux service keeps them.
    return [Path.home() / ".ollama" / "models", Path("/usr/share/ollama/.ollama/models")]


def ollama_models(store: Path) -> Iterator[tuple[str, Path]]:
    """Yield each model's name, as `ollama list` shows it, and its weights."""
    manifests: list[Path] = []
    with contextlib.suppress(OSError):
        manifests = sorted((store / "manifests").glob("*/*/*/*"))
    for manifest in manifests:
        _, owner, model, tag = manifest.parts[-4:]
        name = f"{model}:{tag}" if owner == "library" else f"{owner}/{model}:{tag}"
        if digest := _weights_digest(manifest):
            yield name, store / "blobs" / digest.replace(":", "-")


def blob_name(path: Path) -> str:
    """Return the name that Ollama gives this file, or an empty string if it has none."""
    if path.parent.name != "blobs":
        return ""
    return next((name for name, blob in ollama_models(path.parent.parent) if blob == path), "")


def _weights_digest(manifest: Path) -> str:
    try:
        layers = json.loads(manifest.read_bytes())["layers"]
        kinds = {layer["mediaType"]: str(layer["digest"]) for layer in layers}
    except (OSError, ValueError, LookupError, TypeError):
        return ""
    # Without its adapter the base weights are not the model that bears this name.
    return "" if "application/vnd.ollama.image.adapter" in kinds else kinds.get(_WEIGHTS, "")
