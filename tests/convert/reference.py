"""The three families' forward pass in numpy, straight from a checkpoint's own conventions."""

import numpy as np


def reference_logits(config, weights, tokens):
    weights = {name: values.astype(np.float64) for name, values in weights.items()}

    def norm(x, name):
        mean_square = (x * x).mean(-1, keepdims=True)
        return x / np.sqrt(mean_square + config["rms_norm_eps"]) * weights[f"{name}.weight"]

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def attend(x, name):
        heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
        q = linear(x, f"{name}.q_proj").reshape(len(x), heads, -1)
        k = linear(x, f"{name}.k_proj").reshape(len(x), kv_heads, -1)
        v = linear(x, f"{name}.v_proj").reshape(len(x), kv_heads, -1)
        if config["model_type"] == "qwen3":
            q, k = norm(q, f"{name}.q_norm"), norm(k, f"{name}.k_norm")
        q, k = _rotate(q, config), _rotate(k, config)
        k, v = (part.repeat(heads // kv_heads, axis=1) for part in (k, v))
        scores = np.einsum("qhd,khd->hqk", q, k) / np.sqrt(q.shape[-1])
        attention = np.tril(np.exp(scores))
        attention /= attention.sum(-1, keepdims=True)
        mixed = np.einsum("hqk,khd->qhd", attention, v)
        return linear(mixed.reshape(len(x), -1), f"{name}.o_proj")

    def feed_forward(x, name):
        gate, up = linear(x, f"{name}.gate_proj"), linear(x, f"{name}.up_proj")
        return linear(gate / (1 + np.exp(-gate)) * up, f"{name}.down_proj")

    x = weights["model.embed_tokens.weight"][tokens]
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        x = x + attend(norm(x, f"{layer}.input_layernorm"), f"{layer}.self_attn")
        x = x + feed_forward(norm(x, f"{layer}.post_attention_layernorm"), f"{layer}.mlp")
    head = "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
    return linear(norm(x, "model.norm"), head)


def _rotate(x, config):
    frequencies, gain = _frequencies(config, x.shape[-1])
    turn = gain * np.exp(1j * np.outer(np.arange(len(x)), frequencies))[:, None, :]
    first, second = np.split(x, 2, axis=-1)
    turned = (first + 1j * second) * turn
    return np.concatenate([turned.real, turned.imag], axis=-1)


def _frequencies(config, size):
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    theta = rope.get("rope_theta") or config.get("rope_theta", 10_000)
    plain = theta ** (-np.arange(0, size, 2) / size)
    kind = rope.get("rope_type") or rope.get("type", "default")
    if kind == "default":
        return plain, 1
    slowed = plain / rope["factor"]
    if kind == "linear":
        return slowed, 1
    trained = rope["original_max_position_embeddings"]
    if kind == "llama3":
        band = [rope["low_freq_factor"], rope["high_freq_factor"]]
        share = np.interp(trained * plain / (2 * np.pi), band, [1, 0])
        return share * slowed + (1 - share) * plain, 1
    fast, slow = (size * np.log(trained / (n * 2 * np.pi)) / (2 * np.log(theta)) for n in (32, 1))
    share = np.interp(np.arange(size // 2), [max(np.floor(fast), 0), np.ceil(slow)], [0, 1])
    gain = rope.get("attention_factor", 1 + 0.1 * np.log(rope["factor"]))
    return share * slowed + (1 - share) * plain, gain
