"""Reads and checks single values of a config.json. A null counts as absent."""

from typing import Any

from lvwb_tui.models.convert.refusals import damaged

Config = dict[str, Any]

_UINT32_MAX = 2**32 - 1
_FLOAT32_MAX = 3.4e38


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


def per_layer(config: Config, key: str) -> list[Any] | None:
    """Return a list that has one entry for each layer, or None if it is absent."""
    values = config.get(key)
    if values is None:
        return None
    if not isinstance(values, list) or len(values) < count(config, "num_hidden_layers"):
        raise damaged("config.json", f"does not give {key} as a list with an entry for each layer")
    return values[: count(config, "num_hidden_layers")]
