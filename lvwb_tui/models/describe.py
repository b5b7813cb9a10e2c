"""What a model picker shows about one model, learned without the network."""

import json
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.folders import check_complete, folder_name, read_settings
from lvwb_tui.models.gguf_header import (
    GgufHeader,
    check_gguf,
    gguf_parts,
    is_companion,
    read_header,
)
from lvwb_tui.models.locate import (
    Weights,
    check_requantisable,
    locate_offline,
)
from lvwb_tui.models.mlx import check_not_mlx_quantised
from lvwb_tui.models.presets import ModelPreset
from lvwb_tui.models.projectors import sees_offline
from lvwb_tui.models.reference import normal_quant, resolve
from lvwb_tui.models.selection import ADAPTER_CONFIG, usual_weights
from lvwb_tui.models.unconverted import (
    check_extra,
    check_lora,
    check_writes_text,
    named_base,
    unusable_base,
)

_THINKING = re.compile(r"enable_thinking|<\|?think\|?>|\[THINK\]|<\|channel\|?>")
_NOT_GENERATIVE = re.compile(r"bert|embed|encoder|wavtokenizer")
_WORKING_MEMORY = 500_000_000  # for the context, the compute buffers and lvwb itself
_LONGEST_SAFETENSORS_HEADER = 100_000_000


@dataclass(frozen=True, kw_only=True)
class FoundModel:
    choice: ModelChoice
    name: str
    source: str  # "Preset", "Hub cache", "LM Studio", "llama.cpp", "Ollama" or "Folder"
    size_bytes: int = 0  # over all parts; 0 when unknown
    quant: str = ""  # "safetensors" if it will be converted; else "transformers" or "adapter"
    params: int = 0
    width: int = 0  # of an embedding; 0 when unknown, as is the next
    vocab_size: int = 0
    thinking: bool | None = None  # None when the chat template has not been seen
    sees: bool = False  # whether it takes pictures, as far as the files on this disk show
    problem: str = ""  # why it cannot be run, and what to do
    downloaded: bool = True


def fits_in_memory(size_bytes: int) -> bool:
    """Estimate whether weights fit in the memory free now. The engine checks again on loading."""
    return size_bytes * 1.1 + _WORKING_MEMORY <= psutil.virtual_memory().available


def inspect_local(choice: ModelChoice) -> FoundModel | None:
    """Describe a chosen model, or return None if it is not on this disk or names nothing."""
    try:
        target = resolve(choice)
    except LvwbError:
        return None
    source = "Folder" if target.path else "Hub cache"
    try:
        weights = locate_offline(target)
    except LvwbError as error:
        if not target.path:
            return None
        return FoundModel(choice=choice, name=target.path.name, source=source, problem=str(error))
    return describe(weights, choice, source) if weights else None


def describe_preset(preset: ModelPreset) -> FoundModel:
    choice = ModelChoice(reference=preset.name)
    found = inspect_local(choice)
    # Another quant in the cache is not what this preset would run.
    if found and found.quant == preset.weights:
        return replace(found, name=preset.name, source="Preset", sees=found.sees or preset.sees)
    return FoundModel(
        choice=choice,
        name=preset.name,
        source="Preset",
        size_bytes=preset.size_bytes,
        quant=preset.weights,
        params=preset.params,
        sees=preset.sees,
        problem=preset.unsupported,
        downloaded=False,
    )


def describe(weights: Weights, choice: ModelChoice, source: str) -> FoundModel:
    found = FoundModel(
        choice=choice,
        name=weights.name,
        source=source,
        size_bytes=weights.size_bytes,
        quant="safetensors" if weights.is_safetensors else weights.quant,
    )
    try:
        if weights.is_adapter:
            return _describe_adapter(replace(found, quant="adapter"), weights.path)
        if weights.is_safetensors:
            return _describe_safetensors(found, weights.path)
        header = check_gguf(weights.path)
        quant = weights.quant or header.quant
        if (wanted := normal_quant(choice.quant)) != header.quant:
            check_requantisable(weights.file, quant, wanted)
    except LvwbError as error:
        return replace(found, problem=str(error))
    thinking = bool(_THINKING.search(header.chat_template))
    found = replace(found, width=header.width, vocab_size=header.vocab_size)
    sees = sees_offline(weights, header.width)
    return replace(found, quant=quant, params=header.params, thinking=thinking, sees=sees)


