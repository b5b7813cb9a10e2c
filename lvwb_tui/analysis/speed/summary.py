"""A speed test's table, bars, notes and sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.speed.grid import Load, SpeedGrid
from lvwb_tui.analysis.speed.timing import Cell
from lvwb_tui.analysis.study import Plot
from lvwb_tui.charts import block_bar
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, byte_size, counted

_LEGEND = (
    "In/s (prompt) and Out/s (generation) are tok/s per sequence; Total/s is generation by all "
    "sequences. TTFT (time to first token) and TPOT (time per output token) are medians."
)
_OWN = (
    "This is the model's plain speed: lvwb guessed no tokens and shared no prompt's start. "
    "Memory is the peak of the whole lvwb process, without a GPU's own."
)
_SERVED = (
    "Times include the network and the server's queue, and any shortcuts that the server takes. "
    "Its memory cannot be seen from here."
)
_PER_SEQUENCE = ("ttft_ms_p50", "tpot_ms_p50", "prefill_tps_mean", "decode_tps_mean")


@dataclass(frozen=True, kw_only=True)
class SpeedSummary:
    model: str
    backend: str
    build: str
    served: bool
    grid: SpeedGrid
    cells: Sequence[Cell]  # for the first of the grid's loads
    warnings: Sequence[str]

    titles: ClassVar[Sequence[str]] = (
        *("At once", "Prompt", "TTFT", "TPOT", "In/s", "Out/s", "Total/s", "Memory", "Failed"),
    )

    def rows(self) -> list[list[str]]:
        waiting = self.grid.loads()[len(self.cells) :]
        return [*map(_row, self.cells), *([*_heading(load), *[""] * 7] for load in waiting)]

    @property
    def failures(self) -> list[str]:
        return [
            f"{cell.load.name}: {cell.failed} of {counted(cell.load.requests, 'request')} failed. "
            + cell.failure
            for cell in self.cells
            if cell.failed
        ]

    @property
    def notes(self) -> list[str]:
        notes = [f"{c.load.name}: N/A. {c.not_applicable}" for c in self.cells if c.not_applicable]
        notes += [_LEGEND, _SERVED if self.served else _OWN, *self.warnings]
        replies = [reply for cell in self.cells for reply in cell.timings.replies]
        of_all, budget = f"of {counted(len(replies), 'reply')}", self.grid.max_tokens
        if whole := sum(reply.first is None for reply in replies):
            notes.append(f"{whole} {of_all} came in one piece, and count only in Total/s.")
        if short := sum(2 * reply.output_tokens < budget for reply in replies):
            notes.append(
                f"{short} {of_all} ended before half of the {budget} tokens. "
                "Short replies raise Out/s and lower Total/s."
            )
        if any(reply.estimated for reply in replies):
            notes.append("The server counted no prompt tokens, so Prompt and In/s are estimates.")
        return notes

    @property
    def sentence(self) -> str:
        measured = [cell for cell in self.cells if cell.timings.replies]
        if not measured:
            return f"No speed has been measured for {self.model}."
        first, last = measured[0], measured[-1]
        load, figures = first.load, first.figures
        if figures["decode_tps_mean"]:
            how = "for one request" if load.at_once == 1 else f"for each of {load.at_once} at once"
            claims = [f"writes {_rate(figures['decode_tps_mean'])} tokens a second {how}"]
        else:
            total = _rate(figures["agg_decode_tps"])
            claims = [f"writes {total} tokens a second in total with {load.name}"]
        best = max(measured, key=lambda cell: cell.figures["agg_decode_tps"] or 0)
        if best.load.at_once > load.at_once:
            most = best.figures["agg_decode_tps"] or 0
            # A total counts the wait for the first token, so it can be the smaller of the two.
            waits = " (waiting included)" if most < (figures["decode_tps_mean"] or 0) else ""
            claims[0] += f" and {_rate(most)} in total{waits} with {best.load.name}"
        waited = last if last.load.context else first
        if (wait := waited.figures["ttft_ms_p50"]) is not None:
            tokens = _count(waited.mean_tokens("input_tokens_total"))
            claims.append(f"starts to answer a {tokens}-token prompt in {_time(wait)}")
        if peak := max(cell.peak_memory or 0 for cell in measured):
            claims.append(f"peaks at {byte_size(peak)}")
        if failed := sum(cell.failed for cell in self.cells):
            claims.append(f"failed {counted(failed, 'request')}")
        if len(claims) > 1:
            claims[-1] = f"and {claims[-1]}"
        return f"{self.model} {', '.join(claims)}."

    def plots(self) -> dict[str, Plot]:
        totals = [
            (str(cell.load.at_once), total, _rate(total))
            for cell in self.cells
            if not cell.load.context and (total := cell.figures["agg_decode_tps"])
        ]
        waits = [
            (_count(cell.mean_tokens("input_tokens_total")), wait, _time(wait))
            for cell in self.cells
            if cell.load.context and (wait := cell.figures["ttft_ms_p50"])
        ]
        drawn = {"Total tok/s by requests at once": totals, "First token by prompt tokens": waits}
        return {title: partial(_bars, bars) for title, bars in drawn.items() if len(bars) > 1}

    def against_best(self, row: int) -> tuple[LoadedRun, LoadedRun]:
        raise LvwbError("A speed test has no scores to compare.", "Race or sweep the models.")

    def as_json(self) -> dict[str, object]:
        return {
            "model": self.model,
            "backend": self.backend,
            "engine": self.build,
            "max_tokens": self.grid.max_tokens,
            "concurrency": [cell.as_json() for cell in self.cells if not cell.load.context],
            "contexts": [cell.as_json() for cell in self.cells if cell.load.context],
            "notes": self.notes,
            "sentence": self.sentence,
        }


def _heading(load: Load) -> list[str]:
    return [str(load.at_once), f"{load.context:,}" if load.context else NOTHING]


def _row(cell: Cell) -> list[str]:
    at_once, aimed_for = _heading(cell.load)
    if cell.not_applicable:
        return [at_once, aimed_for, *[NOTHING] * 6, "N/A"]
    tokens = cell.mean_tokens("input_tokens_total")
    ttft, tpot, reading, writing = (cell.figures[name] for name in _PER_SEQUENCE)
    return [
        at_once,
        _count(tokens) if tokens else aimed_for,
        *map(_time, (ttft, tpot)),
        *map(_rate, (reading, writing, cell.figures["agg_decode_tps"])),
        byte_size(cell.peak_memory) if cell.peak_memory else NOTHING,
        f"{cell.failed}/{cell.load.requests}",
    ]


def _count(tokens: float | None) -> str:
    return f"{tokens or 0:,.0f}"


def _rate(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.{0 if value >= 100 else 1}f}"


def _time(ms: float | None) -> str:
    if ms is None:
        return NOTHING
    return f"{_rate(ms / 1000)} s" if ms >= 1000 else f"{_rate(ms)} ms"


def _bars(bars: Sequence[tuple[str, float, str]], width: int, height: int) -> list[str]:
    left, right = max(len(bar[0]) for bar in bars), max(len(bar[2]) for bar in bars)
    room, most = max(1, width - left - right - 2), max(value for _, value, _ in bars)
    return [
        f"{label:>{left}} {block_bar(value / most, room).rstrip()} {shown}"
        for label, value, shown in bars
    ]
