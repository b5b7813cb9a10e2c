"""A speed test's table, bars, notes and sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.speed.grid import SpeedGrid
from lvwb_tui.analysis.study import Plot, prose
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.analysis.verdicts.speeds import count_text, rate_text, speed_verdict, time_text
from lvwb_tui.charts import block_bar
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, byte_size, counted
from lvwb_tui.run.speed.timing import Cell, Load

_LEGEND = (
    "First token is the wait before a reply starts (TTFT), and Next token is the time for each "
    "later one (TPOT). Both are medians. Reads/s and Writes/s are the tokens a second of one "
    "request's prompt and reply. Total/s is the tokens a second of all the replies together."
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
        *("At once", "Prompt", "First token", "Next token"),
        *("Reads/s", "Writes/s", "Total/s", "Memory", "Failed"),
    )
    runs: ClassVar[Sequence[LoadedRun]] = ()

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
                "Short replies raise Writes/s and lower Total/s."
            )
        if any(reply.estimated for reply in replies):
            notes.append(
                "The server counted no prompt tokens, so Prompt and Reads/s are estimates."
            )
        return notes

    @cached_property
    def verdict(self) -> Verdict:
        return speed_verdict(self)

    @property
    def sentence(self) -> str:
        return prose(self.verdict)

    def plots(self) -> dict[str, Plot]:
        totals = [
            (str(cell.load.at_once), total, rate_text(total))
            for cell in self.cells
            if not cell.load.context and (total := cell.figures["agg_decode_tps"])
        ]
        waits = [
            (count_text(cell.mean_tokens("input_tokens_total")), wait, time_text(wait))
            for cell in self.cells
            if cell.load.context and (wait := cell.figures["ttft_ms_p50"])
        ]
        drawn = {
            "Tokens a second by requests at once": totals,
            "First token by prompt tokens": waits,
        }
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
            "conclusion": self.verdict.as_json(),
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
        count_text(tokens) if tokens else aimed_for,
        *map(time_text, (ttft, tpot)),
        *map(rate_text, (reading, writing, cell.figures["agg_decode_tps"])),
        byte_size(cell.peak_memory) if cell.peak_memory else NOTHING,
        f"{cell.failed}/{cell.load.requests}",
    ]


def _bars(bars: Sequence[tuple[str, float, str]], width: int, height: int) -> list[str]:
    left, right = max(len(bar[0]) for bar in bars), max(len(bar[2]) for bar in bars)
    room, most = max(1, width - left - right - 2), max(value for _, value, _ in bars)
    return [
        f"{label:>{left}} {block_bar(value / most, room).rstrip()} {shown}"
        for label, value, shown in bars
    ]
