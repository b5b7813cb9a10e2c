"""Batches the jobs that score given tokens, and evaluates what their rows share only once.

A group of jobs takes three rounds: the start that they share, such as few-shot examples, which
stays cached for the next group; each job's context; and each row's own tokens.
"""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from lvwb_tui.engines.base import Finished, Streamed
from lvwb_tui.engines.inprocess.jobs import ms_since
from lvwb_tui.engines.inprocess.kv_cache import KvCache, KvSequence, Span
from lvwb_tui.engines.inprocess.scoring import ScoreJob
from lvwb_tui.exchange import Failed

SCORE_SEQUENCES = 48
# Tokens of a group beyond what it shares. A larger group would only make attention dearer.
GROUP_TOKENS = 768
MOST_OUTPUTS = 128  # rows of logits in one decode, which bounds the memory that they take

WaitingScores = deque[tuple[int, ScoreJob]]  # tickets and their jobs, oldest first


@dataclass
class _Feed:
    """Tokens that a sequence still needs, and the rows that their logits are for."""

    sequence: KvSequence
    tokens: list[int]
    job: ScoreJob | None = None
    rows: tuple[int, ...] = ()  # they all begin to score at the same place

    def outputs(self, count: int) -> int:
        """Return for how many of the next `count` tokens the logits are wanted."""
        if not (self.job and self.rows):
            return 0
        unscored = self.job.rows[self.rows[0]].start - 1 - self.sequence.length
        return max(0, count - max(0, unscored))


class ScoreScheduler:
    def __init__(self, cache: KvCache, waiting: WaitingScores, *, alone: bool = False) -> None:
        """With `alone`, no job shares a batch, so that its figures are exactly repeatable."""
        self.cache = cache
        self._waiting = waiting
        self._alone = alone
        self._shared, *self._free = cache.sequences
        self._shared_tokens: list[int] = []
        self._work: Iterator[None] | None = None
        self._events: list[Streamed | Finished] = []

    @property
    def idle(self) -> bool:
        return self._work is None

    def step(self) -> list[Streamed | Finished]:
        if self.idle and self._waiting:
            self._work = self._score(self._next_group())
        if self._work and next(self._work, True):
            self._work = None
        events, self._events = self._events, []
        return events

    def _next_group(self) -> list[tuple[int, ScoreJob]]:
        group = [self._waiting.popleft()]
        shared = group[0][1].shared
        room = min(GROUP_TOKENS, self.cache.cells - len(shared))
        while self._waiting and not self._alone and self._waiting[0][1].shared == shared:
            jobs = [job for _, job in (*group, self._waiting[0])]
            if sum(job.own_tokens for job in jobs) > room or 2 * len(jobs) > len(self._free):
                break
            group.append(self._waiting.popleft())
        return group

    def _score(self, group: list[tuple[int, ScoreJob]]) -> Iterator[None]:
        began, jobs = time.perf_counter(), [job for _, job in group]
        self._events += [Streamed(ticket, "", False, 0) for ticket, _ in group]
        if not (shared := jobs[0].shared) or shared != self._shared_tokens:
            self.cache.reset()
            self._shared_tokens = shared
            yield from self._decode([_Feed(self._shared, shared)])
        stems = dict(zip(jobs, self._free, strict=False))
        yield from self._decode([self._context(job, stem) for job, stem in stems.items()])
        for feeds in self._rows(stems):
            yield from self._decode(feeds)
        for sequence in stems.values():
            sequence.clear()
        # Each job takes its share of the time, since a batch cannot tell them apart.
        ms_per_token = ms_since(began) / sum(job.own_tokens for job in jobs)
        replies = [(ticket, job.reply(job.own_tokens * ms_per_token)) for ticket, job in group]
        self._events += [Finished(*reply) for reply in replies]
        if any(isinstance(reply, Failed) for _, reply in replies):
            self.cache.reset(wipe=True)  # even masked cells pass NaN on
            self._shared_tokens = []

    def _context(self, job: ScoreJob, sequence: KvSequence) -> _Feed:
        sequence.copy_from(self._shared)
        rows = tuple(place for place, row in enumerate(job.rows) if row.start == len(job.stem))
        return _Feed(sequence, job.stem[len(job.shared) :], job, rows)

    def _rows(self, stems: dict[ScoreJob, KvSequence]) -> Iterator[list[_Feed]]:
        """Yield the rows' own tokens, as many rows at a time as the cache has room for."""
        left = deque(
            (job, place, tokens)
            for job in stems
            for place, row in enumerate(job.rows)
            if (tokens := row.tokens[len(job.stem) : -1])
        )
        held = len(self._shared_tokens) + sum(len(job.stem) - len(job.shared) for job in stems)
        while left:
            feeds: list[_Feed] = []
            room = min(GROUP_TOKENS, self.cache.cells - held)
            for sequence in self._free[len(stems) :]:
                if left and (not feeds or len(left[0][2]) <= room):
                    job, place, tokens = left.popleft()
                    sequence.copy_from(stems[job])
                    feeds.append(_Feed(sequence, tokens, job, (place,)))
                    room -= len(tokens)
            yield feeds
            for feed in feeds:
                feed.sequence.clear()

    def _decode(self, feeds: list[_Feed]) -> Iterator[None]:
        """Evaluate the feeds, and yield after each decode."""
        while feeds := [feed for feed in feeds if feed.tokens]:
            batch = self._batch_of(feeds)
            decoded = self.cache.decode([span for _, span in batch])
            for (feed, span), logits in zip(batch, decoded, strict=True):
                feed.tokens = feed.tokens[len(span.tokens) :]
                for row in feed.rows if span.wants_logits else ():
                    assert feed.job
                    first = feed.sequence.length + 1 - span.outputs
                    feed.job.read(row, first, logits.reshape(span.outputs, -1))
            yield

    def _batch_of(self, feeds: list[_Feed]) -> list[tuple[_Feed, Span]]:
        batch = []
        room, output_room = self.cache.batch_size, MOST_OUTPUTS
        for feed in feeds:
            count = min(len(feed.tokens), room)
            if count := count - max(0, feed.outputs(count) - output_room):
                outputs = feed.outputs(count)
                span = Span(feed.sequence, feed.tokens[:count], outputs > 0, outputs=outputs or 1)
                batch.append((feed, span))
                room, output_room = room - count, output_room - outputs
        return batch
