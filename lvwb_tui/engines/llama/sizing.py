"""How large a context the work needs, and how large a one the memory allows."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from lvwb_tui.engines.inprocess.kv_cache import Span
from lvwb_tui.engines.llama.context import CELL_BLOCK, Context
from lvwb_tui.engines.resources import HEADROOM_BYTES, context_too_large


@dataclass(frozen=True)
class CacheCost:
    per_cell: int  # 0 for a purely recurrent model
    per_sequence: int  # recurrent state

    def of(self, cells: int, sequences: int) -> int:
        return cells * self.per_cell + sequences * self.per_sequence


def measure_cache_cost(context: Context) -> CacheCost:
    """Measure the cache's size by decoding two tokens, which works on every architecture."""
    sequence = context.sequences[0]
    sizes = []
    for _ in range(2):
        context.decode([Span(sequence, [0])])
        sizes.append(context.state_bytes(sequence))
    per_cell = sizes[1] - sizes[0]
    return CacheCost(per_cell, per_sequence=sizes[0] - per_cell)


def wanted_cells(needs: Sequence[int], parallel: int) -> int:
    """Return enough cells for the largest jobs to run at once."""
    return _whole_blocks(sum(heapq.nlargest(parallel, needs)))


def affordable_cells(
    wanted: int, *, least: int, sequences: int, cost: CacheCost, free_bytes: int
) -> int:
    """Return as many of the wanted cells as fit. Raise `LvwbError` if `least` do not."""
    least = _whole_blocks(least)
    spare = free_bytes - HEADROOM_BYTES - cost.of(least, sequences)
    if spare < 0:
        raise context_too_large(least, free_bytes - spare, free_bytes)
    most = least + spare // max(cost.per_cell, 1) // CELL_BLOCK * CELL_BLOCK
    return max(least, min(wanted, most))


def _whole_blocks(cells: int) -> int:
    return -(-cells // CELL_BLOCK) * CELL_BLOCK
