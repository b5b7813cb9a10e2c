"""Reads a model's rotary position settings from its config.json."""

import math
from dataclasses import dataclass, replace

from lvwb_tui.models.convert.config_values import Config, count, number, section
from lvwb_tui.models.convert.families import Family
from lvwb_tui.models.convert.refusals import damaged, unsupported

# llama.cpp has these built in for the families converted here.
_YARN_FIXED = {"beta_fast": 32, "beta_slow": 1, "truncate": True}


@dataclass(frozen=True, kw_only=True)
class Rope:
    theta: float
    sliding_theta: float = 0.0  # of sliding-window layers, which are never scaled
    scaling: str = ""  # "linear" or "yarn"
    factor: float = 1.0
    original_context: int = 0
    attention_factor: float = 1.0  # on top of YaRN's own
    divisors: tuple[float, ...] = ()  # of each frequency: how GGUF holds llama3 scaling


def read_rope(config: Config, family: Family, head_dim: int, context: int) -> Rope:
    if "sliding_attention" not in family.layers:
        return _one_rope(config, family, head_dim, context)
    # Newer configs have a section for each kind of layer. Older ones scale only the full layers.
    sections = section(config, "rope_parameters")
    if sections.keys() - family.layers.keys():
        raise unsupported("its rope_parameters are not given for each kind of layer")
    full = config | {"rope_parameters": sections.get("full_attention")}
    sliding = {
        "rope_parameters": sections.get("sliding_attention"),
        "rope_theta": config["rope_local_base_freq"],
    }
    local = _one_rope(sliding, family, head_dim, context)
    if local.factor != 1:
        raise unsupported("llama.cpp cannot scale the rope of sliding-window layers")
    return replace(_one_rope(full, family, head_dim, context), sliding_theta=local.theta)


def _one_rope(config: Config, family: Family, head_dim: int, context: int) -> Rope:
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
    if kind not in family.rope_scalings:
        raise unsupported(f"llama.cpp has no {kind!r} rope scaling for {family.title} models")
    if kind == "linear":
        return Rope(theta=theta, scaling=kind, factor=number(settings, "factor"))
    if kind == "yarn":
        return _yarn(settings, theta, context)
    return Rope(theta=theta, divisors=_llama3_divisors(settings, theta, head_dim))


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
