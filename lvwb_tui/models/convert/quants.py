"""The weight types that a model can be converted to."""

from lvwb_tui.errors import LvwbError

# The values are llama.cpp's `llama_ftype` numbers.
FILE_TYPES = {
    "F32": 0,
    "F16": 1,
    "BF16": 32,
    "Q8_0": 7,
    "Q6_K": 18,
    "Q5_K_M": 17,
    "Q5_K_S": 16,
    "Q5_1": 9,
    "Q5_0": 8,
    "Q4_K_M": 15,
    "Q4_K_S": 14,
    "Q4_1": 3,
    "Q4_0": 2,
    "IQ4_NL": 25,
    "IQ4_XS": 30,
    "Q3_K_L": 13,
    "Q3_K_M": 12,
    "Q3_K_S": 11,
    "IQ3_M": 27,
    "IQ3_S": 26,
    "Q2_K": 10,
}
FLOAT_BYTES = {"F32": 4, "F16": 2, "BF16": 2}

_ALIASES = {
    "": "F16",
    "FP16": "F16",
    "FP32": "F32",
    "Q5_K": "Q5_K_M",
    "Q4_K": "Q4_K_M",
    "Q3_K": "Q3_K_M",
}
_NEED_IMPORTANCE_MATRIX = frozenset(
    {"IQ1_S", "IQ1_M", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ2_M", "IQ3_XXS", "IQ3_XS", "Q2_K_S"}
)
_Q8_0_BYTES = 34 / 32


def check_quant(quant: str) -> str:
    """Return a quant's canonical name, or refuse one that lvwb cannot make. Empty means F16."""
    name = quant.strip().upper()
    name = _ALIASES.get(name, name)
    if name in FILE_TYPES:
        return name
    choices = f"Choose one of {', '.join(FILE_TYPES)}."
    if name in _NEED_IMPORTANCE_MATRIX:
        raise LvwbError(f"{name} needs an importance matrix, which lvwb does not compute.", choices)
    raise LvwbError(f"lvwb cannot make a quant named {quant!r}.", choices)


def size_allowance(params: int, quant: str) -> int:
    """Return the bytes to allow for the weights. Any quant's tensors may fall back to Q8_0."""
    return int(params * FLOAT_BYTES.get(quant, _Q8_0_BYTES))
