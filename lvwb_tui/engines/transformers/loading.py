"""Loads a model and its tokenizer with transformers, on a device where it fits."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from lvwb_tui.engines.resources import HEADROOM_BYTES, available_memory
from lvwb_tui.engines.transformers.files import ModelFiles, Part
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.formatting import byte_size
from lvwb_tui.models.convert.architecture import check_names_its_type, class_names
from lvwb_tui.models.convert.checkpoint import read_json, read_optional_json
from lvwb_tui.models.convert.safetensors_index import by_plain_name
from lvwb_tui.models.selection import INDEX
from lvwb_tui.models.unconverted import CHOOSE_A_TEXT_MODEL, own_classes

_STORED_TYPES = {"BF16": "bfloat16", "F16": "float16"}
# PEFT saves a trained embedding again under these names, and reads only the first copy.
_SECOND_COPY = re.compile(r"\.(modules_to_save|original_module)\.")
_VISION_MODELS = transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
_CHECK_THE_BASE = "Name the model that it was trained on with --base."


def best_device(cpu: bool) -> str:
    if not cpu and torch.cuda.is_available():
        return "cuda"
    return "mps" if not cpu and torch.backends.mps.is_available() else "cpu"


def device_name(device: str) -> str:
    return str(torch.cuda.get_device_name()) if device == "cuda" else device


def free_memory(device: str) -> int:
    """Return the device's free bytes. Apple's GPU shares the main memory."""
    return int(torch.cuda.mem_get_info()[0]) if device == "cuda" else available_memory()


def release_memory(device: str) -> None:
    if device != "cpu":
        getattr(torch, device).empty_cache()


def check_room_for_weights(name: str, params: int, dtype: str, device: str) -> None:
    needed, free = params * getattr(torch, dtype).itemsize + HEADROOM_BYTES, free_memory(device)
    if needed > free:
        remedies = ["Close other programs"]
        if dtype == "float32":
            remedies.append("pass --dtype bfloat16")
        if device == "cuda":
            remedies.append("pass --cpu")
        raise LvwbError(
            f"{name} needs {byte_size(needed)} of memory as {dtype}, "
            f"and {byte_size(free)} is free.",
            f"{', '.join(remedies)}, or choose a smaller model.",
        )


@dataclass(frozen=True, kw_only=True)
class Loaded:
    files: ModelFiles
    model: Any
    tokenizer: Any
    device: str
    dtype: str
    own_code: bool  # the model or its tokenizer is the repo's own Python
    warnings: list[str]


@contextmanager
def failing_as(cause: str, next_step: str) -> Iterator[None]:
    """Turn any error of the libraries, or of a repo's own code, into an `LvwbError`."""
    try:
        yield
    except (LvwbError, Cancelled):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:400].rstrip(".") or "no reason given"
        raise LvwbError(f"{cause} ({type(error).__name__}: {reason}).", next_step) from error


def check_known(folder: Path, name: str, trusted: bool) -> None:
    """Refuse a model by its config alone, before its weights are downloaded."""
    config = read_json(folder / "config.json")
    if _has_own_model(config) and trusted:
        return
    family = _model_type(config)
    if _needs_own_code(folder, config) and not trusted:
        raise LvwbError(
            f"{name} needs Python code of its own, which would run with all your rights.",
            "Read its .py files, and pass --trust-remote-code if you trust them.",
        )
    check_names_its_type(config)
    if family not in transformers.CONFIG_MAPPING:
        raise LvwbError(
            f"transformers {transformers.__version__} does not know {name}'s type, {family!r}.",
            "Upgrade transformers, or use a GGUF of the model.",
        )
    kind = transformers.CONFIG_MAPPING[family]
    if getattr(kind, "is_encoder_decoder", False) is True or not _auto_class(kind):
        raise LvwbError(
            f"{name} does not continue a prompt. It is a {family!r} model.", CHOOSE_A_TEXT_MODEL
        )


def load(files: ModelFiles, *, dtype: str, cpu: bool, trusted: bool, sees: bool) -> Loaded:
    transformers.logging.disable_progress_bar()
    name, device = files.model.weights.name, best_device(cpu)
    dtype = dtype or ("float32" if device == "cpu" else _stored_type(files.model))
    params = sum(tensor.size for part in files.parts for tensor in part.tensors)
    check_room_for_weights(name, params, dtype, device)
    local = {"local_files_only": True, "trust_remote_code": trusted}
    settings = read_json(files.model.folder / "config.json")
    with failing_as(f"transformers cannot read {name}'s config.json", "Check that file."):
        if settings.get("model_type") or (trusted and "AutoConfig" in own_classes(settings)):
            config = AutoConfig.from_pretrained(files.model.folder, **local)
        else:
            kind = transformers.CONFIG_MAPPING[_model_type(settings)]
            config = kind.from_pretrained(files.model.folder, local_files_only=True)
            config.model_type = kind.model_type  # a null in the file would hide the class's own
    with failing_as(f"{files.name}'s tokenizer cannot be loaded", "Check its tokenizer files."):
        tokenizer = AutoTokenizer.from_pretrained(files.tokenizer_folder, config=config, **local)
    has_own_model = _has_own_model(settings)
    auto = AutoModelForCausalLM if has_own_model and trusted else _auto_class(type(config))
    if sees and not has_own_model and type(config) in _VISION_MODELS:
        auto = transformers.AutoModelForImageTextToText  # the causal class may drop the encoder
    config.transformers_weights = _weights_file(files.model)
    with failing_as(f"transformers cannot load {name}", "Check its files, or use a GGUF of it."):
        model, report = auto.from_pretrained(
            files.model.folder,
            config=config,
            dtype=getattr(torch, dtype),
            device_map=device,
            use_safetensors=True,
            key_mapping=_key_mapping(files.model),
            ignore_mismatched_sizes=True,  # refused below, by name
            output_loading_info=True,
            **local,
        )
    warnings = _check_weights(report, name)
    if has_own_model and not trusted:
        warnings.append(
            f"{name} has code of its own, which was not run: transformers has a class of that "
            "name. --trust-remote-code runs the model's own."
        )
    if files.adapter:
        model = _with_adapter(model, files.adapter, name)
    if device == "cpu":  # weights may still be mapped, and overwriting the file would change them
        for tensor in (*model.parameters(), *model.buffers()):
            tensor.data = tensor.data.clone()
    own = any(
        type(made).__module__.startswith("transformers_modules") for made in (model, tokenizer)
    )
    return Loaded(
        files=files,
        model=model.eval(),
        tokenizer=tokenizer,
        device=device,
        dtype=dtype,
        own_code=own,
        warnings=warnings,
    )


