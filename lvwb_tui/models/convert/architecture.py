"""Reads a model's family and shape from its config.json. A null counts as absent."""

import re
from dataclasses import dataclass

from lvwb_tui.errors import LvwbError, NotConvertible
from lvwb_tui.models.convert.config_values import Config, count, number, section
from lvwb_tui.models.convert.families import FAMILIES, Family
from lvwb_tui.models.convert.layers import layer_kinds
from lvwb_tui.models.convert.refusals import damaged, unsupported
from lvwb_tui.models.convert.rope import Rope, read_rope

_WITH_A_PROJECTOR = ("idefics3", "smolvlm")
_GEMMA3_27B_LAYERS = 62


@dataclass(frozen=True, kw_only=True)
class Architecture:
    family: Family
    layer_kinds: tuple[str, ...]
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
    # These three are 0 in a model without the feature.
    window: int  # tokens that a sliding-window layer sees
    kernel: int  # tokens that a convolution layer sees
    logit_cap: float
    has_vision_tower: bool  # which is no part of the language model's file


def check_convertible(config: Config) -> None:
    """Refuse an unsupported model from its config.json, before any weights are downloaded."""
    read_architecture(config)


def read_architecture(config: Config) -> Architecture:
    has_vision_tower = _is_class(config, "gemma3") or has_convertible_projector(config)
    if has_vision_tower:
        config = _text_config(config)
    family = _family(config)
    config = config | {k: v for k, v in family.defaults.items() if config.get(k) is None}
    if family.name == "lfm2":
        config = config | _lfm2_settings(config)
    _check_features(config, family)
    kinds = layer_kinds(config, family)
    width, heads = count(config, "hidden_size"), count(config, "num_attention_heads")
    kv_heads = count(config, "num_key_value_heads", heads)
    head_dim = count(config, "head_dim", width // heads)
    if heads % kv_heads or head_dim % 2:
        raise damaged("config.json", "gives attention heads whose counts and size do not fit")
    if family.heads_fill_width and heads * head_dim != width:
        raise unsupported(f"llama.cpp needs {family.title}'s heads to add up to its hidden size")
    logit_cap = 0.0
    if family.name == "gemma3":
        # llama.cpp takes the scale from the model's shape, and knows the 27B model by its depth.
        _check_query_scale(config, width // heads if len(kinds) == _GEMMA3_27B_LAYERS else head_dim)
        if config.get("final_logit_softcapping") is not None:
            logit_cap = number(config, "final_logit_softcapping")
    context = count(config, "max_position_embeddings")
    rope = read_rope(config, family, head_dim, context)
    optional = (names for key, names in family.optional_biases.items() if config.get(key))
    return Architecture(
        family=family,
        layer_kinds=kinds,
        width=width,
        feed_forward=count(config, "intermediate_size"),
        heads=heads,
        kv_heads=kv_heads,
        head_dim=head_dim,
        vocab_size=count(config, "vocab_size"),
        context=max(context, int(rope.original_context * rope.factor)),
        norm_epsilon=number(config, family.epsilon_key, 1e-6),
        tied=bool(config.get("tie_word_embeddings")),
        biased=frozenset(family.biases).union(*optional),
        rope=rope,
        window=count(config, "sliding_window") if "sliding_attention" in kinds else 0,
        kernel=_kernel(config) if "conv" in family.layers else 0,
        logit_cap=logit_cap,
        has_vision_tower=has_vision_tower,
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


def has_convertible_projector(config: Config) -> bool:
    return any(_is_class(config, kind) for kind in _WITH_A_PROJECTOR)


def _is_class(config: Config, kind: str) -> bool:
    """Return whether this is the model of that type which takes both pictures and text."""
    classes = [name.lower() for name in class_names(config)]
    is_type = config.get("model_type") in (None, kind)
    return is_type and classes == [f"{kind}forconditionalgeneration"]


def _text_config(config: Config) -> Config:
    """Return the config of the language model inside a model with a vision tower."""
    outer = ("tie_word_embeddings", "quantization_config", "quantization", "auto_map")
    defaults: Config = {"model_type": "gemma3_text"}
    if has_convertible_projector(config):
        defaults = {"model_type": "llama", "num_attention_heads": 32}
    return {
        **defaults,
        **section(config, "text_config"),
        **{key: config[key] for key in outer if key in config},
        "architectures": None,
        "final_logit_softcapping": None,  # transformers ignores it in this class
    }


def _family(config: Config) -> Family:
    check_names_its_type(config)
    classes = class_names(config)
    if kind := config.get("model_type"):
        family = FAMILIES.get(str(kind))
    else:
        kind = classes[0]
        stem = kind.lower().partition("for")[0]
        family = next((known for known in FAMILIES.values() if known.name == stem), None)
    if family is None:
        *others, last = (known.title for known in FAMILIES.values())
        raise unsupported(
            f"it is a {kind!r} model, and lvwb converts {', '.join(others)} and {last}"
        )
    for name in classes:
        if name.lower() != family.class_name:
            raise unsupported(f"it is a {name}, not a plain causal language model")
    return family


def _check_features(config: Config, family: Family) -> None:
    if config.get("quantization_config") or config.get("quantization"):
        raise NotConvertible(
            "This model's weights are already quantised, and cannot be converted faithfully.",
            "Use the original BF16, F16 or F32 model with --quant, or a GGUF of it.",
        )
    if {"AutoModel", "AutoModelForCausalLM"} & section(config, "auto_map").keys():
        raise unsupported("it brings its own modelling code (auto_map in config.json)")
    activation = config.get(family.activation_key, family.activations[0])
    if activation not in family.activations:
        raise unsupported(
            f"its activation is {activation!r}, and llama.cpp would use {family.activations[0]!r}"
        )
    for key, feature in family.lacks.items():
        if config.get(key):
            raise unsupported(f"llama.cpp has no {feature} for {family.title}")


def _check_query_scale(config: Config, built_in: int) -> None:
    if (scalar := number(config, "query_pre_attn_scalar")) != built_in:
        raise unsupported(
            f"its query_pre_attn_scalar is {scalar:g}, and llama.cpp would use {built_in}"
        )


def _kernel(config: Config) -> int:
    if (kernel := count(config, "conv_L_cache")) < 2:
        raise unsupported("llama.cpp needs a convolution over at least two tokens (conv_L_cache)")
    return kernel


def _lfm2_settings(config: Config) -> Config:
    """Return the usual keys for what LFM2's config gives under other names or as a formula."""
    inner = count(config, "block_ff_dim", count(config, "intermediate_size"))
    if config["block_auto_adjust_ff_dim"]:
        inner = 2 * inner // 3
        # Here a null is not absent: it switches the rounding off.
        if config.get("block_ffn_dim_multiplier", 1) is not None:
            scaled = int(inner * number(config, "block_ffn_dim_multiplier", 1))
            inner = scaled + -scaled % count(config, "block_multiple_of")
    tied = config.get("tie_embedding", config["tie_word_embeddings"])
    return {"intermediate_size": inner, "tie_word_embeddings": tied}
