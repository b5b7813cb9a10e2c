"""Matches a checkpoint's tensors, one for one, with those that its config calls for."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.convert.architecture import Architecture
from lvwb_tui.models.convert.quants import FLOAT_BYTES
from lvwb_tui.models.convert.refusals import FETCH_AGAIN, is_an_adapter, unsupported
from lvwb_tui.models.convert.safetensors_index import StoredTensor

EMBEDDING = "model.embed_tokens.weight"
HEAD = "lm_head.weight"
_VISION = re.compile(r"(model\.)?(vision_tower|multi_modal_projector|vision_model|connector)\.")
_LANGUAGE_MODEL = re.compile(r"^(model\.)?(language|text)_model\.(model\.)?")


@dataclass(frozen=True)
class PlannedTensor:
    name: str  # in the GGUF
    source: StoredTensor
    rotary_heads: int  # how many heads need their rows interleaved; 0 for none
    offset: float  # added to every value

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape in the GGUF, where a convolution's kernel has no middle axis."""
        shape = self.source.shape
        return (shape[0], shape[2]) if len(shape) == 3 else shape

    @property
    def is_matrix(self) -> bool:
        """False for norms, biases and convolution kernels, which llama.cpp wants as F32."""
        return len(self.source.shape) == 2


@dataclass(frozen=True)
class Wanted:
    source: str
    target: str
    shape: tuple[int, ...]
    rotary_heads: int = 0


def language_tensors(stored: dict[str, StoredTensor]) -> dict[str, StoredTensor]:
    """Leave out a vision tower, and name the other tensors as a text model's."""
    return {
        HEAD if name.endswith(HEAD) else _LANGUAGE_MODEL.sub("model.", name): tensor
        for name, tensor in stored.items()
        if not _VISION.match(name)
    }


def vision_tensors(stored: dict[str, StoredTensor]) -> dict[str, StoredTensor]:
    """Return the tensors that `language_tensors` leaves out, each named with a leading "model."."""
    return {
        f"model.{name.removeprefix('model.')}": tensor
        for name, tensor in stored.items()
        if _VISION.match(name)
    }


def plan_tensors(model: Architecture, stored: dict[str, StoredTensor]) -> list[PlannedTensor]:
    """Return the GGUF's tensors in a fixed order, whatever the checkpoint's sharding."""
    # Older checkpoints store the rope frequencies, which follow from the config.
    unused = {name: t for name, t in stored.items() if not name.endswith("rotary_emb.inv_freq")}
    # Weights saved from the model's inner stack of layers lack its prefix.
    if not any(name.startswith("model.") for name in unused):
        unused = {name if name == HEAD else f"model.{name}": t for name, t in unused.items()}
    if model.tied and (head := unused.pop(HEAD, None)):
        unused.setdefault(EMBEDDING, head)
    return match_tensors(_wanted_tensors(model), unused, model.family.norm_offset)


def match_tensors(
    called_for: Iterable[Wanted], stored: dict[str, StoredTensor], norm_offset: float = 0.0
) -> list[PlannedTensor]:
    """Pair the tensors by name, and refuse one that is missing, misshapen or left over."""
    _check_types(stored)
    unused = dict(stored)
    plan = []
    for wanted in called_for:
        tensor = unused.pop(wanted.source, None)
        if tensor is None:
            raise LvwbError(
                f"The checkpoint lacks {wanted.source}, which its config.json calls for.",
                FETCH_AGAIN,
            )
        if tensor.shape != wanted.shape:
            raise LvwbError(
                f"{tensor.name} has shape {tensor.shape}, but config.json implies {wanted.shape}.",
                "Use the config.json that was saved with these weights.",
            )
        offset = norm_offset if wanted.target.endswith("norm.weight") else 0.0
        plan.append(PlannedTensor(wanted.target, tensor, wanted.rotary_heads, offset))
    if unused:
        name = unused[min(unused)].name
        raise unsupported(f"its config.json has no place for the tensor {name}")
    return plan


def lossless_type(plan: list[PlannedTensor]) -> str:
    """Return the float type that all the matrices share, or F32 if they differ."""
    types = {tensor.source.dtype for tensor in plan if tensor.is_matrix}
    return types.pop() if len(types) == 1 else "F32"


def _check_types(stored: dict[str, StoredTensor]) -> None:
    for name, tensor in stored.items():
        if ".lora_" in name or ".base_layer." in name:
            raise is_an_adapter()
        if tensor.dtype not in FLOAT_BYTES:
            raise NotConvertible(
                f"{name} is stored as {tensor.dtype}; only BF16, F16 and F32 can be converted.",
                "Use the original, unquantised model with --quant, or a GGUF of it.",
            )


def _wanted_tensors(model: Architecture) -> Iterator[Wanted]:
    yield Wanted(EMBEDDING, "token_embd.weight", (model.vocab_size, model.width))
    for layer, kind in enumerate(model.layer_kinds):
        for part in _layer_parts(model, kind):
            source, target = f"model.layers.{layer}.{part.source}", f"blk.{layer}.{part.target}"
            yield Wanted(f"{source}.weight", f"{target}.weight", part.shape, part.rotary_heads)
            if part.source in model.biased:
                yield Wanted(f"{source}.bias", f"{target}.bias", part.shape[:1], part.rotary_heads)
    source, target = model.family.final_norm
    yield Wanted(f"model.{source}.weight", f"{target}.weight", (model.width,))
    if not model.tied:
        yield Wanted(HEAD, "output.weight", (model.vocab_size, model.width))


def _layer_parts(model: Architecture, kind: str) -> Iterator[Wanted]:
    sizes = {
        "one": 1,
        "width": model.width,
        "three widths": 3 * model.width,
        "inner": model.feed_forward,
        "head": model.head_dim,
        "queries": model.heads * model.head_dim,
        "keys": model.kv_heads * model.head_dim,
        "kernel": model.kernel,
    }
    rotated = {"attn_q": model.heads, "attn_k": model.kv_heads}
    for source, (target, shape) in model.family.layers[kind].items():
        heads = rotated.get(target, 0) if model.family.interleaved_rope else 0
        yield Wanted(source, target, tuple(sizes[name] for name in shape), heads)
