"""A network with a few sequences, in the shape that the scheduler drives."""

import sys
from collections import abc
from typing import cast

from lvwb_tui.engines.inprocess.spans import Span
from lvwb_tui.engines.transformers.network import Logits, Network, Sequence


class TorchContext:
    cells = sys.maxsize  # caches grow as needed; the number of sequences is what bounds them
    most_guesses = 0

    def __init__(self, network: Network, sequences: int, batch_size: int) -> None:
        self._network = network
        self.sequences = [Sequence() for _ in range(sequences)]
        self.batch_size = batch_size

    def reset(self, wipe: bool = False) -> None:
        for sequence in self.sequences:
            sequence.clear()

    def decode(self, spans: abc.Sequence[Span]) -> list[Logits]:
        """Replies being written share one pass. A prompt gets its own, so it needs no padding."""
        network = self._network
        wishes = {cast(Sequence, span.sequence): span for span in spans}
        writing = [s for s, span in wishes.items() if s.length and len(span.tokens) == 1]
        rows: dict[Sequence, Logits] = {}
        if len(writing) > 1 and network.mode == "batched":
            logits = network.extend_together(writing, [wishes[s].tokens[0] for s in writing])
            rows.update(zip(writing, logits, strict=True))
        for sequence, span in wishes.items():
            if sequence not in rows:
                rows[sequence] = network.extend(sequence, span.tokens, span.wants_logits)
        return [rows[sequence] for sequence in wishes]
