"""Tiny random Llama, Qwen2 and Qwen3 checkpoints, laid out as transformers saves them."""

import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np

CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SPECIAL_TOKENS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
VOCAB_SIZE = 384  # more rows than the tokenizers have tokens

_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# Several cross a boundary at which only some pre-tokenizers split.
_WORDS = (
    *(" the", "The", "ing", " a", "12", "123", "1234", "23", " 1", "    "),
    *("\n\n", " \n", ".\n", "\r\n", "'s", "'T", "(a", "_a", "\ta", "é", "中"),
)
# How training scripts change the names of the tensors that they save.
RENAMINGS = {
    "inner model": lambda name: name.removeprefix("model."),
    "compiled": lambda name: f"_orig_mod.{name}",
    "compiled inner model": lambda name: f"_orig_mod.{name.removeprefix('model.')}",
    "compiled layers": lambda name: re.sub(r"layers\.\d+\.", r"\g<0>_orig_mod.", name),
    "distributed and compiled": lambda name: f"_orig_mod.module.{name}",
}


def write_tiny_checkpoint(
    folder: Path, family="llama", *, seed=0, dtype="BF16", shards=1, **config_changes
) -> Path:
    """Writes a whole checkpoint. Other keyword arguments go into config.json."""
    folder.mkdir(parents=True, exist_ok=True)
    config = tiny_config(family, **config_changes)
    write_json(folder / "config.json", config)
    write_weights(folder, random_weights(config, seed), dtype, shards)
    write_json(
        folder / "tokenizer.json", byte_level_tokenizer("smollm" if family == "llama" else "qwen")
    )
    write_json(
        folder / "tokenizer_config.json",
        {"eos_token": "<|im_end|>", "chat_template": CHAT_TEMPLATE},
    )
    return folder


def write_tiny_adapter(folder: Path, base, *, seed=1, width=64, wrapper="", **config_changes):
    """A LoRA adapter for a tiny Llama's queries. Returns what it adds to each matrix."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {"peft_type": "LORA", "task_type": "CAUSAL_LM", "r": 4, "lora_alpha": 8}
    config |= {"target_modules": ["q_proj"], "base_model_name_or_path": str(base)}
    write_json(folder / "adapter_config.json", config | config_changes)
    chance, stored, changes = np.random.default_rng(seed), {}, {}
    for layer in range(2):
        name = f"model.layers.{layer}.self_attn.q_proj"
        down, up = chance.normal(0, 0.2, (4, width)), chance.normal(0, 0.2, (width, 4))
        stored[f"base_model.model.{wrapper}{name}.lora_A.weight"] = down
        stored[f"base_model.model.{wrapper}{name}.lora_B.weight"] = up
        changes[f"{name}.weight"] = up @ down * config["lora_alpha"] / config["r"]
    _write_safetensors(folder / "adapter_model.safetensors", stored, "F32")
    return changes


def tiny_config(family="llama", **changes):
    return {
        "model_type": family,
        "architectures": [f"{family.capitalize()}ForCausalLM"],
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "vocab_size": VOCAB_SIZE,
        "max_position_embeddings": 4096,
        "rms_norm_eps": 1e-5,
        "tie_word_embeddings": False,
        **({"head_dim": 32} if family == "qwen3" else {}),
        **changes,
    }


def random_weights(config, seed=0):
    """Values that BF16, F16 and F32 all hold exactly."""
    chance = np.random.default_rng(seed)
    weights = {}
    for name, shape in _shapes(config).items():
        values = chance.normal(1 if "norm" in name else 0, 0.15, shape)
        weights[name] = (np.round(values.clip(-1.9, 1.9) * 128) / 128).astype(np.float32)
    return weights


def write_weights(folder: Path, weights, dtype="BF16", shards=1):
    if shards == 1:
        _write_safetensors(folder / "model.safetensors", weights, dtype)
        return
    weight_map = {}
    for shard in range(shards):
        file = f"model-{shard + 1:05}-of-{shards:05}.safetensors"
        names = list(weights)[shard::shards]
        _write_safetensors(folder / file, {name: weights[name] for name in names}, dtype)
        weight_map |= dict.fromkeys(names, file)
    write_json(folder / "model.safetensors.index.json", {"metadata": {}, "weight_map": weight_map})


def rename_tensors(folder: Path, rename, shards=1):
    """Writes the weights of a checkpoint with the default seed again, under other names."""
    weights = random_weights(json.loads((folder / "config.json").read_bytes()))
    (folder / "model.safetensors").unlink()
    write_weights(folder, {rename(name): values for name, values in weights.items()}, shards=shards)


def remove_from_json(path: Path, key):
    write_json(path, {k: v for k, v in json.loads(path.read_bytes()).items() if k != key})


def write_json(path: Path, value):
    path.write_text(json.dumps(value, indent=1), encoding="utf-8")


def edit_json(path: Path, **changes):
    write_json(path, json.loads(path.read_text(encoding="utf-8")) | changes)


def byte_level_tokenizer(style):
    """The contents of a tokenizer.json in the style of gpt2, smollm, qwen or llama3."""
    alphabet = _byte_alphabet()
    words = ["".join(alphabet[byte] for byte in word.encode()) for word in _WORDS]
    model = _bpe(alphabet, words)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    if style in ("qwen", "llama3"):
        pattern = _SPLIT.replace("DIGITS", r"\p{N}" if style == "qwen" else r"\p{N}{1,3}")
        split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
        steps = [split | {"invert": False}, byte_level | {"use_regex": False}]
    else:
        digits = [{"type": "Digits", "individual_digits": True}] if style == "smollm" else []
        steps = [*digits, byte_level | {"use_regex": True}]
    if style == "llama3":
        model["vocab"]["unmerged"] = len(model["vocab"])
        model["ignore_merges"] = True
    return _tokenizer(
        model,
        normalizer={"type": "NFC"} if style == "qwen" else None,
        pre_tokenizer={"type": "Sequence", "pretokenizers": steps},
        decoder=byte_level | {"use_regex": True},
    )


def sentencepiece_tokenizer(prefix):
    """In Llama 2's style. `prefix` is "legacy", or a Metaspace prepend scheme."""
    words = [word.replace(" ", "▁") for word in _WORDS if word.isprintable()]
    letters = sorted({*"".join(words), *"bcdfoulmrsw"})
    model = _bpe(["<unk>", *(f"<0x{byte:02X}>" for byte in range(256)), *letters], words)
    # SentencePiece joins any two tokens that make a third.
    vocab = model["vocab"]
    splits = ([token[:cut], token[cut:]] for token in vocab for cut in range(1, len(token)))
    model["merges"] = [pair for pair in splits if pair[0] in vocab and pair[1] in vocab]
    model |= {"byte_fallback": True, "unk_token": "<unk>", "fuse_unk": True}
    if prefix != "legacy":
        metaspace = {"type": "Metaspace", "replacement": "▁", "split": False}
        return _tokenizer(model, pre_tokenizer=metaspace | {"prepend_scheme": prefix})
    steps = [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]
    return _tokenizer(model, normalizer={"type": "Sequence", "normalizers": steps})


