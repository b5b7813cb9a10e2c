"""Says how fast a model is, from a speed test."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.formatting import NOTHING, byte_size, counted
from lvwb_tui.naming import short_name
from lvwb_tui.run.speed.timing import Cell

if TYPE_CHECKING:
    from lvwb_tui.analysis.speed.summary import SpeedSummary


def speed_verdict(found: "SpeedSummary") -> Verdict:
    name, final = short_name(found.model), len(found.cells) == len(found.grid.loads())
    measured = [cell for cell in found.cells if cell.timings.replies]
    failed = sum(cell.failed for cell in found.cells)
    failures = f"{counted(failed, 'request')} failed." if failed else ""
    if not measured:
        if final:
            return Verdict(f"No speed could be measured for {name}.", failures, "bad")
        return Verdict(f"Timing {name}.", failures, "unsure")
    first = measured[0]
    load, each = first.load, first.figures["decode_tps_mean"]
    if not each:
        how, each = f" in total with {load.name}", first.figures["agg_decode_tps"]
    else:
        how = "" if load.at_once == 1 else f" for each of {load.at_once} requests at once"
    return Verdict(
        f"{name} writes {rate_text(each)} tokens a second{how}.",
        " ".join(filter(None, (_start_and_memory(measured), failures))),
        "good" if final and not failed else "unsure",
        details=tuple(_under_load(measured)),
    )


def count_text(tokens: float | None) -> str:
    return f"{tokens or 0:,.0f}"


def rate_text(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.{0 if value >= 100 else 1}f}"


def time_text(ms: float | None) -> str:
    if ms is None:
        return NOTHING
    return f"{rate_text(ms / 1000)} s" if ms >= 1000 else f"{rate_text(ms)} ms"


def _start_and_memory(measured: Sequence[Cell]) -> str:
    claims, waited = [], measured[-1] if measured[-1].load.context else measured[0]
    if (wait := waited.figures["ttft_ms_p50"]) is not None:
        tokens = count_text(waited.mean_tokens("input_tokens_total"))
        claims.append(f"starts to answer a {tokens}-token prompt in {time_text(wait)}")
    if peak := max(cell.peak_memory or 0 for cell in measured):
        claims.append(f"needs up to {byte_size(peak)} of memory")
    return f"It {', and '.join(claims)}." if claims else ""


def _under_load(measured: Sequence[Cell]) -> Iterator[str]:
    first = measured[0]
    best = max(measured, key=lambda cell: cell.figures["agg_decode_tps"] or 0)
    if best.load.at_once > first.load.at_once:
        most = best.figures["agg_decode_tps"] or 0
        # A total counts the wait for the first token, so it can be the smaller of the two.
        waits = ", waiting included" if most < (first.figures["decode_tps_mean"] or 0) else ""
        yield f"With {best.load.name}, it writes {rate_text(most)} tokens a second in total{waits}."
