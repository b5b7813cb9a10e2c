"""Recognises weights that only Apple's MLX can read, and says how to make them runnable."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lvwb_tui.errors import LvwbError

# Training also saves numbered copies, such as 0000100_adapters.safetensors.
_ADAPTER_WEIGHTS = re.compile(r"(\d+_)?adapters\.safetensors")


def check_not_mlx_quantised(config: dict[str, Any], model: Path | str) -> None:
    """Refuse a model that MLX has quantised. Its unquantised models are ordinary safetensors."""
    settings = config.get("quantization")
    if isinstance(settings, dict) and "bits" in settings:
        raise LvwbError(
            f"{model} is quantised in MLX's format, which llama.cpp and transformers cannot read.",
            "Dequantise it with `mlx_lm.convert --hf-path MODEL --mlx-path dequantized "
            "--dequantize` and run that folder, or serve it with `mlx_lm.server --model MODEL` "
            "and give lvwb the server's address.",
        )


def check_not_mlx_adapter(weights: Iterable[str], model: str) -> None:
    """Refuse a folder whose safetensors files, named in `weights`, are all MLX adapters."""
    if (names := list(weights)) and all(map(_ADAPTER_WEIGHTS.fullmatch, names)):
        # mlx_lm.server applies --adapter-path only to requests that name no model, so serving
        # the adapter unfused could score its base model instead.
        raise LvwbError(
            f"{model} is an adapter in MLX's format, which llama.cpp and transformers cannot read.",
            "Fuse it into its base model with `mlx_lm.fuse --model BASE --adapter-path FOLDER "
            "--save-path fused --dequantize`. Then run that folder, or serve it with "
            "`mlx_lm.server --model fused` and give lvwb the server's address.",
        )
