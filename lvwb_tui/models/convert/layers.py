"""Reads which kind each of a model's layers is, and checks that llama.cpp can follow."""

from lvwb_tui.models.convert.config_values import Config, count, per_layer
from lvwb_tui.models.convert.families import Family
from lvwb_tui.models.convert.refusals import damaged, unsupported

_MAX_LAYERS = 512  # llama.cpp's limit


def layer_kinds(config: Config, family: Family) -> tuple[str, ...]:
    layers = count(config, "num_hidden_layers")
    if layers > _MAX_LAYERS:
        raise unsupported(f"it has {layers} layers, and llama.cpp takes at most {_MAX_LAYERS}")
    listed = per_layer(config, "layer_types") or _implied_kinds(config, family, layers)
    kinds = tuple(str(kind) for kind in listed)
    for kind in kinds:
        if kind not in family.layers:
            name = "sliding-window" if kind == "sliding_attention" else repr(kind)
            raise unsupported(f"llama.cpp has no {name} layers for {family.title} models")
    if "conv" in family.layers and len(set(kinds)) == 1:
        raise unsupported(
            f"llama.cpp needs both convolution and attention layers in {family.title}"
        )
    if family.no_rope_step:
        _check_layers_without_rope(config, family.no_rope_step, layers)
    return kinds


def windowed_kinds(layers: int, period: int) -> tuple[str, ...]:
    """Return sliding-window layers, with full attention in the last of every `period`."""
    return tuple("sliding_attention" if n else "full_attention" for n in _skipping(layers, period))


def _skipping(layers: int, period: int) -> list[bool]:
    """Return True for each layer but the last of every `period`."""
    return [(layer + 1) % period != 0 for layer in range(layers)]


def _implied_kinds(config: Config, family: Family, layers: int) -> tuple[str, ...]:
    """Return the kinds that a config without `layer_types` describes with older keys."""
    if "sliding_attention" in family.layers:
        return windowed_kinds(layers, count(config, "sliding_window_pattern"))
    if "conv" in family.layers and (attending := config.get("full_attn_idxs")) is not None:
        if not isinstance(attending, list):
            raise damaged("config.json", "does not give full_attn_idxs as a list")
        return tuple("full_attention" if i in attending else "conv" for i in range(layers))
    if config.get("use_sliding_window") and config.get("sliding_window", True) is not None:
        # SmolLM3 puts the window on its layers without rope, and Qwen on its last layers.
        full = None if family.no_rope_step else config.get("max_window_layers")
        if not isinstance(full, int) or full < layers:
            return ("sliding_attention",) * layers
    return ("full_attention",) * layers


def _check_layers_without_rope(config: Config, step: int, layers: int) -> None:
    interval = count(config, "no_rope_layer_interval")
    rotated = per_layer(config, "no_rope_layers") or _skipping(layers, interval)
    if [bool(flag) for flag in rotated] != _skipping(layers, step):
        raise unsupported(
            f"llama.cpp leaves one layer in {step} without rope, and its no_rope_layers differ"
        )
