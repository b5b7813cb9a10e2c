"""What the files of a safetensors model say about running it through transformers."""

import re
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lvwb_tui.errors import LvwbError
from lvwb_tui.extras import how_to_install
from lvwb_tui.hub import file_size
from lvwb_tui.models.choice import ModelChoice

HOW_TO_INSTALL = how_to_install("hf")
CHOOSE_A_TEXT_MODEL = "Choose a decoder-only model that writes text."

EXTRA_PACKAGES = ("torch", "transformers", "peft")
_WRITES_TEXT = re.compile(r"ForCausalLM|LMHeadModel|ForConditionalGeneration")
_MARKS_AN_EMBEDDER = "modules.json"  # sentence-transformers writes it


def extra_is_installed() -> bool:
    """Return whether the hf extra is installed, without importing it."""
    return all(find_spec(package) for package in EXTRA_PACKAGES)


def check_extra(refusal: LvwbError | None) -> None:
    """Raise unless the hf extra is installed. `refusal` is why the model cannot be converted."""
    if not extra_is_installed():
        need = (
            f"{refusal.cause} transformers may run it, but"
            if refusal
            else "--backend hf, --dtype and --base need transformers, and"
        )
        raise LvwbError(f"{need} the hf extra is not installed.", HOW_TO_INSTALL)


def own_classes(config: dict[str, Any]) -> dict[str, Any]:
    """Return the repo's own code for each of transformers' Auto classes."""
    classes = config.get("auto_map")
    return classes if isinstance(classes, dict) else {}


def check_writes_text(config: dict[str, Any], names: Collection[str], model: str) -> None:
    """Refuse a model that does not continue a prompt.

    `names` are the files beside the config. A config that names no class passes.
    """
    classes = str(config.get("architectures") or "")
    if config.get("is_encoder_decoder"):
        kind = "an encoder-decoder model"
    elif _MARKS_AN_EMBEDDER in names:
        kind = "an embedding model"
    elif classes and not (
        _WRITES_TEXT.search(classes) or "AutoModelForCausalLM" in own_classes(config)
    ):
        name = classes.strip("[]'")
        kind = f"a {name}: an encoder, an embedding model or a classifier"
    else:
        return
    raise LvwbError(f"{model} does not continue a prompt. It is {kind}.", CHOOSE_A_TEXT_MODEL)


def check_lora(config: dict[str, Any], adapter: str) -> None:
    kind, task = config.get("peft_type"), config.get("task_type")
    if config.get("alora_invocation_tokens"):
        kind = "activated LoRA"
    if kind != "LORA":
        raise LvwbError(
            f"{adapter} is not a plain LoRA adapter in PEFT's format (its type is {kind!r}).",
            "Merge it into its base model and run the result.",
        )
    if task not in (None, "CAUSAL_LM"):
        raise LvwbError(
            f"{adapter} was trained for the task {task}, not to continue a prompt.",
            CHOOSE_A_TEXT_MODEL,
        )


def unusable_base(error: LvwbError) -> LvwbError:
    return LvwbError(
        f"The adapter's base model cannot be used. {error.cause}",
        f"{error.next_step} --base names another one.",
    )


def named_base(config: dict[str, Any], folder: Path) -> ModelChoice:
    """Return the model that an adapter's config names. A path may be relative to the adapter."""
    reference = str(config.get("base_model_name_or_path") or "")
    if not reference:
        raise LvwbError(
            f"The adapter in {folder} does not name its base model.", "Name it with --base."
        )
    for path in (Path(reference), folder / reference):
        if file_size(path / "config.json"):
            return ModelChoice(reference=str(path))
    return ModelChoice(reference=reference, revision=str(config.get("revision") or ""))
