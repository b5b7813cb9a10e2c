"""Reads a model's shape and rotary settings from its config.json. A null counts as absent."""

import math
import re
from dataclasses import dataclass
from typing import Any

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.convert.refusals import damaged, unsupported

Config = dict[str, Any]

_UINT32_MAX = 2**32 - 1
_FLOAT32_MAX = 3.4e38
FAMILIES = ("llama", "qwen2", "qwen3")
# llama.cpp has these built in for the families converted here.
_YARN_FIXED = {"beta_fast": 32, "beta_slow": 1, "truncate": True}


def count(config: Config, key: str, default: int | None = None) -> int:
    value = number(config, key, default)
    if not value.is_integer() or value > _UINT32_MAX:
        raise damaged("config.json", f"gives {key} as {config.get(key)!r}, which is not a count")
    return int(value)


def number(config: Config, key: str, default: float | None = None) -> float:
    value = default if config.get(key) is None else config[key]
    if value is None:
        raise damaged("config.json", f"does not give {key}")
    if type(value) not in (int, float) or not 0 < value <= _FLOAT32_MAX:
        raise damaged("config.json", f"gives {key} as {value!r}, which is not a positive number")
    return float(value)


def section(config: Config, key: str) -> Config:
    value = config.get(key) or {}
    if not isinstance(value, dict):
        raise damaged("config.json", f"gives {key} as {value!r}, which is not an object")
    return value


@dataclass(frozen=True, kw_only=True)
class Rope:
    theta: float
    scaling: str = ""  # "linear" or "yarn"
    factor: float = 1.0
    original_context: int = 0
    attention_factor: float = 1.0  # on top of YaRN's own
    divisors: tuple[float, ...] = ()  # of each frequency: how GGUF holds llama3 scaling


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
    config = config | {"model_type": family}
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


def class_names(config: Config) -> list[str]:
    """Return the transformers classes that a config names under `architectures`."""
    classes = config.get("architectures") or []
    names = classes if isinstance(classes, list) else [classes]
    # Sharded training saves the class with a prefix, as in FSDPLlamaForCausalLM.
    return [re.sub(r"(?i)^fsdp", "", str(name)) for name in names]


def check_names_its_type(config: Config) -> None:
    if not config.get("model_type") and not class_names(config):
        raise LvwbError(
            "config.json gives neither model_type nor architectures.",
            "Copy model_type from the config.json of the model that it was trained from.",
        )


def _family(config: Config) -> str:
    check_names_its_type(config)
    classes = class_names(config)
    family = config.get("model_type") or classes[0].lower().partition("for")[0]
    if family not in FAMILIES:
        kind = config.get("model_type") or classes[0]
        raise unsupported(f"it is a {kind!r} model, and lvwb converts Llama, Qwen2 and Qwen3")
    for name in classes:
        if name.lower() != f"{family}forcausallm":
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


def read_rope(config: Config, head_dim: int, context: int) -> Rope:
    # A rope_scaling added to a newer config overrides it, as it does in transformers.
    settings = section(config, "rope_parameters") | section(config, "rope_scaling")
    named_in = section(config, "rope_scaling") or settings
    kind = named_in.get("rope_type") or named_in.get("type") or "default"
    _check_plain_rotation(config, settings)
    theta = number(settings, "rope_theta", number(config, "rope_theta", 10_000.0))
    if kind == "default":
        if settings.get("factor") not in (None, 1):
            raise unsupported("it gives a rope scaling factor but no type of scaling")
        return Rope(theta=theta)
    if kind == "linear":
        return Rope(theta=theta, scaling=kind, factor=number(settings, "factor"))
    if kind == "yarn":
        return _yarn(settings, theta, context)
    if kind == "llama3" and config["model_type"] == "llama":
        return Rope(theta=theta, divisors=_llama3_divisors(settings, theta, head_dim))
    raise unsupported(f"llama.cpp has no {kind!r} rope scaling for {config['model_type']} models")


def _check_plain_rotation(config: Config, settings: Config) -> None:
    if any(isinstance(value, dict) for value in settings.values()):
        raise unsupported("its rope settings differ from layer to layer")
    if any(place.get("partial_rotary_factor") not in (None, 1) for place in (config, settings)):
        raise unsupported("it rotates only part of each attention head (partial_rotary_factor)")
    if config.get("rope_interleaved") or "mrope_section" in settings:
        raise unsupported("it uses an interleaved or multimodal rope")


def _yarn(settings: Config, theta: float, context: int) -> Rope:
    for key, fixed in _YARN_FIXED.items():
        if settings.get(key) not in (None, fixed):
            raise unsupported(f"llama.cpp cannot set YaRN's {key} to {settings[key]!r}")
    if settings.get("mscale") and settings.get("mscale_all_dim"):
        raise unsupported("llama.cpp cannot set YaRN's mscale for this family")
    original = count(settings, "original_max_position_embeddings", context)
    factor = number(settings, "factor", context / original)
    if factor < 1:
        raise damaged("config.json", f"gives a YaRN factor of {factor}, which is below 1")
    usual = 1 + 0.1 * math.log(factor)
    return Rope(
        theta=theta,
        scaling="yarn",
        factor=factor,
        original_context=original,
        attention_factor=number(settings, "attention_factor", usual) / usual,
    )


def _llama3_divisors(settings: Config, theta: float, head_dim: int) -> tuple[float, ...]:
    """Return each frequency's divisor: `factor` for low ones, 1 for high ones, or a blend."""
    factor = number(settings, "factor")
    low, high = number(settings, "low_freq_factor"), number(settings, "high_freq_factor")
    original = count(settings, "original_max_position_embeddings")

    def divisor(pair: int) -> float:
        turns = original / (2 * math.pi * math.pow(theta, 2 * pair / head_dim))
        if turns <= low:
            return factor
        if turns >= high:
            return 1.0
        kept = (turns - low) / (high - low)
        return 1 / (kept + (1 - kept) / factor)

    return tuple(divisor(pair) for pair in range(head_dim // 2))
