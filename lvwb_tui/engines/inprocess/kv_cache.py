"""What the scheduler needs from a model: a few token sequences that it can extend together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]


class KvSequence(Protocol):
    """Recurrent layers allow it only to be emptied or copied whole."""

    @property
    def length(self) -> int: ...

    def clear(self) -> None: ...

    def copy_from(self, source: Any) -> None:
        """The source is another sequence of the same pool."""

    def rewind(self, tokens: int) -> None:
        """Only for guesses, so only in a pool that takes them."""


@dataclass(frozen=True)
class Span:
    """Tokens to append to a sequence."""

    sequence: KvSequence
    tokens: list[int]
    wants_logits: bool = True  # after the last of them
    # Appended too, as far as there is room. The logits then have a further row after each one.
    draft: Sequence[int] = ()


class KvCache(Protocol):
    cells: int  # tokens that all sequences together can hold
    batch_size: int
    max_draft_tokens: int  # in one decode

    @property
    def sequences(self) -> Sequence[KvSequence]: ...

    def decode(self, spans: list[Span]) -> list[Logits]:
        """Each span's logits (empty if it wants none), which are valid until the next decode."""

    def reset(self, *, wipe: bool = False) -> None:
        """Back to the layout of a new pool. `wipe` also zeroes the stale values."""
