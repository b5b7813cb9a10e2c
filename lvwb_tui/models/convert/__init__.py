"""Turns safetensors checkpoints into GGUF files, and quantises GGUF files."""

from lvwb_tui.models.convert.architecture import check_convertible
from lvwb_tui.models.convert.cache import Conversion, cached_conversions, remove_conversion
from lvwb_tui.models.convert.jobs import (
    convert_projector,
    convert_safetensors,
    find_conversion,
    quantise_gguf,
)
from lvwb_tui.models.convert.quants import check_quant

__all__ = [
    "Conversion",
    "cached_conversions",
    "check_convertible",
    "check_quant",
    "convert_projector",
    "convert_safetensors",
    "find_conversion",
    "quantise_gguf",
    "remove_conversion",
]
