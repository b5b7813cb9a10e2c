"""Counts the items that two runs lost to errors, and decides when that is too many for a gate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lvwb_tui.analysis.compare.paired import Pair, sides
from lvwb_tui.analysis.marks import is_lost, share_right
from lvwb_tui.formatting import counted
from lvwb_tui.metrics import Metric
from lvwb_tui.naming import track_title


def unit_noun(unit: str) -> str:
    """Return what sentences call a unit that JSON calls `unit`."""
    return "question" if unit in ("item", "row") else unit


class Lost(NamedTuple):
    """How many of a run's items or cases failed with an error."""

    lost: int
    n: int

    @property
    def share(self) -> float:
        return self.lost / self.n if self.n else 0.0


@dataclass(frozen=True)
class Losses:
    track: str
    unit: str
    a: Lost
    b: Lost
    suspect: float  # the share of units on which an error may cause or hide a regression

    def exceed(self, margin: float) -> bool:
        return self.suspect > margin / 100

    def sentence(self, names: Sequence[str]) -> str:
        runs = sorted(zip((self.a, self.b), names, strict=True), key=lambda side: -side[0].share)
        (most, worst), (least, other) = runs
        fewer = f"{least.lost:,} of {least.n:,}" if least.lost else "none"
        return (
            f"On {track_title(self.track)}, {worst} lost {most.lost:,} of "
            f"{counted(most.n, unit_noun(self.unit))} to errors, and {other} lost {fewer}."
        )


def paired_losses(track: str, unit: str, units: Sequence[Sequence[Pair]], metric: Metric) -> Losses:
    """Count the losses on shared units. One of A's is harmless where B is right."""
    ours, theirs = sides(units)
    suspect = sum(
        is_lost(b) or (is_lost(a) and share_right(b, metric) < 1)
        for a, b in zip(ours, theirs, strict=True)
    )
    a, b = (Lost(sum(map(is_lost, own)), len(units)) for own in (ours, theirs))
    return Losses(track, unit, a, b, Lost(suspect, len(units)).share)


def unpaired_losses(track: str, unit: str, a: Lost, b: Lost) -> Losses:
    return Losses(track, unit, a, b, max(a.share, b.share))