def _model_type(config: dict[str, Any]) -> str:
    """Return the config's model_type, or else that of its class, or else the class's name."""
    if named := config.get("model_type"):
        return str(named)
    name = "".join(class_names(config)[:1])
    with failing_as(f"transformers cannot import {name}", "Check config.json's architectures."):
        config_class = getattr(getattr(transformers, name, None), "config_class", None)
    return str(getattr(config_class, "model_type", name))


def _key_mapping(part: Part) -> dict[str, str]:
    """Return patterns that rename the tensors of a model that was saved inside a wrapper."""
    named = by_plain_name(part.tensors)
    return {f"^{re.escape(t.name)}$": name for name, t in named.items() if name != t.name}


def _has_own_model(config: dict[str, Any]) -> bool:
    return "AutoModelForCausalLM" in own_classes(config)


def _needs_own_code(folder: Path, config: dict[str, Any]) -> bool:
    """Return whether the repo's own code defines a class that transformers lacks."""
    tokenizer = read_optional_json(folder / "tokenizer_config.json")
    needed = [str(tokenizer.get("tokenizer_class"))] if tokenizer.get("auto_map") else []
    if _has_own_model(config):
        needed.append(str(own_classes(config)["AutoModelForCausalLM"]).rpartition(".")[2])
    is_known = _model_type(config) in transformers.CONFIG_MAPPING
    return bool(own_classes(config) and not is_known) or not all(
        hasattr(transformers, name) for name in needed
    )


def _auto_class(config_class: type) -> Any:
    if config_class in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return AutoModelForCausalLM
    if config_class in _VISION_MODELS:
        return transformers.AutoModelForImageTextToText
    return None


def _stored_type(part: Part) -> str:
    sizes: Counter[str] = Counter()
    for tensor in part.tensors:
        sizes[_STORED_TYPES.get(tensor.dtype, "float32")] += tensor.size
    return max(sizes, key=sizes.__getitem__, default="float32")


def _weights_file(part: Part) -> str:
    """Return the file to load, so that transformers reads only the files that were hashed."""
    return part.shards[0].name if len(part.shards) == 1 else INDEX


def _check_weights(report: dict[str, Any], name: str) -> list[str]:
    """Refuse missing or misshapen tensors, which would be random, and warn of unused ones."""
    misshapen = [entry[0] for entry in report["mismatched_keys"]]
    for keys, problem in ((report["missing_keys"], "lacks"), (misshapen, "has another shape for")):
        if keys:
            raise LvwbError(
                f"{name} {problem} {min(keys)}, which its config.json calls for.",
                "Use the config.json that was saved with these weights, or save the model again.",
            )
    if unused := report["unexpected_keys"]:
        return [f"{name} has tensors that its model does not use, such as {min(unused)}."]
    return []


def _with_adapter(model: Any, adapter: Part, base: str) -> Any:
    """Apply the adapter without merging it, since 16-bit weights would round it away."""
    import peft

    misfit = f"The adapter {adapter.weights.name} does not fit {base}"
    with failing_as(misfit, _CHECK_THE_BASE):
        _fit_embedding(model, adapter)
        config = peft.LoraConfig.from_pretrained(str(adapter.folder))
        config.inference_mode = True
        wrapped = peft.PeftModel(model, config)
        was_compiled = any("._orig_mod." in tensor.name for tensor in adapter.tensors)
        renames = {r"\b_orig_mod\.": ""} if was_compiled else None
        report = wrapped.load_adapter(
            str(adapter.folder), "default", torch_device="cpu", key_mapping=renames
        )
    extra = [key for key in report.unexpected_keys if not _SECOND_COPY.search(key)]
    for keys, problem in ((report.missing_keys, "it lacks"), (extra, "it adds")):
        if keys:
            raise LvwbError(f"{misfit}: {problem} {min(keys)}.", _CHECK_THE_BASE)
    return wrapped.get_base_model()


def _fit_embedding(model: Any, adapter: Part) -> None:
    """Resize the embedding to the adapter's, if that was trained with added tokens."""
    embedding = model.get_input_embeddings()
    name = next(name for name, module in model.named_modules() if module is embedding)
    for tensor in adapter.tensors:
        is_whole = tensor.name.endswith((f"{name}.weight", f"{name}.base_layer.weight"))
        if is_whole and tensor.shape[0] != embedding.weight.shape[0]:
            model.resize_token_embeddings(tensor.shape[0], mean_resizing=False)
