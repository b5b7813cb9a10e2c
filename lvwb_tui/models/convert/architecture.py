"""Reads config.json, and refuses a model that llama.cpp would compute differently."""

from dataclasses import dataclass

from lvwb_tui.errors import NotConvertible
from lvwb_tui.models.convert.config_fields import Config, count, number, section
from lvwb_tui.models.convert.refusals import damaged, unsupported
from lvwb_tui.models.convert.rope import Rope, read_rope

FAMILIES = ("llama", "qwen2", "qwen3")


@dataclass(frozen=True, kw_only=True)
class Architecture:
    family: str  # the name is the same in config.json and in GGUF
    layers: int
    width: int
    feed_forward: int
    heads: int
    kv_heads: int
    head_dim: int
    vocab_size: int
    context: int
    norm_epsilon: float
    tied: bool
    biased: frozenset[str]  # the projections that have a bias
    rope: Rope


def check_convertible(config: Config) -> None:
    """Refuse an unsupported model from its config.json, before any weights are downloaded."""
    read_architecture(config)


def read_architecture(config: Config) -> Architecture:
    family = _family(config)
    _check_features(config)
    width, heads = count(config, "hidden_size"), count(config, "num_attention_heads")
    kv_heads = count(config, "num_key_value_heads", heads)
    head_dim = count(config, "head_dim", 128 if family == "qwen3" else width // heads)
    if heads % kv_heads or head_dim % 2:
        raise damaged("config.json", "gives attention heads whose counts and size do not fit")
    if family == "qwen2" and heads * head_dim != width:
        raise unsupported("llama.cpp needs a Qwen2 model's heads to add up to its hidden size")
    context = count(config, "max_position_embeddings", 2048 if family == "llama" else 32768)
    rope = read_rope(config, head_dim, context)
    return Architecture(
        family=family,
        layers=count(config, "num_hidden_layers"),
        width=width,
        feed_forward=count(config, "intermediate_size"),
        heads=heads,
        kv_heads=kv_heads,
        head_dim=head_dim,
        vocab_size=count(config, "vocab_size"),
        context=max(context, int(rope.original_context * rope.factor)),
        norm_epsilon=number(config, "rms_norm_eps", 1e-6),
        tied=bool(config.get("tie_word_embeddings")),
        biased=_biased_projections(config),
        rope=rope,
    )


def _family(config: Config) -> str:
    if not isinstance(config, dict) or not config.get("model_type"):
        raise damaged("config.json", "does not give model_type")
    family = config["model_type"]
    if family not in FAMILIES:
        raise unsupported(f"it is a {family!r} model, and lvwb converts Llama, Qwen2 and Qwen3")
    classes = config.get("architectures") or []
    for name in classes if isinstance(classes, list) else [classes]:
        # Sharded training saves the class with a prefix, as in FSDPLlamaForCausalLM.
        if str(name).lower().removeprefix("fsdp") != f"{family}forcausallm":
            raise unsupported(f"it is a {name}, not a plain causal language model")
    return str(family)


def _check_features(config: Config) -> None:
    if config.get("quantization_config") or config.get("quantization"):
        raise NotConvertible(
            "This model's weights are already quantised, and cannot be converted faithfully.",
            "Use the original BF16, F16 or F32 model with --quant, or a GGUF of it.",
        )
    if {"AutoModel", "AutoModelForCausalLM"} & section(config, "auto_map").keys():
        raise unsupported("it brings its own modelling code (auto_map in config.json)")
    if (activation := config.get("hidden_act", "silu")) not in ("silu", "swish"):
        raise unsupported(f"its activation is {activation!r}, and llama.cpp would use SiLU")
    if _has_sliding_layers(config):
        raise unsupported("it has sliding-window layers, which llama.cpp would run in full")


def _has_sliding_layers(config: Config) -> bool:
    if isinstance(kinds := config.get("layer_types"), list):
        return any(kind != "full_attention" for kind in kinds)
    if not config.get("use_sliding_window") or config.get("sliding_window", True) is None:
        return False
    full_layers = config.get("max_window_layers")
    return not isinstance(full_layers, int) or full_layers < count(config, "num_hidden_layers")


def _biased_projections(config: Config) -> frozenset[str]:
    family = config["model_type"]
    if family == "qwen2":
        return frozenset({"q_proj", "k_proj", "v_proj"})
    if family == "qwen3" and config.get("attention_bias"):
        raise unsupported("llama.cpp has no attention output bias for Qwen3")
    attention = ["q_proj", "k_proj", "v_proj", "o_proj"] if config.get("attention_bias") else []
    has_mlp_bias = family == "llama" and config.get("mlp_bias")
    return frozenset(attention + (["gate_proj", "up_proj", "down_proj"] if has_mlp_bias else []))
