"""Half-megabyte GGUF models with random weights, which the real engine loads in milliseconds.

Every byte is a token, so a prompt has about as many tokens as it has bytes.
"""

from pathlib import Path

import gguf
import numpy as np

ARCHITECTURES = ("llama", "lfm2", "gemma3")  # plain, hybrid, sliding window
# "lfm3" is written as a decision model has it: non-causal, so it cannot write text.
SLIDING_WINDOW = 32
CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
CONTROL_TOKENS = ("<|im_start|>", "<|im_end|>")
BOS, EOS = 257, 258  # after the 256 bytes and the one merged token, " A"
FAVOURED = (*b"ABCDE0123 ", EOS)

WIDTH, HEADS, KV_HEADS, FEED_FORWARD, LAYERS = 64, 4, 2, 128, 3
HEAD_SIZE = WIDTH // HEADS
LAYER_KV_HEADS = {"lfm2": [0, KV_HEADS, 0], "lfm3": [KV_HEADS, 0, KV_HEADS]}  # 0: convolution


def write_tiny_gguf(
    path,
    architecture="llama",
    *,
    seed=0,
    chat_template=CHATML,
    context_length=8192,
    dtype="F32",
    metadata=None,
    control_tokens=(),
    words=(),
    edit=None,
):
    """Writes a model whose likeliest tokens are the labels A-E and 0-3, a space and the end token.

    `metadata` adds or replaces keys. `control_tokens` get the ids after `EOS`, and each ASCII
    word in `words` becomes one token, as do its beginnings. `edit` may change the dict of tensors
    before it is written. A `chat_template` of None writes none.
    """
    assert architecture in (*ARCHITECTURES, "lfm3", "qwen2vl")
    controls = [*CONTROL_TOKENS, *control_tokens]
    keys = _shape_keys(architecture, context_length) | _tokenizer_keys(controls, words)
    keys["general.name"] = f"Tiny {architecture}"
    keys["general.file_type"] = int(
        {"F32": gguf.LlamaFileType.ALL_F32, "F16": gguf.LlamaFileType.MOSTLY_F16}.get(
            dtype, gguf.LlamaFileType.MOSTLY_BF16
        )
    )
    if chat_template:
        keys["tokenizer.chat_template"] = chat_template
    keys |= metadata or {}
    size = len(keys["tokenizer.ggml.tokens"])
    tensors = _tensors(architecture, size, np.random.default_rng(seed))
    if edit:
        edit(tensors)
    named = {name if name.endswith(".bias") else f"{name}.weight": t for name, t in tensors.items()}
    return write_gguf(Path(path), architecture, keys, named, dtype)