def is_worth_offering(weights: Weights) -> bool:
    """Return whether these are a language model, a LoRA adapter for one, or a broken GGUF."""
    try:
        if not weights.is_safetensors:
            return _generates_text(read_header(gguf_parts(weights.path)[0]))
        if weights.is_adapter:
            check_lora(read_settings(weights.path / ADAPTER_CONFIG), weights.name)
            return True
        refusal = _why_not_converted(weights.path, weights.name)
        return not refusal or bool(read_settings(weights.path / "config.json").get("architectures"))
    except LvwbError:
        return not weights.is_safetensors


def _generates_text(header: GgufHeader) -> bool:
    if is_companion(header):
        return False
    if f"{header.architecture}.decision.type" in header.metadata:
        return True
    pools = header.metadata.get(f"{header.architecture}.pooling_type")
    return header.vocab_size > 0 and not pools and not _NOT_GENERATIVE.search(header.architecture)


def _why_not_converted(folder: Path, name: str) -> LvwbError | None:
    """Return why a model cannot be converted. Raise if transformers could not run it either."""
    from lvwb_tui.models.convert import check_convertible
    from lvwb_tui.models.convert.refusals import no_tokenizer_json

    config = read_settings(folder / "config.json")
    check_writes_text(config, [path.name for path in folder.glob("*.json")], name)
    try:
        check_convertible(config)
    except NotConvertible as refusal:
        return refusal
    return None if (folder / "tokenizer.json").exists() else no_tokenizer_json(name)


def _describe_adapter(found: FoundModel, folder: Path) -> FoundModel:
    from lvwb_tui.models.convert.refusals import is_an_adapter

    config = read_settings(folder / ADAPTER_CONFIG)
    check_lora(config, found.name)
    named = found.choice.base
    base_choice = ModelChoice(reference=named) if named else named_base(config, folder)
    try:
        base = locate_offline(resolve(replace(base_choice, format="safetensors")))
    except LvwbError as error:
        raise unusable_base(error) from error
    if base and not base.is_adapter:
        whole = _describe_safetensors(found, base.path)
        size = found.size_bytes + base.size_bytes
        found = replace(found, size_bytes=size, params=whole.params, thinking=whole.thinking)
    return _through_transformers(found, is_an_adapter())


def _through_transformers(found: FoundModel, refusal: LvwbError) -> FoundModel:
    if found.choice.quant:
        return replace(found, problem=str(refusal))
    try:
        check_extra(refusal)
    except LvwbError as error:
        return replace(found, problem=str(error))
    return found


def _describe_safetensors(found: FoundModel, folder: Path) -> FoundModel:
    config = read_settings(folder / "config.json")
    check_not_mlx_quantised(config, folder_name(folder))
    match config.get("text_config") or config:
        case {"hidden_size": int(width), "vocab_size": int(vocab_size)}:
            found = replace(found, width=width, vocab_size=vocab_size)
    refusal = _why_not_converted(folder, found.name)
    check_complete(folder)
    names = usual_weights([path.name for path in folder.glob("*.safetensors")])
    params = sum(_count_params(folder / name) for name in names)
    found = replace(found, params=params, thinking=bool(_THINKING.search(_template_text(folder))))
    has_encoder = "vision_config" in config
    if not refusal:
        return replace(found, sees=has_encoder and _has_convertible_encoder(folder))
    return _through_transformers(replace(found, quant="transformers", sees=has_encoder), refusal)


def _has_convertible_encoder(folder: Path) -> bool:
    from lvwb_tui.models.convert.projector import read_projector

    try:
        read_projector(folder)
    except LvwbError:
        return False
    return True


def _count_params(path: Path) -> int:
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            tensors = json.loads(file.read(length) if length < _LONGEST_SAFETENSORS_HEADER else b"")
        tensors.pop("__metadata__", None)
        end = max(tensor["data_offsets"][1] for tensor in tensors.values())
        if 8 + length + end <= path.stat().st_size:
            return sum(math.prod(tensor["shape"]) for tensor in tensors.values())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        pass
    raise LvwbError(f"{path} is cut off or damaged.", "Save or download it again.")


def _template_text(folder: Path) -> str:
    try:
        return (folder / "chat_template.jinja").read_text(encoding="utf-8", errors="replace")
    except OSError:
        settings = folder / "tokenizer_config.json"
        return str(read_settings(settings).get("chat_template")) if settings.exists() else ""
