"""Estimates the size of a quant that is yet to be made, and suggests one to start with."""

from collections.abc import Collection

from lvwb_tui.models.convert.quants import FLOAT_BYTES
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.models.reference import normal_quant

# Bits for each weight of the layers, from the sizes of llama.cpp's blocks and its mixes of them.
# The second figure is for a model whose width is no multiple of 256, which needs smaller blocks.
_BITS = {
    "Q8_0": (8.5, 8.5),
    "Q6_K": (6.56, 8.0),
    "Q5_K_M": (5.65, 6.05),
    "Q5_K_S": (5.5, 5.9),
    "Q5_1": (6.0, 6.0),
    "Q5_0": (5.5, 5.5),
    "Q4_K_M": (4.8, 5.55),
    "Q4_K_S": (4.55, 5.3),
    "Q4_1": (5.0, 5.0),
    "Q4_0": (4.5, 4.5),
    "IQ4_NL": (4.5, 4.5),
    "IQ4_XS": (4.3, 4.45),
    "Q3_K_L": (4.2, 4.95),
    "Q3_K_M": (3.85, 4.65),
    "Q3_K_S": (3.44, 4.25),
    "IQ3_M": (3.6, 4.4),
    "IQ3_S": (3.44, 4.25),
    "Q2_K": (2.95, 4.25),
}
_SMALL_MODEL = 1_000_000_000  # parameters


def estimated_size(model: FoundModel, quant: str) -> int:
    """Return about how many bytes a model takes in this quant, or 0 if that is not known."""
    if quant in FLOAT_BYTES:
        return model.params * FLOAT_BYTES[quant]
    if quant not in _BITS:
        return 0
    odd_width = bool(model.width % 256)
    vocabulary = min(model.vocab_size * model.width, model.params)  # it is kept at 6 or 8 bits
    kept_at = 8.5 if odd_width or quant == "Q8_0" else 6.56
    return int((vocabulary * kept_at + (model.params - vocabulary) * _BITS[quant][odd_width]) / 8)


def running_size(model: FoundModel) -> int:
    """Return about how many bytes the weights have once they are in the chosen quant."""
    return estimated_size(model, normal_quant(model.choice.quant)) or model.size_bytes


def suggestion(params: int, offered: Collection[str]) -> tuple[str, str]:
    """Return a quant to start with and the reason, or two empty strings."""
    reasons = {
        "Q4_K_M": "it is the usual balance of size and quality",
        "Q8_0": "it stays close to the original at about half the size",
    }
    order = ("Q8_0", "Q4_K_M") if 0 < params < _SMALL_MODEL else ("Q4_K_M", "Q8_0")
    return next(((quant, reasons[quant]) for quant in order if quant in offered), ("", ""))
