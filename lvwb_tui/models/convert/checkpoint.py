"""Reads and checks a safetensors folder, using only its settings and tensor headers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lvwb_tui.errors import LvwbError
from lvwb_tui.files import decode_unicode
from lvwb_tui.models.convert.architecture import Architecture, read_architecture
from lvwb_tui.models.convert.refusals import (
    FETCH_AGAIN,
    LFS_SIGNATURE,
    damaged,
    is_an_adapter,
    lfs_pointer,
    no_tokenizer_json,
    unreadable,
)
from lvwb_tui.models.convert.safetensors_index import StoredTensor, by_plain_name, read_index
from lvwb_tui.models.convert.tensor_plan import (
    HEAD,
    PlannedTensor,
    language_tensors,
    plan_tensors,
    vision_tensors,
)
from lvwb_tui.models.mlx import check_not_mlx_quantised
from lvwb_tui.models.selection import SETTINGS_FILES


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    folder: Path
    model: Architecture
    plan: list[PlannedTensor]
    tied_head: StoredTensor | None  # a stored lm_head that the config says is the embedding
    vision: dict[str, StoredTensor]  # left out of the language model
    shards: list[Path]
    files: list[Path]  # all that the output depends on

    @property
    def params(self) -> int:
        return sum(tensor.source.size for tensor in self.plan)


def read_checkpoint(folder: Path) -> Checkpoint:
    try:
        names = {path.name for path in folder.iterdir()}
    except OSError as error:
        raise unreadable(folder, error) from error
    if "adapter_config.json" in names:
        raise is_an_adapter()
    if "config.json" not in names:
        raise LvwbError(
            f"{folder} has no config.json.", "Give the folder that the whole model was saved to."
        )
    config = read_json(folder / "config.json")
    check_not_mlx_quantised(config, folder)
    model = read_architecture(config)
    if "tokenizer.json" not in names:
        raise no_tokenizer_json(folder)
    shards = find_shards(folder, names)
    zero_norms = bool(model.family.norm_offset)
    stored = by_plain_name(tensor for shard in shards for tensor in read_index(shard, zero_norms))
    vision: dict[str, StoredTensor] = {}
    if model.has_vision_tower:
        stored, vision = language_tensors(stored), vision_tensors(stored)
    return Checkpoint(
        folder=folder,
        model=model,
        plan=plan_tensors(model, stored),
        tied_head=stored.get(HEAD) if model.tied else None,
        vision=vision,
        shards=shards,
        files=[folder / name for name in SETTINGS_FILES if name in names] + shards,
    )


def read_text(path: Path) -> str:
    """Return a file's text without its byte-order mark, and with Unix line ends."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error
    if data.startswith(LFS_SIGNATURE):
        raise lfs_pointer(path)
    try:
        return decode_unicode(data, str(path)).replace("\r\n", "\n")
    except LvwbError as error:
        raise damaged(path, "is not UTF-8 text") from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"is not valid JSON ({error})") from error
    if not isinstance(value, dict):
        raise damaged(path, "does not hold a JSON object")
    return value


def read_optional_json(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}


def find_shards(folder: Path, names: set[str]) -> list[Path]:
    if "model.safetensors" in names:
        return [folder / "model.safetensors"]
    if "model.safetensors.index.json" in names:
        return _indexed_shards(folder / "model.safetensors.index.json", names)
    # Names that start with a dot are macOS's resource forks.
    found = sorted(name for name in names if name.endswith(".safetensors") and name[0] != ".")
    if not found:
        raise LvwbError(
            f"{folder} has no .safetensors weights.",
            "Save the model as safetensors, or use a GGUF of it.",
        )
    return [folder / name for name in found]


def _indexed_shards(index: Path, present: set[str]) -> list[Path]:
    weight_map = read_json(index).get("weight_map")
    if not isinstance(weight_map, dict) or not weight_map:
        raise damaged(index, "lists no weights")
    listed = sorted({str(name) for name in weight_map.values()})
    for name in listed:
        if name not in present:
            raise LvwbError(f"The shard {name} is missing from {index.parent}.", FETCH_AGAIN)
    return [index.parent / name for name in listed]
