"""Continuous batching: the jobs in flight share decodes, and a new one joins as one ends."""

from collections import deque
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from lvwb_tui.engines.base import Finished, Streamed
from lvwb_tui.engines.inprocess.jobs import NOT_A_NUMBER, Job, Slot, Steps, shared_prefix
from lvwb_tui.engines.inprocess.kv_cache import KvCache, KvSequence, Logits, Span
from lvwb_tui.engines.inprocess.pictures import picture_prefix
from lvwb_tui.engines.inprocess.prompt_lookup import TILE
from lvwb_tui.exchange import Reply

SEQUENCES_PER_JOB = 2
CPU_BATCH, GPU_BATCH = 256, 512  # tokens in one step

_MOST_DRAFTING = 8  # replies in a decode; among more, a draft token costs as much as a sure one
# On a CPU, attention is most of a long reply's cost, and llama.cpp reads the cache far more slowly
# when the sequences of a decode add different numbers of tokens.
_MOST_CELLS_DRAFTING = 2048  # of the replies that share a decode with drafts
_WORTH_A_DECODE = 4000  # a draft's tokens, times the cells that each of them reads
_WORTH_CACHING = 32  # more shared tokens, for which the prefix is evaluated anew

Waiting = deque[tuple[int, Job]]  # tickets and their jobs, oldest first


@dataclass(eq=False)
class _Running:
    ticket: int
    job: Job
    slot: Slot
    steps: Steps
    pending: Span  # what is left of the span that the job last yielded