def _tokenizer(model, **parts):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [
        {"id": index, "content": text, "special": text in SPECIAL_TOKENS, **flags}
        for index, text in enumerate((*SPECIAL_TOKENS, "<think>", "</think>"), len(model["vocab"]))
    ]
    absent = dict.fromkeys(("normalizer", "pre_tokenizer", "post_processor", "decoder"))
    return {"version": "1.0", "added_tokens": added, **absent, **parts, "model": model}


def _bpe(alphabet, words):
    """Builds each word by adding one character at a time."""
    tokens, merges = list(alphabet), []
    for word in words:
        for shorter, longer in pairwise(word[:end] for end in range(1, len(word) + 1)):
            if longer not in tokens:
                tokens.append(longer)
                merges.append([shorter, longer[-1]])
    return {"type": "BPE", "vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges}


def _byte_alphabet():
    """Byte-level BPE's printable stand-in for each byte."""
    spare = iter(range(256, 512))
    visible = [chr(byte).isprintable() and byte != ord(" ") for byte in range(256)]
    return [chr(byte if visible[byte] else next(spare)) for byte in range(256)]


def _shapes(config):
    width, inner = config["hidden_size"], config["intermediate_size"]
    head = config.get("head_dim") or width // config["num_attention_heads"]
    queries, keys = head * config["num_attention_heads"], head * config["num_key_value_heads"]
    attention = {"q": (queries, width), "k": (keys, width), "v": (keys, width)}
    attention["o"] = (width, queries)
    mlp = {"gate": (inner, width), "up": (inner, width), "down": (width, inner)}
    layer = {"input_layernorm.weight": (width,), "post_attention_layernorm.weight": (width,)}
    for name, shape in attention.items():
        layer[f"self_attn.{name}_proj.weight"] = shape
        if config.get("attention_bias") or (config["model_type"] == "qwen2" and name != "o"):
            layer[f"self_attn.{name}_proj.bias"] = shape[:1]
    for name, shape in mlp.items():
        layer[f"mlp.{name}_proj.weight"] = shape
        if config.get("mlp_bias"):
            layer[f"mlp.{name}_proj.bias"] = shape[:1]
    if config["model_type"] == "qwen3":
        layer |= {"self_attn.q_norm.weight": (head,), "self_attn.k_norm.weight": (head,)}
    shapes = {"model.embed_tokens.weight": (config["vocab_size"], width)}
    for index in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{index}.{name}": shape for name, shape in layer.items()}
    shapes["model.norm.weight"] = (width,)
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = (config["vocab_size"], width)
    return shapes


def _write_safetensors(path, weights, dtype):
    header, data = {"__metadata__": {"format": "pt"}}, bytearray()
    for name, values in weights.items():
        if dtype == "BF16":
            stored = (values.astype("<f4").view("<u4") >> 16).astype("<u2")
        else:
            stored = values.astype({"F32": "<f4", "F16": "<f2", "I8": "i1"}[dtype])
        offsets = [len(data), len(data) + stored.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += stored.tobytes()
    encoded = json.dumps(header).encode()
    path.write_bytes(len(encoded).to_bytes(8, "little") + encoded + data)
