"""Finds the models already on this disk, without the network."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from platformdirs import user_cache_path

from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand
from lvwb_tui.hub import cached_listing, cached_models, file_size
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.describe import (
    FoundModel,
    describe,
    describe_preset,
    fits_in_memory,
    inspect_local,
    is_worth_offering,
)
from lvwb_tui.models.folders import ollama_models, ollama_stores, read_settings
from lvwb_tui.models.gguf_header import part_names
from lvwb_tui.models.locate import Weights, local_gguf, locate_offline
from lvwb_tui.models.reference import resolve
from lvwb_tui.models.selection import ADAPTER_CONFIG, is_model_gguf

__all__ = ["FoundModel", "describe_preset", "discover_models", "fits_in_memory", "inspect_local"]

DEEPEST = 6
MOST_FOLDERS = 5_000  # under each root, nearest first
_CONFIGS = {"config.json", ADAPTER_CONFIG}
_SKIPPED = ("node_modules", "site-packages", "__pycache__")

_Candidate = tuple[Weights, ModelChoice, str]


def discover_models(extra_folders: Sequence[Path] = ()) -> Iterator[FoundModel]:
    """Yield each model once, as soon as it is found."""
    roots = [
        *((folder, "LM Studio") for folder in _lm_studio_folders()),
        (_llama_cpp_folder(), "llama.cpp"),
        *((folder, "Folder") for folder in extra_folders),
    ]
    seen: set[str] = set()
    for weights, choice, source in chain(_in_hub_cache(), _in_ollama(), _in_folders(roots)):
        identity = _identity(weights)
        if identity not in seen and is_worth_offering(weights):
            seen.add(identity)
            yield describe(weights, choice, source)


def _identity(weights: Weights) -> str:
    files = sorted(weights.path.glob("*.safetensors")) if weights.is_safetensors else [weights.path]
    return "\n".join(os.path.realpath(file) for file in files)


def _lm_studio_folders() -> list[Path]:
    folders = []
    for home in (Path.home() / ".lmstudio", Path.home() / ".cache" / "lm-studio"):
        folders.append(home / "models")
        with contextlib.suppress(LvwbError):
            if moved := read_settings(home / "settings.json").get("downloadsFolder"):
                folders.append(Path(str(moved)))
    return folders


def _llama_cpp_folder() -> Path:
    default = user_cache_path("llama.cpp", appauthor=False, opinion=False)
    return Path(os.environ.get("LLAMA_CACHE") or default)


def _located(choice: ModelChoice, source: str) -> Iterator[_Candidate]:
    try:
        weights = locate_offline(resolve(choice))
    except LvwbError:
        return
    if weights:
        yield weights, choice, source


def _in_hub_cache() -> Iterator[_Candidate]:
    for repo in cached_models():
        listing = cached_listing(repo)
        # A folder named like the repo, in the working directory, would otherwise win.
        reference = f"hf://{repo.id}" if os.path.lexists(repo.id) else repo.id
        revision = "" if repo.revision == "main" else repo.revision
        base = ModelChoice(reference=reference, revision=revision)
        for path in sorted(listing.sizes) if listing else ():
            folder, _, name = path.rpartition("/")
            if is_model_gguf(path):
                yield from _located(replace(base, file=path), "Hub cache")
            elif name in _CONFIGS:
                choice = replace(base, subfolder=folder, format="safetensors")
                yield from _located(choice, "Hub cache")


def _in_ollama() -> Iterator[_Candidate]:
    for store in ollama_stores():
        for name, blob in ollama_models(store):
            if file_size(blob) is not None:
                choice = ModelChoice(reference=str(blob.absolute()))
                yield local_gguf(blob, name), choice, "Ollama"


def _in_folders(roots: Sequence[tuple[Path, str]]) -> Iterator[_Candidate]:
    for root, source in roots:
        for folder, names in _walk(expand(root).absolute()):
            firsts = {part_names(name)[0]: name for name in reversed(names)}
            for first, name in sorted(firsts.items()):
                if is_model_gguf(first):
                    choice = ModelChoice(reference=str(folder / name))
                    yield local_gguf(folder / name), choice, source
            if _CONFIGS.intersection(names):
                choice = ModelChoice(reference=str(folder), format="safetensors")
                yield from _located(choice, source)


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield folders and the names of their files, breadth first. Each link is followed once."""
    waiting = deque([(root, 0)])
    visited: set[str] = set()
    while waiting and len(visited) < MOST_FOLDERS:
        folder, depth = waiting.popleft()
        if (real := os.path.realpath(folder)) in visited:
            continue
        visited.add(real)
        files, folders = _entries(folder)
        yield folder, files
        if depth < DEEPEST:
            waiting.extend((folder / name, depth + 1) for name in folders)


def _entries(folder: Path) -> tuple[list[str], list[str]]:
    files, folders = [], []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if entry.is_file():
                    files.append(entry.name)
                elif entry.is_dir() and entry.name[0] != "." and entry.name not in _SKIPPED:
                    folders.append(entry.name)
    return sorted(files), sorted(folders)
