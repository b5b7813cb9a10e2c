"""Keeps some requests in flight on an engine, and times each from outside it."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import psutil

from lvwb_tui.analysis.speed.prompts import CHARACTERS_PER_TOKEN
from lvwb_tui.engines.base import Engine, Streamed
from lvwb_tui.exchange import Failed, Generate, Generated

Clock = Callable[[], float]  # in seconds
_MEMORY_INTERVAL = 0.05  # seconds


@dataclass(frozen=True)
class Timed:
    """One reply. Times are seconds from when its request was sent."""

    first: float | None  # None if it was not streamed
    end: float
    prompt_tokens: int
    output_tokens: int
    estimated: bool  # the prompt's tokens are
    out_of_context: bool


@dataclass
class Timings:
    replies: list[Timed] = field(default_factory=list)
    failures: list[Failed] = field(default_factory=list)
    wall: float = 0.0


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
