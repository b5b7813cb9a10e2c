"""What a model's folder is called, and whether it holds a whole model."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lvwb_tui.errors import LvwbError
from lvwb_tui.hub import file_size
from lvwb_tui.models.selection import INDEX

# What trainers call the folders that they save to, whatever the model.
_GENERIC_FOLDER = re.compile(
    r"(checkpoint|ckpt|(global[-_]?)?step|epoch|ep|iter)[-_]?\d+"
    r"|(final|best|last|latest|merged|lora|adapter)([-_](model|checkpoint|adapter))?"
    r"|checkpoint[-_](final|best|last|latest)",
    re.IGNORECASE,
)
_VOCABULARY = re.compile(r"tokenizer\.json|vocab\.(json|txt)|tekken\.json|.*\.(model|tiktoken)")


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
