"""Continuous batching: the jobs in flight share each decode, and a new one joins as one ends."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from lvwb_tui.engines.base import Finished, Streamed
from lvwb_tui.engines.inprocess.jobs import Job, Slot, Steps
from lvwb_tui.engines.inprocess.spans import Logits, Pool, Span
from lvwb_tui.exchange import Failed, Reply

SEQUENCES_PER_JOB = 2

Waiting = deque[tuple[int, Job]]  # tickets and their jobs, oldest first


@dataclass
class _Running:
    ticket: int
    cells: int
    slot: Slot
    steps: Steps
    pending: Span  # what is left of the job's last wish


class Scheduler:
    """A job starts only when all its cells are free, so the cache never fills under it."""

    def __init__(self, context: Pool, waiting: Waiting) -> None:
        self.context = context
        self._waiting = waiting
        self._running: list[_Running] = []
        self._events: list[Streamed | Finished] = []
        self._tainted = False  # the cache may hold NaN, which even masked cells pass on

    @property
    def idle(self) -> bool:
        return not self._running

    def step(self) -> list[Streamed | Finished]:
        if self.idle:  # so that what ran before leaves no trace on what runs next
            self.context.reset(wipe=self._tainted)
            self._tainted = False
        while self._can_start_next():
            self._start(*self._waiting.popleft())
        if batch := self._next_batch():
            rows = self.context.decode([span for _, span in batch])
            for (running, span), logits in zip(batch, rows, strict=True):
                self._advance(running, span, logits)
        events, self._events = self._events, []
        return events

    def _can_start_next(self) -> bool:
        context, running = self.context, self._running
        return (
            bool(self._waiting)
            and not self._tainted
            and (len(running) + 1) * SEQUENCES_PER_JOB <= len(context.sequences)
            and sum(job.cells for job in running) + self._waiting[0][1].cells <= context.cells
            # A job that had to wait for room in the batch would be timed for that wait.
            and sum(len(job.pending.tokens) for job in running) < context.batch_size
        )

    def _start(self, ticket: int, job: Job) -> None:
        def stream(text: str, thinking: bool, output_tokens: int) -> None:
            self._events.append(Streamed(ticket, text, thinking, output_tokens))

        taken = {s for running in self._running for s in (running.slot.main, running.slot.branch)}
        main, branch, *_ = (s for s in self.context.sequences if s not in taken)
        slot = Slot(main, branch, stream)
        stream("", False, 0)
        steps = job.run(slot)
        try:
            self._running.append(_Running(ticket, job.cells, slot, steps, next(steps)))
        except StopIteration as done:
            self._events.append(Finished(ticket, done.value))

    def _next_batch(self) -> list[tuple[_Running, Span]]:
        """Replies being written get their token first. Prompts fill the rest, oldest first."""
        batch = []
        room = self.context.batch_size
        for running in sorted(self._running, key=lambda job: len(job.pending.tokens) > 1):
            wish = running.pending
            if tokens := wish.tokens[:room]:
                whole = len(tokens) == len(wish.tokens)
                batch.append((running, Span(wish.sequence, tokens, whole and wish.wants_logits)))
                room -= len(tokens)
        return batch

    def _advance(self, running: _Running, done: Span, logits: Logits) -> None:
        wish = running.pending
        if rest := wish.tokens[len(done.tokens) :]:
            running.pending = Span(wish.sequence, rest, wish.wants_logits)
        elif done.wants_logits and not np.isfinite(logits.max()):
            self._tainted = True
            message = "The model's output is not a number (NaN). Its weights may be damaged."
            self._finish(running, Failed(message))
        else:
            try:
                running.pending = running.steps.send(logits)
            except StopIteration as finished:
                self._finish(running, finished.value)

    def _finish(self, running: _Running, reply: Reply) -> None:
        running.slot.main.clear()
        running.slot.branch.clear()
        self._running.remove(running)
        self._events.append(Finished(running.ticket, reply))
