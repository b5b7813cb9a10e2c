"""Writes a GGUF one tensor at a time, and refuses values that are not finite."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGML_QUANT_VERSION, GGMLQuantizationType, GGUFWriter, RopeScalingType
from numpy.typing import NDArray

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.convert.architecture import Architecture
from lvwb_tui.models.convert.checkpoint import Checkpoint
from lvwb_tui.models.convert.layers import windowed_kinds
from lvwb_tui.models.convert.quants import FILE_TYPES, FLOAT_BYTES
from lvwb_tui.models.convert.refusals import damaged, unreadable
from lvwb_tui.models.convert.safetensors_index import StoredTensor
from lvwb_tui.models.convert.tensor_plan import PlannedTensor
from lvwb_tui.models.convert.vocabulary import Scheme, Vocabulary, add_vocabulary

# numpy has no BF16, so its bits are held as integers.
ARRAY_TYPES: dict[str, np.dtype[Any]] = {
    "F32": np.dtype("<f4"),
    "F16": np.dtype("<f2"),
    "BF16": np.dtype("<u2"),
}

# The least magnitudes that round to infinity.
_OVERFLOWS_AT = {"F32": np.inf, "F16": 65520.0, "BF16": 2.0**128 - 2.0**119}
_CHUNK_VALUES = 1 << 20


def read_tensor(planned: PlannedTensor, dtype: str) -> NDArray[Any]:
    source = planned.source
    values = np.empty(source.size, ARRAY_TYPES[dtype])
    done = 0
    for chunk in _float32_chunks(source):
        _check_range(source.name, chunk, dtype)
        values[done : done + chunk.size] = _bfloat16_bits(chunk) if dtype == "BF16" else chunk
        done += chunk.size
    if planned.offset:
        values += planned.offset
    if planned.rotary_heads:
        halves = values.reshape(planned.rotary_heads, 2, -1, *source.shape[1:])
        values = halves.swapaxes(1, 2)
    return values.reshape(planned.shape)


def check_tied(embedding: StoredTensor, head: StoredTensor) -> None:
    pairs = zip(_float32_chunks(embedding), _float32_chunks(head), strict=True)
    if embedding.shape != head.shape or not all(
        np.array_equal(ours, theirs, equal_nan=True) for ours, theirs in pairs
    ):
        raise NotConvertible(
            f"config.json ties {head.name} to the embedding, but the two differ.",
            "Set tie_word_embeddings to false if the head was trained on its own.",
        )


def _float32_chunks(tensor: StoredTensor) -> Iterator[NDArray[np.float32]]:
    try:
        with tensor.path.open("rb") as file:
            file.seek(tensor.offset)
            for start in range(0, tensor.size, _CHUNK_VALUES):
                length = min(_CHUNK_VALUES, tensor.size - start) * FLOAT_BYTES[tensor.dtype]
                data = file.read(length)
                if len(data) < length:
                    raise damaged(tensor.path, f"is truncated: it ends before {tensor.name} does")
                stored = np.frombuffer(data, ARRAY_TYPES[tensor.dtype])
                if tensor.dtype == "BF16":
                    yield (stored.astype(np.uint32) << 16).view(np.float32)
                else:
                    yield stored.astype(np.float32, copy=False)
    except OSError as error:
        raise unreadable(tensor.path, error) from error


def _check_range(name: str, chunk: NDArray[np.float32], dtype: str) -> None:
    largest = float(np.abs(chunk).max())
    if not np.isfinite(largest):
        raise LvwbError(
            f"{name} holds NaN or infinite values, so the checkpoint is broken.",
            "Use an earlier checkpoint, or download the model again.",
        )
    if largest >= _OVERFLOWS_AT[dtype]:
        wider = "BF16" if largest < _OVERFLOWS_AT["BF16"] else "F32"
        raise LvwbError(
            f"{name} holds a value of size {largest:g}, which overflows {dtype}.",
            f"Use --quant {wider}.",
        )


def _bfloat16_bits(chunk: NDArray[np.float32]) -> NDArray[np.uint16]:
    return gguf.quantize(chunk, gguf.GGMLQuantizationType.BF16).view(np.uint16)


def write_model(
    path: Path,
    checkpoint: Checkpoint,
    vocabulary: Vocabulary,
    scheme: Scheme,
    dtype: str,
    report: Callable[[int, int], None],
) -> None:
    typed = [(t, dtype if t.is_matrix else "F32") for t in checkpoint.plan]
    divisors = np.array(checkpoint.model.rope.divisors, np.float32)
    with closing(_make_writer(path, checkpoint.model, vocabulary, scheme)) as writer:
        writer.add_file_type(FILE_TYPES[dtype])
        write_tensors(
            writer, typed, report, {"rope_freqs.weight": divisors} if divisors.size else {}
        )


def write_tensors(
    writer: GGUFWriter,
    typed: list[tuple[PlannedTensor, str]],
    report: Callable[[int, int], None],
    computed: dict[str, NDArray[np.float32]] | None = None,
) -> None:
    """Write the header, any `computed` tensors, and then each planned one in its float type."""
    computed = computed or {}
    sizes = [tensor.source.size * FLOAT_BYTES[kind] for tensor, kind in typed]
    for name, values in computed.items():
        writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
    for (tensor, kind), size in zip(typed, sizes, strict=True):
        stored_as = GGMLQuantizationType[kind]
        writer.add_tensor_info(tensor.name, tensor.shape, ARRAY_TYPES[kind], size, stored_as)
    _write_header(writer)
    for values in computed.values():
        writer.write_tensor_data(values)
    for index, (tensor, kind) in enumerate(typed):
        writer.write_tensor_data(read_tensor(tensor, kind))
        report(sum(sizes[: index + 1]), sum(sizes))


def write_vocabulary_only(
    path: Path, model: Architecture, vocabulary: Vocabulary, scheme: Scheme
) -> None:
    with closing(_make_writer(path, model, vocabulary, scheme)) as writer:
        _write_header(writer)


def _write_header(writer: GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()


def _make_writer(
    path: Path, model: Architecture, vocabulary: Vocabulary, scheme: Scheme
) -> GGUFWriter:
    """Return a writer with the metadata set. It has no name or date, so output is reproducible."""
    writer = GGUFWriter(path, model.family.name)
    writer.add_type("model")
    writer.add_quantization_version(GGML_QUANT_VERSION)
    writer.add_block_count(len(model.layer_kinds))
    writer.add_context_length(model.context)
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.feed_forward)
    writer.add_head_count(model.heads)
    if model.kernel:
        # llama.cpp knows a convolution layer by its having no key and value heads.
        writer.add_head_count_kv([0 if k == "conv" else model.kv_heads for k in model.layer_kinds])
        writer.add_shortconv_l_cache(model.kernel)
    else:
        writer.add_head_count_kv(model.kv_heads)
    writer.add_key_length(model.head_dim)
    writer.add_value_length(model.head_dim)
    writer.add_layer_norm_rms_eps(model.norm_epsilon)
    writer.add_vocab_size(model.vocab_size)
    writer.add_rope_dimension_count(model.head_dim)
    writer.add_rope_freq_base(model.rope.theta)
    if model.rope.scaling:
        writer.add_rope_scaling_type(RopeScalingType(model.rope.scaling))
        writer.add_rope_scaling_factor(model.rope.factor)
    if model.rope.scaling == "yarn":
        writer.add_rope_scaling_orig_ctx_len(model.rope.original_context)
        writer.add_rope_scaling_attn_factors(model.rope.attention_factor)
    if model.window:
        _add_sliding_window(writer, model)
    if model.logit_cap:
        writer.add_final_logit_softcapping(model.logit_cap)
    add_vocabulary(writer, vocabulary, scheme)
    return writer


def _add_sliding_window(writer: GGUFWriter, model: Architecture) -> None:
    writer.add_sliding_window(model.window)
    writer.add_rope_freq_base_swa(model.rope.sliding_theta)
    # The usual pattern is left unsaid, as in published files, which every llama.cpp reads.
    usual = model.family.defaults["sliding_window_pattern"]
    if model.layer_kinds != windowed_kinds(len(model.layer_kinds), usual):
        writer.add_sliding_window_pattern([k == "sliding_attention" for k in model.layer_kinds])
