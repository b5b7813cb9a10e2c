"""Times requests from outside an engine, and gives a load's figures as smf-bench defines them."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

import psutil

from lvwb_tui.engines.base import Engine, Setting, Streamed
from lvwb_tui.exchange import Failed, Generate, Generated
from lvwb_tui.run.speed.prompts import CHARACTERS_PER_TOKEN

Clock = Callable[[], float]  # in seconds
_MEMORY_INTERVAL = 0.05  # seconds
# A burst is faster than this many tokens a second, and follows a wait this many times its length.
_BURST_RATE, _BURST_WAIT = 500, 10


@dataclass(frozen=True)
class Load:
    at_once: int
    requests: int
    context: int = 0  # the prompt tokens to aim for; 0: a short prompt
    request: Generate | None = None  # a pack's own, in place of the speed test's prompts

    @property
    def name(self) -> str:
        return f"{self.context:,}-token prompts" if self.context else f"{self.at_once} at once"


@dataclass(frozen=True)
class Timed:
    """One reply. Times are seconds from when its request was sent."""

    first: float | None  # None if it was not streamed
    end: float
    prompt_tokens: int
    output_tokens: int
    estimated: bool  # the prompt's tokens are
    out_of_context: bool
    text: str = ""


@dataclass
class Timings:
    replies: list[Timed] = field(default_factory=list)
    failures: list[Failed] = field(default_factory=list)
    wall: float = 0.0

    def came_in_bursts(self, at_once: int) -> bool:
        """Tell whether most streams were held back until the reply was complete.

        A request may fairly wait while the `at_once` others are written, so that is allowed for.
        """
        bursts = [
            (length := reply.end - reply.first) * _BURST_RATE < reply.output_tokens
            and length * _BURST_WAIT * at_once < reply.first
            for reply in self.replies
            if reply.first is not None and reply.output_tokens > 1
        ]
        return 2 * sum(bursts) > len(bursts)

    def as_whole_replies(self) -> "Timings":
        return replace(self, replies=[replace(reply, first=None) for reply in self.replies])


@dataclass
class _Flight:
    request: Generate
    sent: float
    first: float | None = None
    counts: set[int] = field(default_factory=set)  # one for each piece that was streamed

    def timed(self, reply: Generated, now: float) -> Timed:
        # One piece and an end token are a stream. One piece of more tokens is a whole reply.
        in_one_piece = len(self.counts) < 2 < reply.output_tokens
        characters = sum(len(message.content) for message in self.request.messages)
        return Timed(
            first=None if self.first is None or in_one_piece else self.first - self.sent,
            end=now - self.sent,
            prompt_tokens=reply.prompt_tokens or characters // CHARACTERS_PER_TOKEN,
            output_tokens=reply.output_tokens,
            estimated=not reply.prompt_tokens,
            out_of_context=reply.finish == "context",
            text=reply.text,
        )


class Timer:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine, self._clock = engine, clock
        self._ticket = 0

    def run(
        self, requests: Sequence[Generate], at_once: int, report: Callable[[int], None]
    ) -> Timings:
        """Time the requests. `report` is told how many have ended, and may raise to stop."""
        waiting, timings = deque(requests), Timings()
        flying: dict[int, _Flight] = {}
        began = self._clock()
        while waiting or flying:
            while waiting and len(flying) < at_once:
                self._ticket += 1
                flying[self._ticket] = flight = _Flight(waiting.popleft(), self._clock())
                self._engine.submit(self._ticket, flight.request)
            events = self._engine.step()
            now = self._clock()
            for event in events:
                flight = flying[event.ticket]
                if not isinstance(event, Streamed):
                    del flying[event.ticket]
                    if isinstance(event.reply, Generated):
                        timings.replies.append(flight.timed(event.reply, now))
                    elif isinstance(event.reply, Failed):
                        timings.failures.append(event.reply)
                elif event.text or event.output_tokens:
                    flight.first = now if flight.first is None else flight.first
                    flight.counts.add(event.output_tokens)
            timings.wall = now - began
            report(len(timings.replies) + len(timings.failures))
        return timings


@contextmanager
def memory_samples() -> Iterator[list[int]]:
    """Sample this process's resident bytes on a thread, since a peak may lie within a step."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def sample() -> None:
        while not done.wait(_MEMORY_INTERVAL):
            samples.append(process.memory_info().rss)

    thread = threading.Thread(target=sample, name="lvwb-memory", daemon=True)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
        samples.append(process.memory_info().rss)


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
