"""Keeps the engine busy with a run's tracks, and journals each reply as it arrives."""

import copy
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from lvwb_scorer.statistics import median_latency, round_half_away
from lvwb_tui.engines.base import Engine, EngineInfo, Finished, Streamed
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import (
    Failed,
    Generated,
    Reply,
    Request,
    ScoreText,
    ScoreTokens,
    media_of,
    needed_for,
)
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import USUAL_PARALLEL, Plan
from lvwb_tui.records import Figure, ModelRecord, Prediction, TrackResult
from lvwb_tui.run.attempts import Lookup, TaskAttempt, TrackAttempts, journal_lookup, reply_key
from lvwb_tui.run.basis import basis_of
from lvwb_tui.run.continuing import Continuation
from lvwb_tui.run.eta import Eta, MediaWork, planned_work
from lvwb_tui.run.events import (
    Event,
    ItemFinished,
    Noticed,
    Paced,
    ReplyGrew,
    TrackFinished,
    TrackStarted,
)
from lvwb_tui.run.job import Control
from lvwb_tui.run.machine import MemoryWatch
from lvwb_tui.run.recheck import Recheck
from lvwb_tui.store.journal import Journal, RunEntry, Spent, new_entry
from lvwb_tui.suites.base import Track

REPORT_SECONDS = 0.25
SCORING_IN_FLIGHT = 48


class RunContext:
    """Begins a run in the journal, or continues the waiting one that has the same `identity`.

    `load` gives the engine, and is called only to ask a server for stored replies again.
    `resumes` is a locked run that must be continued, and `same_weights` the user's word that its
    server has not changed.
    """

    def __init__(
        self,
        journal: Journal,
        control: Control,
        emit: Callable[[Event], None],
        *,
        plan: Plan,
        model: ModelRecord,
        engine: EngineInfo,
        identity: str,
        tracks: Sequence[Track],
        load: Callable[[], Engine],
        settings: Mapping[str, Figure] | None = None,
        resumes: RunEntry | None = None,
        same_weights: bool = False,
        state: str = "unfinished",
        later_tasks: int = 0,  # of a second stage
    ) -> None:
        self.journal, self.control, self.emit = journal, control, emit
        if any(track.has_media() for track in tracks):
            identity += fingerprint(engine.media_identity)
        new = new_entry(
            identity=identity,
            engine=engine.identity,
            plan=plan,
            label=model.label,
            size_bytes=model.size_bytes,
            tasks=sum(len(track.tasks) for track in tracks) + later_tasks,
            state=state,
        )
        continuation = Continuation(
            journal=journal,
            new=new,
            plan=plan,
            basis=basis_of(model, engine, tracks, settings or {}),
            engine=engine,
            tracks=tracks,
            recheck=Recheck(load, control, emit),
            notice=lambda text: emit(Noticed(text)),
        )
        self.entry, self.basis = (
            continuation.resume(resumes, vouched=same_weights) if resumes else continuation.begin()
        )
        self.run_id, self.tracks = self.entry.id, tracks
        self.memory = MemoryWatch()
        # Requests handed to the engine at once.
        self.in_flight = 2 * (plan.parallel or engine.parallel or USUAL_PARALLEL)
        self.done = 0  # tasks, over all tracks
        self.worth_retrying = 0  # requests that failed for a reason that may pass
        self.lookup = self._lookup_for(engine, fresh=plan.fresh)

    def for_engine(
        self, engine: EngineInfo, emit: Callable[[Event], None], *, fresh: bool
    ) -> "RunContext":
        """Return a context that journals a second model's replies under the same run."""
        other = copy.copy(self)
        other.emit, other.lookup = emit, self._lookup_for(engine, fresh=fresh)
        other.in_flight = max(self.in_flight, 2 * engine.parallel)
        return other

    def _lookup_for(self, engine: EngineInfo, *, fresh: bool) -> Lookup:
        reuse, media = engine.known_weights and not fresh, engine.media_identity
        return journal_lookup(
            self.journal, engine.identity, self.run_id, reuse=reuse, media_identity=media
        )

    def attempts(self, track: Track) -> TrackAttempts:
        """Start a track's attempts, and answer them from the journal as far as it can."""
        return TrackAttempts(track, self.lookup)


