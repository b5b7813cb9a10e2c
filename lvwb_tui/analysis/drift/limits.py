"""The limits within which drift recommends a file."""

import math
import re
from dataclasses import dataclass

from lvwb_tui.errors import LvwbError

USUAL_MAX_KL = 0.05
_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([kmgt]?)(i?)(b?)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_kl: float | None = None
    max_size: int | None = None  # bytes

    def __post_init__(self) -> None:
        if self.max_kl is not None and not 0 < self.max_kl < math.inf:
            raise LvwbError(
                f"--max-kl cannot be {self.max_kl:g}.",
                f"Give a number above 0, such as {USUAL_MAX_KL}.",
            )

    @property
    def kl(self) -> float | None:
        """The limit on KL that holds. A limit on size alone sets the usual one aside."""
        return self.max_kl or (None if self.max_size else USUAL_MAX_KL)


def parse_size(text: str) -> int:
    """Read a size such as 500MB, 1.5G or 2GiB. A bare number counts bytes."""
    if found := _SIZE.fullmatch(text.strip()):
        power = " kmgt".index(found[2].lower() or " ")
        size: float = float(found[1]) * (1024 if found[3] else 1000) ** power
        # A small bare number was surely meant in MB or GB, and would rule out every file.
        if (1 if found[2] or found[4] else 10_000) <= size < math.inf:
            return round(size)
    raise LvwbError(f"--max-size cannot be {text!r}.", "Give a size with its unit, such as 500MB.")
