"""Chooses how many requests run at once, and how much cache they get, without --parallel."""

from collections.abc import Sequence

from lvwb_tui.engines.inprocess.scheduler import SEQUENCES_PER_JOB
from lvwb_tui.engines.llama.context import CacheCost, wanted_cells
from lvwb_tui.engines.resources import HEADROOM_BYTES

CPU_WIDTH = 16  # a written token then costs about half as much as among 4
GPU_WIDTH = 32
_USUAL_REQUEST = 2048  # tokens


def chosen_width(least: int, *, gpu: bool, cost: CacheCost, free_bytes: int) -> int:
    """Return the device's width, halved until its cache would take at most half of what is free."""
    width = GPU_WIDTH if gpu else CPU_WIDTH
    while width > least and (
        2 * cost.of(width * _USUAL_REQUEST, width * SEQUENCES_PER_JOB) > free_bytes - HEADROOM_BYTES
    ):
        width //= 2
    return max(width, least)


def chosen_cells(needs: Sequence[int], width: int, *, least: int, spare_cells: int) -> int:
    """Return the cells for a chosen width: those of half as many requests, and the spare ones.

    A request reserves its whole token budget and seldom uses it, so cells for `width` long
    requests would cost much memory for little speed. There are always enough for `least`.
    """
    half = wanted_cells(needs, max(least, width // 2))
    return min(wanted_cells(needs, width), max(half, wanted_cells([spare_cells], 1)))
