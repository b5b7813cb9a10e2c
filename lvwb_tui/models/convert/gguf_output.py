"""Writes a GGUF, holding one tensor at a time."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from gguf import GGML_QUANT_VERSION, GGMLQuantizationType, GGUFWriter, RopeScalingType

from lvwb_tui.models.convert.architecture import Architecture
from lvwb_tui.models.convert.checkpoint import Checkpoint
from lvwb_tui.models.convert.quants import FILE_TYPES, FLOAT_BYTES
from lvwb_tui.models.convert.vocabulary import Scheme, Vocabulary, add_vocabulary
from lvwb_tui.models.convert.weights import ARRAY_TYPES, read_tensor


def write_model(
    path: Path,
    checkpoint: Checkpoint,
    vocabulary: Vocabulary,
    scheme: Scheme,
    dtype: str,
    report: Callable[[int, int], None],
) -> None:
    # llama.cpp wants norms and biases as F32.
    typed = [(t, dtype if len(t.source.shape) > 1 else "F32") for t in checkpoint.plan]
    sizes = [tensor.source.size * FLOAT_BYTES[kind] for tensor, kind in typed]
    divisors = np.array(checkpoint.model.rope.divisors, np.float32)
    with closing(_make_writer(path, checkpoint.model, vocabulary, scheme)) as writer:
        writer.add_file_type(FILE_TYPES[dtype])
        if divisors.size:
            writer.add_tensor_info(
                "rope_freqs.weight", divisors.shape, divisors.dtype, divisors.nbytes
            )
        for (tensor, kind), size in zip(typed, sizes, strict=True):
            writer.add_tensor_info(
                tensor.name,
                tensor.source.shape,
                ARRAY_TYPES[kind],
                size,
                GGMLQuantizationType[kind],
            )
        _write_header(writer)
        if divisors.size:
            writer.write_tensor_data(divisors)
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
    writer = GGUFWriter(path, model.family)
    writer.add_type("model")
    writer.add_quantization_version(GGML_QUANT_VERSION)
    writer.add_block_count(model.layers)
    writer.add_context_length(model.context)
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.feed_forward)
    writer.add_head_count(model.heads)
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
    add_vocabulary(writer, vocabulary, scheme)
    return writer