class Scheduler:
    """A runner of jobs in batches. A job starts only once all its cache cells are free.

    Each job gets two sequences. If the cache has one more, it holds the prompts' shared prefix.
    With `reuse_turns`, a conversation's next turn starts from the last turn's cached prefix.
    """

    def __init__(
        self, cache: KvCache, waiting: Waiting, *, reuse_turns: bool = False, gpu: bool = False
    ) -> None:
        self.cache = cache
        self._gpu = gpu
        self._reuse_turns = reuse_turns
        self._retained: list[_Running] = []  # finished in the last step, and kept until this one
        sequences = cache.sequences
        self._prefix = sequences[-1] if len(sequences) % SEQUENCES_PER_JOB else None
        self._prefix_tokens: list[int] = []
        self._waiting = waiting
        self._running: list[_Running] = []
        self._events: list[Streamed | Finished] = []
        self._may_hold_nan = False  # even masked cells pass NaN on

    @property
    def idle(self) -> bool:
        return not (self._running or self._retained)

    def step(self) -> list[Streamed | Finished]:
        self._start_next_turns()
        if (
            self.idle and not self._keeps_prefix()
        ):  # so that what ran before leaves no trace on what runs next
            self.cache.reset(wipe=self._may_hold_nan)
            self._may_hold_nan = False
            self._evaluate_shared_prefix()
        while self._can_start_next():
            self._start(*self._waiting.popleft())
        for batch in filter(None, map(self._batch_of, self._groups())):
            rows = self.cache.decode([span for _, span in batch])
            for (running, span), logits in zip(batch, rows, strict=True):
                self._advance(running, span, logits)
        events, self._events = self._events, []
        return events

    def _evaluate_shared_prefix(self) -> None:
        """Cache the waiting prompts' shared prefix, usually the header and system prompt."""
        cache = self.cache
        jobs = self._sharers()
        tokens = shared_prefix([job.prompt_tokens for job in jobs])
        fits = all(job.cells + len(tokens) <= cache.cells for job in jobs)
        self._prefix_tokens = tokens if self._prefix and fits else []
        for first in range(0, len(self._prefix_tokens), cache.batch_size):
            assert self._prefix
            piece = tokens[first : first + cache.batch_size]
            cache.decode([Span(self._prefix, piece, wants_logits=False)])

    def _sharers(self) -> list[Job]:
        """Return the jobs to keep a prefix for: the next ones that share a picture, or else all."""
        same = self._with_next_picture()
        if len(same) > 1 or (same and self._has_pictures(same[0])):
            return same
        return [job for _, job in self._waiting]

    def _with_next_picture(self) -> list[Job]:
        """Return the next waiting jobs whose prompts agree up to the end of their pictures."""
        jobs = (job for _, job in self._waiting)
        start = picture_prefix(self._waiting[0][1].prompt_tokens) if self._waiting else []
        same = takewhile(lambda job: job.prompt_tokens[: len(start)] == start, jobs)
        return list(same) if start else []

    def _has_pictures(self, job: Job) -> bool:
        """Tell whether the cached prefix holds all of a job's pictures."""
        size = len(picture_prefix(job.prompt_tokens))
        return size <= len(self._prefix_tokens) and self._has_prefix(job)

    def _lacks_shared_picture(self) -> bool:
        same = self._with_next_picture() if self._prefix else []
        return len(same) > 1 and not self._has_pictures(same[0])

    def _keeps_prefix(self) -> bool:
        """Tell whether the cached prefix serves the waiting jobs about as well as a new one."""
        if self._lacks_shared_picture():
            return False
        jobs = self._sharers()
        if not (self._prefix_tokens and jobs and all(map(self._has_prefix, jobs))):
            return False
        gain = len(shared_prefix([job.prompt_tokens for job in jobs])) - len(self._prefix_tokens)
        return gain < _WORTH_CACHING and all(self._has_room(job.cells) for job in jobs)

    def _has_prefix(self, job: Job) -> bool:
        return job.prompt_tokens[: len(self._prefix_tokens)] == self._prefix_tokens

    def _start_next_turns(self) -> None:
        """Start the next turns ahead of the queue, so that no prefix is retained for long."""
        for retained in self._retained:
            tokens = retained.job.prompt_tokens[: retained.job.cached_prefix_length]
            next_turns = (
                (ticket, job)
                for ticket, job in self._waiting
                if job.cached_prefix_length >= len(tokens)
                and job.prompt_tokens[: len(tokens)] == tokens
            )
            next_turn = next(next_turns, None)
            others = sum(
                other.job.cached_prefix_length for other in self._retained if other is not retained
            )
            if next_turn and self._has_room(next_turn[1].cells + others):
                self._waiting.remove(next_turn)
                self._start(*next_turn, retained)
            else:
                retained.slot.branch.clear()
        self._retained = []

    def _has_room(self, cells: int) -> bool:
        taken = len(self._prefix_tokens) + sum(running.job.cells for running in self._running)
        return not self._may_hold_nan and taken + cells <= self.cache.cells

    def _can_start_next(self) -> bool:
        cache, running = self.cache, self._running
        return (
            bool(self._waiting)
            and (len(running) + 1) * SEQUENCES_PER_JOB <= len(cache.sequences)
            and self._has_room(self._waiting[0][1].cells)
            # A long prefix that no longer fits is replaced once the running jobs have ended.
            and (
                len(self._prefix_tokens) <= cache.batch_size
                or self._has_prefix(self._waiting[0][1])
            )
            # So is any prefix, by a picture that the next jobs share.
            and not (running and self._lacks_shared_picture())
            # A job that had to wait for room in the batch would be timed for that wait.
            and sum(len(job.pending.tokens) for job in running) < cache.batch_size
        )

    def _start(self, ticket: int, job: Job, after: _Running | None = None) -> None:
        def stream(text: str, thinking: bool, output_tokens: int) -> None:
            self._events.append(Streamed(ticket, text, thinking, output_tokens))

        taken = {s for running in self._running for s in (running.slot.main, running.slot.branch)}
        main, branch, *_ = (s for s in self.cache.sequences if s not in taken)
        slot = replace(after.slot, stream=stream) if after else Slot(main, branch, stream)
        stream("", False, 0)
        steps = job.run(slot)
        try:
            first, size = next(steps), len(self._prefix_tokens)
            if after:
                first = _continuing(first, slot.branch)
            elif self._prefix and 0 < size < len(first.tokens):
                matches = first.tokens[:size] == self._prefix_tokens
                first = _continuing(first, self._prefix) if matches else first
            pending = first if first.tokens else steps.send(np.empty(0, np.float32))
            self._running.append(_Running(ticket, job, slot, steps, pending))
        except StopIteration as done:
            self._events.append(Finished(ticket, done.value))

    def _groups(self) -> list[list[_Running]]:
        """Group the jobs by decode: each costly draft alone, the other replies, then the prompts.

        On a CPU a batch of 64 tokens or more is cut into tiles, and each row of a tile pays for the
        cache of every sequence in it. One reply's token would make a whole prompt pay for it.
        """
        alone = [job for job in self._running if self._drafts_alone(job.pending)]
        others = [job for job in self._running if job not in alone]
        replies = [job for job in others if len(job.pending.tokens) == 1]
        return [*([job] for job in alone), replies, [job for job in others if job not in replies]]

    def _drafts_alone(self, span: Span) -> bool:
        tokens = min(len(span.draft), self.cache.max_draft_tokens)
        if 0 < min(self.cache.max_draft_tokens, TILE - 1) <= tokens:
            return True
        return not self._gpu and tokens * span.sequence.length >= _WORTH_A_DECODE

    def _takes_drafts(self, group: list[_Running]) -> bool:
        cells = sum(running.pending.sequence.length for running in group)
        cheap = self._gpu or len(group) == 1 or cells < _MOST_CELLS_DRAFTING
        return cheap and len(group) <= _MOST_DRAFTING

    def _batch_of(self, group: list[_Running]) -> list[tuple[_Running, Span]]:
        """Fill one batch from the group, oldest job first."""
        batch = []
        room = self.cache.batch_size
        most = min(self.cache.max_draft_tokens + 1, room, room if len(group) == 1 else TILE)
        draft_room = max(0, most - len(group)) if self._takes_drafts(group) else 0
        for running in group:
            pending = running.pending
            if tokens := pending.tokens[:room]:
                whole = len(tokens) == len(pending.tokens)
                draft = pending.draft[:draft_room]
                span = Span(pending.sequence, tokens, whole and pending.wants_logits, draft)
                batch.append((running, span))
                draft_room -= len(draft)
                room -= len(tokens) + len(draft)
        return batch

    def _advance(self, running: _Running, done: Span, logits: Logits) -> None:
        pending = running.pending
        if rest := pending.tokens[len(done.tokens) :]:
            running.pending = Span(pending.sequence, rest, pending.wants_logits)
            return
        unchecked = logits
        if pending.checks_nan:  # the job skips a rejected draft, whose NaN reaches the last row
            unchecked = logits[-1] if logits.ndim == 2 else logits[:0]
        try:
            if done.wants_logits and unchecked.size and not np.isfinite(unchecked.max()):
                raise FloatingPointError
            running.pending = running.steps.send(logits)
        except FloatingPointError:
            self._may_hold_nan = True
            self._finish(running, NOT_A_NUMBER)
        except StopIteration as finished:
            self._finish(running, finished.value)

    def _finish(self, running: _Running, reply: Reply) -> None:
        running.slot.main.clear()
        if self._reuse_turns and running.job.cached_prefix_length and not self._may_hold_nan:
            self._retained.append(running)
        else:
            running.slot.branch.clear()
        self._running.remove(running)
        self._events.append(Finished(running.ticket, reply))


def _continuing(first: Span, source: KvSequence) -> Span:
    first.sequence.copy_from(source)
    return replace(first, tokens=first.tokens[source.length :])
