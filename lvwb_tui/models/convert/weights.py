"""Reads one tensor and casts it, refusing values that are not finite or would overflow."""

from collections.abc import Iterator
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.convert.quants import FLOAT_BYTES
from lvwb_tui.models.convert.refusals import damaged, unreadable
from lvwb_tui.models.convert.safetensors_index import StoredTensor
from lvwb_tui.models.convert.tensor_plan import PlannedTensor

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
    if planned.rotary_heads:
        halves = values.reshape(planned.rotary_heads, 2, -1, *source.shape[1:])
        values = halves.swapaxes(1, 2)
    return values.reshape(source.shape)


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
