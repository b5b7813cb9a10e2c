"""Models that can be named by a short name."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Literal

from lvwb_tui import paths


@dataclass(frozen=True, kw_only=True)
class ModelPreset:
    name: str
    repo: str
    subfolder: str = ""
    kind: Literal["decision", "generative"]
    mode: Literal["general", "specialist"]
    weights: str  # what the repo gives by default: a quant, or "safetensors"
    description: str
    params: int = 0  # as the model's name rounds it; 0 when unknown
    size_bytes: int = 0  # of the default download; 0 when unknown
    sees: bool = False  # whether it is known to take pictures
    unsupported: str = ""  # a sentence on why it cannot be run


@cache
def model_presets() -> tuple[ModelPreset, ...]:
    text = paths.bundled("presets/models.toml").read_text(encoding="utf-8")
    return tuple(ModelPreset(**fields) for fields in tomllib.loads(text)["model"])


def find_preset(name: str) -> ModelPreset | None:
    wanted = name.strip().lower()
    return next((preset for preset in model_presets() if preset.name == wanted), None)
