"""Continuous batching: the jobs in flight share decodes, and a new one joins as one ends."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from lvwb_tui.engines.base import Finished, Streamed
from lvwb_tui.engines.inprocess.jobs import Job, Slot, Steps, shared_start
from lvwb_tui.engines.inprocess.spans import Logits, Pool, Sequence, Span
from lvwb_tui.exchange import Failed, Reply

SEQUENCES_PER_JOB = 2
CPU_BATCH, GPU_BATCH = 256, 512  # tokens in one step

Waiting = deque[tuple[int, Job]]  # tickets and their jobs, oldest first


@dataclass(eq=False)
class _Running:
    ticket: int
    job: Job
    slot: Slot
    steps: Steps
    pending: Span  # what is left of the job's last wish


class Scheduler:
    """A job starts only when all its cells are free, so the cache never fills under it."""

    def __init__(self, context: Pool, waiting: Waiting, *, continues: bool = False) -> None:
        """A sequence left over from the jobs' pairs holds the start that prompts share.

        With `continues`, a conversation's next request takes over what the last one left.
        """
        self.context = context
        self._continues = continues
        self._parked: list[_Running] = []  # finished in the last step, and kept until this one
        sequences = context.sequences
        self._stem = sequences[-1] if len(sequences) % SEQUENCES_PER_JOB else None
        self._stem_tokens: list[int] = []
        self._waiting = waiting
        self._running: list[_Running] = []
        self._events: list[Streamed | Finished] = []
        self._tainted = False  # the cache may hold NaN, which even masked cells pass on

    @property
    def idle(self) -> bool:
        return not (self._running or self._parked)

    def step(self) -> list[Streamed | Finished]:
        self._start_sequels()
        if self.idle:  # so that what ran before leaves no trace on what runs next
            self.context.reset(wipe=self._tainted)
            self._tainted = False
            self._grow_stem()
        while self._can_start_next():
            self._start(*self._waiting.popleft())
        for batch in filter(None, map(self._batch_of, self._groups())):
            rows = self.context.decode([span for _, span in batch])
            for (running, span), logits in zip(batch, rows, strict=True):
                self._advance(running, span, logits)
        events, self._events = self._events, []
        return events

    def _grow_stem(self) -> None:
        """As a rule it is the template's header and its system prompt."""
        context, jobs = self.context, [job for _, job in self._waiting]
        tokens = shared_start([job.opening for job in jobs])[: context.batch_size]
        fits = all(job.cells + len(tokens) <= context.cells for job in jobs)
        self._stem_tokens = tokens if self._stem and fits else []
        if self._stem and self._stem_tokens:
            context.decode([Span(self._stem, tokens, wants_logits=False)])

    def _start_sequels(self) -> None:
        """They go ahead of the queue, which is why no sequence need wait for one."""
        for parked in self._parked:
            tokens = parked.job.opening[: parked.job.leaves]
            sequels = (
                (ticket, job)
                for ticket, job in self._waiting
                if job.leaves >= len(tokens) and job.opening[: len(tokens)] == tokens
            )
            next_turn = next(sequels, None)
            others = sum(other.job.leaves for other in self._parked if other is not parked)
            if next_turn and self._has_room(next_turn[1].cells + others):
                self._waiting.remove(next_turn)
                self._start(*next_turn, parked)
            else:
                parked.slot.branch.clear()
        self._parked = []

    def _has_room(self, cells: int) -> bool:
        taken = len(self._stem_tokens) + sum(running.job.cells for running in self._running)
        return not self._tainted and taken + cells <= self.context.cells

    def _can_start_next(self) -> bool:
        context, running = self.context, self._running
        return (
            bool(self._waiting)
            and (len(running) + 1) * SEQUENCES_PER_JOB <= len(context.sequences)
            and self._has_room(self._waiting[0][1].cells)
            # A job that had to wait for room in the batch would be timed for that wait.
            and sum(len(job.pending.tokens) for job in running) < context.batch_size
        )

    def _start(self, ticket: int, job: Job, after: _Running | None = None) -> None:
        def stream(text: str, thinking: bool, output_tokens: int) -> None:
            self._events.append(Streamed(ticket, text, thinking, output_tokens))

        taken = {s for running in self._running for s in (running.slot.main, running.slot.branch)}
        main, branch, *_ = (s for s in self.context.sequences if s not in taken)
        slot = replace(after.slot, stream=stream) if after else Slot(main, branch, stream)
        stream("", False, 0)
        steps = job.run(slot)
        try:
            first, size = next(steps), len(self._stem_tokens)
            if after:
                first = _continuing(first, slot.branch)
            elif self._stem and 0 < size < len(first.tokens):
                shares = first.tokens[:size] == self._stem_tokens
                first = _continuing(first, self._stem) if shares else first
            pending = first if first.tokens else steps.send(np.empty(0, np.float32))
            self._running.append(_Running(ticket, job, slot, steps, pending))
        except StopIteration as done:
            self._events.append(Finished(ticket, done.value))

    def _groups(self) -> list[list[_Running]]:
        """The jobs that share a decode: each long guess, the other replies, and the prompts.

        On a CPU a batch of 64 tokens or more is cut into tiles, and each row of a tile pays for
        the cache of every sequence in it. One reply's token would make a whole prompt pay for it.
        """
        most = self.context.most_guesses
        alone = [job for job in self._running if 0 < most <= len(job.pending.guesses)]
        others = [job for job in self._running if job not in alone]
        replies = [job for job in others if len(job.pending.tokens) == 1]
        return [*([job] for job in alone), replies, [job for job in others if job not in replies]]

    def _batch_of(self, group: list[_Running]) -> list[tuple[_Running, Span]]:
        """Oldest first, as far as there is room."""
        batch = []
        room = self.context.batch_size
        guesses_left = max(0, min(self.context.most_guesses + 1, room) - len(group))
        for running in group:
            wish = running.pending
            if tokens := wish.tokens[:room]:
                whole = len(tokens) == len(wish.tokens)
                guesses = wish.guesses[:guesses_left]
                span = Span(wish.sequence, tokens, whole and wish.wants_logits, guesses)
                batch.append((running, span))
                guesses_left -= len(guesses)
                room -= len(tokens) + len(guesses)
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
        if self._continues and running.job.leaves and not self._tainted:
            self._parked.append(running)
        else:
            running.slot.branch.clear()
        self._running.remove(running)
        self._events.append(Finished(running.ticket, reply))


def _continuing(first: Span, source: Sequence) -> Span:
    first.sequence.copy_from(source)
    return replace(first, tokens=first.tokens[source.length :])