def write_gguf(path, architecture, keys, tensors, dtype="F32"):
    """Writes these keys and tensors, with the matrices as `dtype`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(path, keys.pop("general.architecture", architecture))
    for key, value in keys.items():
        _add_key(writer, key, value)
    for name, weights in tensors.items():
        is_matrix = weights.ndim == 2 and "shortconv.conv" not in name
        kind = gguf.GGMLQuantizationType[dtype if is_matrix else "F32"]
        data = gguf.quantize(weights.astype(np.float32), kind)
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_key(writer, key, value):
    adders = {
        bool: writer.add_bool,
        int: writer.add_uint32,
        float: writer.add_float32,
        str: writer.add_string,
        list: writer.add_array,
    }
    adders[type(value)](key, value)


def _shape_keys(architecture, context_length):
    keys = {
        "context_length": context_length,
        "embedding_length": WIDTH,
        "block_count": LAYERS,
        "feed_forward_length": FEED_FORWARD,
        "attention.head_count": HEADS,
        "attention.head_count_kv": KV_HEADS,
        "attention.layer_norm_rms_epsilon": 1e-5,
        "rope.freq_base": 10000.0,
    }
    if architecture in LAYER_KV_HEADS:
        keys |= {"attention.head_count_kv": LAYER_KV_HEADS[architecture], "shortconv.l_cache": 3}
    if architecture == "lfm3":  # its first layer reads both ways, and its last has a window
        keys |= {
            "attention.causal": False,
            "attention.sliding_window": SLIDING_WINDOW,
            "attention.sliding_window_pattern": [False, False, True],
            "rope.freq_base_swa": 10000.0,
        }
    if architecture == "gemma3":  # two windowed layers, then a global one
        keys |= {"attention.sliding_window": SLIDING_WINDOW, "attention.sliding_window_pattern": 3}
    if architecture == "qwen2vl":  # the rotated pairs for time, height and width
        keys["rope.dimension_sections"] = [2, 3, 3, 0]
    return {f"{architecture}.{key}": value for key, value in keys.items()}


def _tokenizer_keys(controls, words):
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    spellings = [chr(b) if b in printable else chr(256 + others.index(b)) for b in range(256)]
    space = spellings[ord(" ")]
    types = [gguf.TokenType.NORMAL] * BOS + [gguf.TokenType.CONTROL] * len(controls)
    starts = list(dict.fromkeys(w[:end] for w in words for end in range(2, len(w) + 1)))
    types += [gguf.TokenType.NORMAL] * len(starts)
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "default",
        "tokenizer.ggml.tokens": [*spellings, f"{space}A", *controls, *starts],
        "tokenizer.ggml.token_type": [int(kind) for kind in types],
        "tokenizer.ggml.merges": [f"{space} A", *(f"{s[:-1]} {s[-1]}" for s in starts)],
        "tokenizer.ggml.bos_token_id": BOS,
        "tokenizer.ggml.eos_token_id": EOS,
        "tokenizer.ggml.add_bos_token": False,
    }


def _tensors(architecture, vocabulary, rng):
    # Dimension 0 of the residual stream is a constant, which gives the output layer a bias.
    embedding = rng.normal(0, 0.5, (vocabulary, WIDTH))
    embedding[:, 0] = 3
    if architecture == "gemma3":  # which multiplies its embeddings by this
        embedding /= WIDTH**0.5
    output = rng.normal(0, 0.1, (vocabulary, WIDTH))
    output[:, 0] = 0
    output[list(FAVOURED), 0] = 4
    final_norm = "token_embd_norm" if architecture == "lfm2" else "output_norm"
    tensors = {"token_embd": embedding, final_norm: np.ones(WIDTH), "output": output}
    if architecture == "lfm3":
        tensors["rope_freqs"] = np.ones(HEAD_SIZE // 2)
    for layer in range(LAYERS):
        block = _block(architecture, layer, rng)
        tensors |= {f"blk.{layer}.{name}": weights for name, weights in block.items()}
    return tensors


def _block(architecture, layer, rng):
    def matrix(rows, columns=WIDTH, gain=1.0):
        weights = rng.normal(0, gain / columns**0.5, (rows, columns))
        weights[0, :] = weights[:, 0] = 0  # the constant is neither read nor changed
        return weights

    block = {
        "attn_norm": np.ones(WIDTH),
        "ffn_norm": np.ones(WIDTH),
        "ffn_gate": matrix(FEED_FORWARD),
        "ffn_up": matrix(FEED_FORWARD),
        "ffn_down": matrix(WIDTH, FEED_FORWARD),
    }
    if architecture in LAYER_KV_HEADS and not LAYER_KV_HEADS[architecture][layer]:
        return block | {
            "shortconv.conv": rng.normal(0, 0.6, (WIDTH, 3)),
            "shortconv.in_proj": matrix(3 * WIDTH),
            "shortconv.out_proj": matrix(WIDTH),
        }
    # Sharp attention makes the output depend on the whole prompt, as a real model's does.
    block |= {
        "attn_q": matrix(WIDTH, gain=2),
        "attn_k": matrix(KV_HEADS * HEAD_SIZE, gain=2),
        "attn_v": matrix(KV_HEADS * HEAD_SIZE),
        "attn_output": matrix(WIDTH, gain=1.5),
    }
    if architecture == "qwen2vl":
        block |= {f"attn_{name}.bias": np.zeros(len(block[f"attn_{name}"])) for name in "qkv"}
    elif architecture != "llama":
        block |= {name: np.full(HEAD_SIZE, 1.6) for name in ("attn_q_norm", "attn_k_norm")}
    if architecture == "lfm3":
        block["attn_gate"] = matrix(HEADS)
    if architecture == "gemma3":
        block |= {name: np.full(WIDTH, 0.6) for name in ("post_attention_norm", "post_ffw_norm")}
    return block
