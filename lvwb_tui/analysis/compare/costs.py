"""Finds the cheaper of two runs that are as good as each other: the smaller, or else the faster."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import NamedTuple

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.formatting import byte_size
from lvwb_tui.records import Result

SMALLER, _FASTER = 1.05, 1.25  # the least ratios that count. Timings vary from run to run.


class Saving(NamedTuple):
    side: int  # 0 for A and 1 for B
    how: str  # "is smaller (105 MB against 271 MB)"


def cheaper(found: Comparison) -> Saving | None:
    sizes = [run.result.model.size_bytes for run in (found.a, found.b)]
    if min(sizes) and max(sizes) >= SMALLER * min(sizes):
        return Saving(sizes.index(min(sizes)), smaller_words(min(sizes), max(sizes)))
    if (ratio := _time_ratio(found)) and (factor := max(ratio, 1 / ratio)) >= _FASTER:
        return Saving(int(ratio < 1), f"answered {factor:.1f} times as fast")
    return None


def smaller_words(size: int, larger: int) -> str:
    return f"is smaller ({byte_size(size)} against {byte_size(larger)})"


def on_one_machine(results: Iterable[Result]) -> bool:
    """Tell whether the runs' timings can be compared."""
    return len({(r.system.get("processor"), r.system.get("cpus")) for r in results}) == 1


def _time_ratio(found: Comparison) -> float | None:
    """Return B's median time for an answer over A's, if both were timed alike."""
    a, b = found.a.result, found.b.result
    alike = all(a.settings.get(key) == b.settings.get(key) for key in ("parallel", "threads"))
    if found.across or not (alike and on_one_machine([a, b])):
        return None
    times = [(a.tracks[t.track].p50_ms, b.tracks[t.track].p50_ms) for t in found.tracks]
    ratios = [theirs / ours for ours, theirs in times if ours and theirs]
    return geometric_mean(ratios) if ratios else None
