"""Checks that the installed llama.cpp loads and decodes, on a model that this script writes.

It runs in a process of its own, because a build for another processor crashes.
"""

import importlib
import math
import random
import struct
import sys
import tempfile
from pathlib import Path

WIDTH = 64  # also the size of the vocabulary
_F32, _Q8_0 = 0, 8  # ggml_type
_VECTORS = ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")
_MATRICES = (
    "token_embd",
    *(f"blk.0.attn_{name}" for name in ("q", "k", "v", "output")),
    *(f"blk.0.ffn_{name}" for name in ("gate", "up", "down")),
)
_KEYS: dict[str, str | int | float] = {
    "general.architecture": "llama",
    "tokenizer.ggml.model": "none",
    "llama.vocab_size": WIDTH,
    "llama.context_length": 256,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": WIDTH,
    "llama.block_count": 1,
    "llama.attention.head_count": 1,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
}


def main(needs_gpu: bool) -> None:
    llama = importlib.import_module("llama_cpp")
    importlib.import_module("llama_cpp.mtmd_cpp")
    llama.llama_backend_init()
    if needs_gpu and not llama.llama_supports_gpu_offload():
        sys.exit("it finds no GPU")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "check.gguf")
        path.write_bytes(tiny_model())
        model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
        context = model and llama.llama_init_from_model(model, llama.llama_context_default_params())
        if not context:
            sys.exit("it cannot load a model")
        for count in (40, 1):  # a prompt and a single token take different kernels
            tokens = (llama.llama_token * count)(*range(count))
            if llama.llama_decode(context, llama.llama_batch_get_one(tokens, count)):
                sys.exit("it cannot decode")
            logits = llama.llama_get_logits_ith(context, -1)[:WIDTH]
            if not all(map(math.isfinite, logits)) or len(set(logits)) == 1:
                sys.exit("it decodes to numbers that cannot be right")
        llama.llama_free(context)
        llama.llama_model_free(model)


def tiny_model() -> bytes:
    """Return a GGUF file of one layer, with random quantised weights."""
    header = b"GGUF" + struct.pack("<IQQ", 3, len(_VECTORS) + len(_MATRICES), len(_KEYS))
    for key, value in _KEYS.items():
        if isinstance(value, str):
            header += _text(key) + struct.pack("<I", 8) + _text(value)
        elif isinstance(value, int):
            header += _text(key) + struct.pack("<II", 4, value)
        else:
            header += _text(key) + struct.pack("<If", 6, value)
    data, rng = b"", random.Random(0)  # each tensor's size is a multiple of the alignment, 32
    for name in _VECTORS:
        header += _text(f"{name}.weight") + struct.pack("<IQIQ", 1, WIDTH, _F32, len(data))
        data += struct.pack("<f", 1) * WIDTH
    for name in _MATRICES:
        header += _text(f"{name}.weight") + struct.pack("<IQQIQ", 2, WIDTH, WIDTH, _Q8_0, len(data))
        for _ in range(WIDTH * WIDTH // 32):
            data += struct.pack("<e32b", 0.002, *rng.choices(range(-127, 128), k=32))
    return header + bytes(-len(header) % 32) + data


def _text(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


if __name__ == "__main__":
    main("--gpu" in sys.argv)
