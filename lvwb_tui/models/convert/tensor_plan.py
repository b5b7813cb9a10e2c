"""Matches a checkpoint's tensors, one for one, with those that its config calls for."""

from collections.abc import Iterator
from dataclasses import dataclass

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.convert.architecture import Architecture
from lvwb_tui.models.convert.quants import FLOAT_BYTES
from lvwb_tui.models.convert.refusals import FETCH_AGAIN, is_an_adapter, unsupported
from lvwb_tui.models.convert.safetensors_index import StoredTensor

EMBEDDING = "model.embed_tokens.weight"
HEAD = "lm_head.weight"


@dataclass(frozen=True)
class PlannedTensor:
    name: str  # in the GGUF
    source: StoredTensor
    rotary_heads: int  # how many heads need their rows interleaved; 0 for none


@dataclass(frozen=True)
class _Wanted:
    source: str
    target: str
    shape: tuple[int, ...]
    rotary_heads: int = 0


def plan_tensors(model: Architecture, stored: dict[str, StoredTensor]) -> list[PlannedTensor]:
    """Return the GGUF's tensors in a fixed order, whatever the checkpoint's sharding."""
    # Older checkpoints store the rope frequencies, which follow from the config.
    unused = {name: t for name, t in stored.items() if not name.endswith("rotary_emb.inv_freq")}
    _check_types(unused)
    # Weights saved from the model's inner stack of layers lack its prefix.
    if not any(name.startswith("model.") for name in unused):
        unused = {name if name == HEAD else f"model.{name}": t for name, t in unused.items()}
    if model.tied and (head := unused.pop(HEAD, None)):
        unused.setdefault(EMBEDDING, head)
    plan = []
    for wanted in _wanted_tensors(model):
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
        plan.append(PlannedTensor(wanted.target, tensor, wanted.rotary_heads))
    if unused:
        name = unused[min(unused)].name
        raise unsupported(f"its config.json has no place for the tensor {name}")
    return plan


def lossless_type(plan: list[PlannedTensor]) -> str:
    """Return the float type that all the matrices share, or F32 if they differ."""
    types = {tensor.source.dtype for tensor in plan if len(tensor.source.shape) > 1}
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


def _wanted_tensors(model: Architecture) -> Iterator[_Wanted]:
    yield _Wanted(EMBEDDING, "token_embd.weight", (model.vocab_size, model.width))
    for layer in range(model.layers):
        for part in _layer_parts(model):
            source, target = f"model.layers.{layer}.{part.source}", f"blk.{layer}.{part.target}"
            yield _Wanted(f"{source}.weight", f"{target}.weight", part.shape, part.rotary_heads)
            if part.source.rpartition(".")[2] in model.biased:
                yield _Wanted(f"{source}.bias", f"{target}.bias", part.shape[:1], part.rotary_heads)
    yield _Wanted("model.norm.weight", "output_norm.weight", (model.width,))
    if not model.tied:
        yield _Wanted(HEAD, "output.weight", (model.vocab_size, model.width))


def _layer_parts(model: Architecture) -> Iterator[_Wanted]:
    width, inner = model.width, model.feed_forward
    queries, keys = model.heads * model.head_dim, model.kv_heads * model.head_dim
    # The checkpoint rotates the two halves of a head together. So does llama.cpp for Qwen,
    # but for Llama it rotates neighbouring rows.
    q_heads, k_heads = (model.heads, model.kv_heads) if model.family == "llama" else (0, 0)
    yield _Wanted("input_layernorm", "attn_norm", (width,))
    yield _Wanted("self_attn.q_proj", "attn_q", (queries, width), q_heads)
    yield _Wanted("self_attn.k_proj", "attn_k", (keys, width), k_heads)
    yield _Wanted("self_attn.v_proj", "attn_v", (keys, width))
    yield _Wanted("self_attn.o_proj", "attn_output", (width, queries))
    if model.family == "qwen3":
        yield _Wanted("self_attn.q_norm", "attn_q_norm", (model.head_dim,))
        yield _Wanted("self_attn.k_norm", "attn_k_norm", (model.head_dim,))
    yield _Wanted("post_attention_layernorm", "ffn_norm", (width,))
    yield _Wanted("mlp.gate_proj", "ffn_gate", (inner, width))
    yield _Wanted("mlp.up_proj", "ffn_up", (inner, width))
    yield _Wanted("mlp.down_proj", "ffn_down", (width, inner))