@dataclass(frozen=True)
class _Asked:
    attempt: TaskAttempt
    place: int
    request: Request
    next_turn: bool  # of a later round, which an estimate cannot see in advance


class TrackRunner:
    def __init__(self, attempts: TrackAttempts, context: RunContext, engine: Engine) -> None:
        self._attempts = attempts
        self._name = attempts.track.name
        self._context, self._engine = context, engine
        self._eta = Eta(attempts.requests())
        self._media_work = MediaWork()
        self._queue = deque(_in_turns(attempts.waiting()))
        self._asked: dict[int, _Asked] = {}
        self._tickets = itertools.count()
        self._unrecorded_seconds = 0.0
        self._reported_at = 0.0
        self._has_rounds = False
        self._tasks = len(attempts.attempts) - len(attempts.finished())  # to do
        self._ended = 0

    def finish(self, predictions: Sequence[Prediction]) -> TrackResult:
        """Score the track by its final predictions, and announce that."""
        scores = self._scores(predictions)
        settled = tuple(predictions) if self._attempts.track.provisional else ()
        self._context.emit(TrackFinished(self._name, scores, settled))
        return replace(scores, board=self._attempts.track.board)

    def ask(self) -> None:
        """Finish every attempt."""
        self._context.emit(TrackStarted(self._name))
        for attempt in self._attempts.finished():
            self._announce(attempt)
        while self._queue or self._asked:
            self._context.control.checkpoint()
            self._step()

    def _step(self) -> None:
        began = time.perf_counter()
        while self._queue and self._has_room(self._queue[0].request):
            # Tasks may share a later round's request, which is then asked only once.
            asked = self._queue[0]
            later = asked.attempt.earlier_requests > 0
            if later and any(asked.request == other.request for other in self._asked.values()):
                break
            self._queue.popleft()
            if later and (stored := self._context.lookup(asked.request)):
                self._answer(asked, stored[0])
                continue
            needs = needed_for(media_of(asked.request))  # a later round may bring the first media
            if reason := next(filter(None, map(self._engine.info.why_not, needs)), ""):
                self._answer(asked, Failed(f"The model was not asked: {reason.rstrip('.')}."))
                continue
            ticket = next(self._tickets)
            self._asked[ticket] = asked
            self._engine.submit(ticket, asked.request)
        updates = self._engine.step() if self._asked else []
        now = time.perf_counter()
        self._eta.seconds += now - began
        self._unrecorded_seconds += now - began
        for update in updates:
            if isinstance(update, Streamed):
                self._streamed(update)
            else:
                self._finished(update)
        if now - self._reported_at >= REPORT_SECONDS:
            self._reported_at = now
            self._context.memory.sample()
            eta = self._eta
            speed, left = eta.tokens_per_second(), self._seconds_left()
            self._context.emit(Paced(self._name, speed, left, eta.seconds, eta.tokens))

    def _has_room(self, request: Request) -> bool:
        """Keep scoring and writing apart, since an engine needs another context for each."""
        scoring, first = _is_scoring(request), next(iter(self._asked.values()), None)
        if first and _is_scoring(first.request) != scoring:
            return False
        return len(self._asked) < (SCORING_IN_FLIGHT if scoring else self._context.in_flight)

    def _seconds_left(self) -> float | None:
        """Estimate the time left: by requests, or by whole tasks if those take several rounds."""
        if not self._has_rounds:
            return self._eta.seconds_left()
        left = self._tasks - self._ended
        return self._eta.seconds * left / self._ended if self._ended else None

    def _streamed(self, update: Streamed) -> None:
        asked = self._asked[update.ticket]
        self._eta.grew(update.ticket, asked.request, update.output_tokens)
        task, number = asked.attempt.task, asked.attempt.earlier_requests + asked.place
        self._context.emit(
            ReplyGrew(self._name, task.config, task.id, update.text, update.thinking, number)
        )

    def _finished(self, update: Finished) -> None:
        context, asked, reply = self._context, self._asked.pop(update.ticket), update.reply
        tokens = reply.output_tokens if isinstance(reply, Generated) else 0
        self._eta.finished(update.ticket, asked.request, tokens)
        if isinstance(reply, Failed):
            context.worth_retrying += reply.transient
        elif self._attempts.track.journalled:
            info, media_work = self._engine.info, self._media_work.add(asked.request)
            key = reply_key(info.identity, asked.request, info.media_identity)
            work = 0 if asked.next_turn else planned_work(asked.request) + media_work
            if media_work:
                context.journal.note_media(context.run_id, self._name, info.media_identity)
            spent = Spent(self._unrecorded_seconds, tokens, work)
            context.journal.record(context.run_id, self._name, [(key, reply)], spent)
            self._unrecorded_seconds = 0.0
        self._answer(asked, reply)

    def _answer(self, asked: _Asked, reply: Reply) -> None:
        context = self._context
        if not asked.attempt.answer(asked.place, reply):
            return
        if next_round := _asks(asked.attempt, next_turn=True):
            self._has_rounds = True
            self._queue.extendleft(reversed(next_round))
            for ask in next_round:
                self._eta.expect(ask.request)
        else:
            self._ended += 1
            context.done += not asked.attempt.predictions[0].error
            context.journal.note_progress(context.run_id, context.done, context.memory.sample())
            self._announce(asked.attempt)

    def _announce(self, attempt: TaskAttempt) -> None:
        task = attempt.task
        self._context.emit(ItemFinished(self._name, task.config, task.id, attempt.predictions))

    def _scores(self, predictions: Sequence[Prediction]) -> TrackResult:
        """Score the track. Speed comes only from the time and the replies of this run."""
        if all(prediction.error for prediction in predictions):
            raise LvwbError(
                f"Every {self._attempts.track.unit} of {self._name} failed: {predictions[0].error}",
                "Nothing was saved. Choose another model, or run without this track.",
            )
        scores = summarised(self._attempts.track, predictions)
        spent = self._context.journal.spent(self._context.run_id, self._name)
        firsts = [attempt.predictions[0] for attempt in self._attempts.attempts]
        latencies = [first.ms for first in firsts if not (first.reused or first.error)]
        if not (latencies and spent.seconds):
            return scores
        generated = scores.mean_output_tokens is not None
        return replace(
            scores,
            p50_ms=round_half_away(median_latency(latencies), 1),
            wall_seconds=round_half_away(spent.seconds, 1),
            tokens_per_second=round_half_away(spent.tokens / spent.seconds, 1)
            if generated
            else None,
        )


def summarised(track: Track, predictions: Sequence[Prediction]) -> TrackResult:
    """Return the suite's scores, with the counts that the runner keeps for every suite."""
    return replace(
        track.summarise(predictions),
        reused=sum(prediction.reused for prediction in predictions),
        with_media=sum(bool(prediction.media) for prediction in predictions),
    )


def _in_turns(attempts: Sequence[TaskAttempt]) -> Iterator[_Asked]:
    """Yield each stretch of tasks with its scoring first, so that a task ends with its reply."""
    for start in range(0, len(attempts), SCORING_IN_FLIGHT):
        stretch = attempts[start : start + SCORING_IN_FLIGHT]
        asks = [ask for attempt in stretch for ask in _asks(attempt)]
        yield from sorted(asks, key=lambda ask: not _is_scoring(ask.request))


def _is_scoring(request: Request) -> bool:
    return isinstance(request, ScoreText | ScoreTokens)


def _asks(attempt: TaskAttempt, *, next_turn: bool = False) -> list[_Asked]:
    return [_Asked(attempt, *missing, next_turn) for missing in attempt.missing.items()]
