"""What the scheduler needs from a model: a KV cache whose sequences it can extend together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]


class KvSequence(Protocol):
    """One token sequence in the cache. With recurrent layers, it is only ever copied whole."""

    @property
    def length(self) -> int: ...

    def clear(self) -> None: ...

    def copy_from(self, source: Any) -> None:
        """Replace this sequence with a copy of another one in the same cache."""

    def rewind(self, tokens: int) -> None:
        """Remove rejected draft tokens. It is called only if the cache takes drafts."""


@dataclass(frozen=True)
class Span:
    """Tokens to append to a sequence."""

    sequence: KvSequence
    tokens: list[int]
    wants_logits: bool = True  # after the last of them
    # Draft tokens, appended as far as there is room. Each adds a row to the logits.
    draft: Sequence[int] = ()
    outputs: int = 1  # the logits have a row for each of this many last tokens
    checks_nan: bool = False  # its job raises `FloatingPointError`, which saves a pass over a row


class KvCache(Protocol):
    cells: int  # tokens that all sequences together can hold
    batch_size: int
    max_draft_tokens: int  # in one decode

    @property
    def sequences(self) -> Sequence[KvSequence]: ...

    def decode(self, spans: list[Span]) -> list[Logits]:
        """Append the spans and return each one's logits, if wanted, valid until the next decode."""

    def reset(self, *, wipe: bool = False) -> None:
        """Empty every sequence. `wipe` also zeroes the stale values."""
