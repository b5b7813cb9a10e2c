"""The figures of one load, under smf-bench's names and by its definitions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from lvwb_tui.analysis.speed.grid import Load
from lvwb_tui.analysis.speed.timing import Timings
from lvwb_tui.engines.base import Setting


@dataclass(frozen=True)
class Cell:
    load: Load
    timings: Timings = field(default_factory=Timings)
    peak_memory: int | None = None
    settings: Mapping[str, Setting] = field(default_factory=dict)
    not_applicable: str = ""  # why the model cannot take this load
    error: str = ""  # why the engine stopped

    @property
    def failed(self) -> int:
        return self.load.requests if self.error else len(self.timings.failures)

    @property
    def failure(self) -> str:
        return self.error or next((failed.message for failed in self.timings.failures), "")

    def mean_tokens(self, total: str) -> float | None:
        replies = len(self.timings.replies)
        return (self.figures[total] or 0) / replies if replies else None

    @cached_property
    def figures(self) -> dict[str, float | None]:
        replies, wall = self.timings.replies, self.timings.wall
        streamed = [(reply, reply.first) for reply in replies if reply.first is not None]
        writing = [
            (reply.output_tokens, reply.end - first)
            for reply, first in streamed
            if reply.output_tokens > 1 and reply.end > first
        ]
        written = sum(reply.output_tokens for reply in replies)
        return {
            "n": len(replies) + self.failed,
            "n_errors": self.failed,
            **_spread("ttft_ms", [1000 * first for _, first in streamed]),
            **_spread("tpot_ms", [1000 * seconds / (n - 1) for n, seconds in writing]),
            "decode_tps_mean": _mean([n / seconds for n, seconds in writing]),
            "prefill_tps_mean": _mean([r.prompt_tokens / first for r, first in streamed if first]),
            "e2e_ms_mean": _mean([1000 * reply.end for reply in replies]),
            "input_tokens_total": sum(reply.prompt_tokens for reply in replies),
            "output_tokens_total": written,
            "agg_decode_tps": written / wall if replies and wall else None,
            "cell_wall_s": wall,
        }

    def as_json(self) -> dict[str, object]:
        return {
            "concurrency": self.load.at_once,
            "target_tokens": self.load.context or None,
            "not_applicable": self.not_applicable or None,
            "failure": self.failure or None,
            **{name: value and round(value, 3) for name, value in self.figures.items()},
            "input_tokens_estimated": any(reply.estimated for reply in self.timings.replies),
            "peak_memory_bytes": self.peak_memory,
            "settings": dict(self.settings),
        }


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _spread(name: str, values: Sequence[float]) -> dict[str, float | None]:
    import numpy as np

    p50, p95 = map(float, np.percentile(values, [50, 95])) if values else (None, None)
    return {f"{name}_mean": _mean(values), f"{name}_p50": p50, f"{name}_p95": p95}
