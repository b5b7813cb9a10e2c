"""Tiny vision models with random weights: a text model and a projector, which load in mtmd.

`idefics3` cuts a picture into tiles of 32 pixels and 4 tokens, each a chunk of its own. `qwen2vl`
uses M-RoPE, and gives a picture one chunk with a token for each square of 16 pixels.
"""

import json
from pathlib import Path

import gguf
import numpy as np

from tests.support.tiny_gguf import HEAD_SIZE, WIDTH, write_gguf, write_tiny_gguf
from tests.support.tiny_safetensors import (
    random_weights,
    write_json,
    write_tiny_checkpoint,
    write_weights,
)

FRAMING = {
    "idefics3": (
        "<fake_token_around_image>",
        "<global-img>",
        *(f"<row_{row}_col_{column}>" for row in range(1, 5) for column in range(1, 5)),
    ),
    "qwen2vl": ("<|vision_start|>", "<|vision_end|>"),
}
_BLANK_LINE = "\u010a\u010a"  # two newlines in a byte-level vocabulary; idefics3 needs the token
VISION_WIDTH, VISION_FEED_FORWARD, TILE, PATCH, MERGE = 32, 64, 32, 8, 2
TOKENS_PER_TILE = (TILE // PATCH // MERGE) ** 2
_CHECKPOINT_NAMES = {
    "v.patch_embd": "model.vision_model.embeddings.patch_embedding",
    "v.position_embd": "model.vision_model.embeddings.position_embedding",
    "v.post_ln": "model.vision_model.post_layernorm",
    "v.blk": "model.vision_model.encoder.layers",
    "mm.model.fc": "model.connector.modality_projection.proj",
    ".ln": ".layer_norm",
    "ffn_up": "mlp.fc1",
    "ffn_down": "mlp.fc2",
    **{f"attn_{name}": f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")},
}


def write_tiny_vision(folder, family="idefics3", *, seed=0, longest_edge=TILE, **text_options):
    """Writes `tiny-FAMILY.gguf` and `mmproj-tiny-FAMILY.gguf`, and returns both paths.

    idefics3 scales a picture to `longest_edge` pixels (at most 128) before it cuts the tiles.
    `text_options` go to `write_tiny_gguf`.
    """
    model = write_tiny_gguf(
        Path(folder) / f"tiny-{family}.gguf",
        "qwen2vl" if family == "qwen2vl" else "llama",
        seed=seed,
        control_tokens=(*text_options.pop("control_tokens", ()), *FRAMING[family]),
        words=(*text_options.pop("words", ()), _BLANK_LINE),
        **text_options,
    )
    projector = model.with_name(f"mmproj-{model.name}")
    return model, write_tiny_projector(projector, family, seed=seed, longest_edge=longest_edge)


def write_tiny_gemma3(folder, side=17):
    """Writes a pair whose pictures are non-causal, and take `side` x `side` tokens each."""
    framing = ("<start_of_image>", "<end_of_image>")
    model = write_tiny_gguf(Path(folder) / "tiny-gemma3.gguf", "gemma3", control_tokens=framing)
    sizes = {"clip.vision.image_size": side * PATCH, "clip.vision.projector.scale_factor": 1}
    path = model.with_name(f"mmproj-{model.name}")
    return model, write_tiny_projector(path, "gemma3", metadata=sizes)


def write_tiny_projector(
    path, family="idefics3", *, seed=0, width=WIDTH, longest_edge=TILE, metadata=None
):
    """Writes a projector for a text model of `width`. `metadata` adds or replaces keys."""
    vision = {
        "projection_dim": width,
        "image_size": TILE,
        "patch_size": PATCH,
        "embedding_length": VISION_WIDTH,
        "feed_forward_length": VISION_FEED_FORWARD,
        "block_count": 1,
        "attention.head_count": VISION_WIDTH // HEAD_SIZE,
        "attention.layer_norm_epsilon": 1e-6,
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
    }
    if family == "idefics3":
        vision |= {"projector.scale_factor": MERGE, "preproc_image_size": longest_edge}
    keys = {
        "general.type": "mmproj",
        "general.file_type": int(gguf.LlamaFileType.ALL_F32),
        "clip.projector_type": "qwen2vl_merger" if family == "qwen2vl" else family,
        "clip.has_vision_encoder": True,
        "clip.use_gelu": True,
        **{f"clip.vision.{key}": value for key, value in vision.items()},
        **(metadata or {}),
    }
    patches = (keys["clip.vision.image_size"] // PATCH) ** 2
    tensors = _tensors(family, width, patches, np.random.default_rng(seed))
    return write_gguf(Path(path), "clip", keys, tensors)


def write_tiny_vision_checkpoint(folder, *, seed=0, edit=None, **vision_changes):
    """Writes an Idefics3 checkpoint as transformers saves it. `edit` may change its tensors."""
    write_tiny_checkpoint(folder, seed=seed)
    text = json.loads((folder / "config.json").read_bytes())
    vision = {
        "hidden_size": VISION_WIDTH,
        "intermediate_size": VISION_FEED_FORWARD,
        "num_hidden_layers": 1,
        "num_attention_heads": VISION_WIDTH // HEAD_SIZE,
        "image_size": TILE,
        "patch_size": PATCH,
    }
    config = {
        "model_type": "idefics3",
        "architectures": ["Idefics3ForConditionalGeneration"],
        "scale_factor": MERGE,
        "tie_word_embeddings": False,
        "pad_token_id": 0,
        "text_config": text | {"architectures": ["VLlama3ForCausalLM"]},
        "vision_config": vision | vision_changes,
    }
    write_json(folder / "config.json", config)
    pictures = {"size": {"longest_edge": 2 * TILE}, "max_image_size": {"longest_edge": TILE}}
    pictures |= {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.5, 0.25, 0.5]}
    write_json(folder / "preprocessor_config.json", pictures)
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    last = tokenizer["added_tokens"][-1] | {"special": True}
    framing = enumerate(FRAMING["idefics3"], last["id"] + 1)
    tokenizer["added_tokens"] += [last | {"id": i, "content": token} for i, token in framing]
    write_json(folder / "tokenizer.json", tokenizer)
    weights = {
        name.replace("model.", "model.text_model."): values
        for name, values in random_weights(text, seed).items()
    }
    encoder = _tensors("idefics3", WIDTH, (TILE // PATCH) ** 2, np.random.default_rng(seed))
    for name, values in encoder.items():
        for ours, theirs in _CHECKPOINT_NAMES.items():
            name = name.replace(ours, theirs)
        weights[name] = values
    if edit:
        edit(weights)
    write_weights(folder, weights, "F32")
    return folder


def _tensors(family, width, positions, rng):
    def linear(name, rows, columns=VISION_WIDTH):
        weights = rng.normal(0, columns**-0.5, (rows, columns))
        return {f"{name}.weight": weights, f"{name}.bias": np.zeros(rows)}

    def norm(name):
        return {f"{name}.weight": np.ones(VISION_WIDTH), f"{name}.bias": np.zeros(VISION_WIDTH)}

    def patches():
        return rng.normal(0, 0.1, (VISION_WIDTH, 3, PATCH, PATCH))

    tensors = {"v.patch_embd.weight": patches()}
    tensors |= norm("v.blk.0.ln1") | norm("v.blk.0.ln2") | norm("v.post_ln")
    for name in ("q", "k", "v", "out"):
        tensors |= linear(f"v.blk.0.attn_{name}", VISION_WIDTH)
    tensors |= linear("v.blk.0.ffn_up", VISION_FEED_FORWARD)
    tensors |= linear("v.blk.0.ffn_down", VISION_WIDTH, VISION_FEED_FORWARD)
    merged = VISION_WIDTH * MERGE**2
    if family == "qwen2vl":
        tensors["v.patch_embd.weight.1"] = patches()
        return tensors | linear("mm.0", merged, merged) | linear("mm.2", width, merged)
    tensors["v.patch_embd.bias"] = np.zeros(VISION_WIDTH)
    tensors["v.position_embd.weight"] = rng.normal(0, 0.3, (positions, VISION_WIDTH))
    if family == "gemma3":
        return tensors | {
            "mm.soft_emb_norm.weight": np.ones(VISION_WIDTH),
            "mm.input_projection.weight": rng.normal(0, 0.2, (VISION_WIDTH, width)),
        }
    return tensors | {"mm.model.fc.weight": rng.normal(0, merged**-0.5, (width, merged))}
