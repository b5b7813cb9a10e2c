"""Tracks which of a task's requests the journal answers, and which the engine must be asked."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Container, Sequence

from msgspec.structs import replace

from lvwb_tui.engines.base import EngineInfo
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Media, Reply, Request, media_of
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import counted
from lvwb_tui.records import Board, ModelRecord, Prediction
from lvwb_tui.run.eta import budget
from lvwb_tui.store.journal import Journal
from lvwb_tui.suites.base import Task, Track, Workload

TAIL = 48  # how many of a track's last tasks are run longest first

Lookup = Callable[[Request], tuple[Reply, bool] | None]
"""Returns a stored reply and whether it came from another run, or None."""


def reply_key(engine_identity: str, request: Request, media_identity: str = "") -> str:
    """Return a request's journal key. Only that of a request with media holds `media_identity`."""
    if media_of(request):
        return fingerprint(engine_identity, request, media_identity, length=32)
    return fingerprint(engine_identity, request, length=32)


def journal_lookup(
    journal: Journal, engine_identity: str, run_id: str, *, reuse: bool, media_identity: str = ""
) -> Lookup:
    sources = journal.sources(run_id)

    def lookup(request: Request) -> tuple[Reply, bool] | None:
        key = reply_key(engine_identity, request, media_identity)
        stored = journal.find(key, sources, reuse=reuse)
        return (stored.reply, stored.run_id != run_id) if stored else None

    return lookup


def runnable_tracks(
    workload: Workload, model: ModelRecord, engine: EngineInfo
) -> tuple[list[Track], dict[str, str]]:
    """Return the best variant of each track that the engine can run, and the N/A reasons."""
    tracks, absent = [], {}
    for track in workload.tracks:
        if not (
            best := next(
                (variant for variant in track.variants() if not engine.why_not(variant.needs)), None
            )
        ):
            absent[track.name] = engine.why_not(track.needs)
            continue
        best, unfit = restrict_to_engines(dataclasses.replace(best, fallbacks=()), [engine])
        absent |= unfit
        if best.tasks:
            tracks.append(best)
    if not tracks:
        reason = next(iter(absent.values())).rstrip(".")
        raise LvwbError(
            f"{model.label} can run none of these tracks: {reason}.",
            "Choose another model, track or adapter.",
        )
    return tracks, {**absent, **workload.absent_tracks, **workload.absent_sets}


def restrict_to_engines(
    track: Track, engines: Sequence[EngineInfo]
) -> tuple[Track, dict[str, str]]:
    """Return the track cut to the tasks that all engines can do, and why each other is N/A.

    Its fallbacks are cut alike, since a race asks each model by its own variant.
    """

    def why_not(task: Task) -> str:
        reasons = (engine.why_not(need) for need in task.needs for engine in engines)
        return next(filter(None, reasons), "")

    def fitted(task: Task) -> Task:
        task = dataclasses.replace(task, needs=task.all_needs())
        return fitted(task.otherwise) if task.otherwise and why_not(task) else task

    variants = [(variant, list(map(fitted, variant.tasks))) for variant in track.variants()]
    unfit = {(task.config, task.id): why for task in variants[0][1] if (why := why_not(task))}
    first, *others = (_without(variant, tasks, unfit) for variant, tasks in variants)
    reasons = {name: reason for (_, name), reason in unfit.items()}
    return dataclasses.replace(first, fallbacks=tuple(others)), reasons


def _without(track: Track, chosen: Sequence[Task], unfit: Container[tuple[str, str]]) -> Track:
    tasks = tuple(task for task in chosen if (task.config, task.id) not in unfit)
    if len(tasks) == len(chosen):
        return dataclasses.replace(track, tasks=tasks)
    board = Board(  # a share of fewer items does not rank with a share of all
        id=fingerprint(track.board.id, sorted(task.content_hash for task in tasks), length=12),
        title=f"{track.board.title} · {len(tasks)} of {counted(len(chosen), track.unit)}",
    )
    return dataclasses.replace(track, tasks=tasks, board=board)


class TaskAttempt:
    """One task, advanced until it is finished or needs the engine."""

    def __init__(self, task: Task, lookup: Lookup) -> None:
        self.task = task
        self.predictions: tuple[Prediction, ...] = ()
        self.missing: dict[int, Request] = {}  # by place in the current round
        self.earlier_requests = 0  # in the rounds before it
        self.media: dict[str, Media] = {}  # of the rounds so far, by hash
        self._lookup = lookup
        self._attempt = task.attempt()
        self._replies: dict[int, Reply] = {}
        first = next(self._attempt)
        self._reused = bool(first)
        self._begin_round(first)
        self._advance()

    def answer(self, place: int, reply: Reply) -> bool:
        """Take one missing reply, and return whether that completed its round."""
        del self.missing[place]
        self._replies[place] = reply
        self._reused = False
        if self.missing:
            return False
        self._advance()
        return True

    def refresh_from_journal(self) -> None:
        if self.missing:
            self._take_stored()
            self._advance()

    def _begin_round(self, requests: Sequence[Request]) -> None:
        self.earlier_requests += len(self._replies)
        self._replies = {}
        self.missing = dict(enumerate(requests))
        self.media |= {one.sha256: one for request in requests for one in media_of(request)}
        self._take_stored()

    def _take_stored(self) -> None:
        for place, request in list(self.missing.items()):
            if stored := self._lookup(request):
                del self.missing[place]
                self._replies[place] = stored[0]
                self._reused &= stored[1]

    def _advance(self) -> None:
        while not self.missing:
            try:
                replies = [self._replies[place] for place in sorted(self._replies)]
                self._begin_round(self._attempt.send(replies))
            except StopIteration as end:
                filled = {"reused": self._reused, "media": tuple(self.media.values())}
                self.predictions = tuple(replace(p, **filled) for p in end.value)
                return


class TrackAttempts:
    def __init__(self, track: Track, lookup: Lookup) -> None:
        self.track = track
        self.attempts = [TaskAttempt(task, lookup) for task in track.tasks]

    def refresh_from_journal(self) -> None:
        """Look up the missing replies again, since an earlier track may have stored them."""
        for attempt in self.attempts:
            attempt.refresh_from_journal()

    def finished(self) -> list[TaskAttempt]:
        return [attempt for attempt in self.attempts if not attempt.missing]

    def waiting(self) -> list[TaskAttempt]:
        """Return the unfinished attempts in the order to run them.

        Questions about the same pictures go together, so that an engine reads those only once.
        """
        groups: dict[object, list[TaskAttempt]] = {}
        for attempt in self._in_order():
            groups.setdefault(tuple(attempt.media) or attempt, []).append(attempt)
        return [attempt for group in groups.values() for attempt in group]

    def _in_order(self) -> list[TaskAttempt]:
        """Order the unfinished attempts, whatever their media.

        Sets are interleaved, so that the running accuracy and the ETA represent the whole track.
        The last few go longest first, so that no long reply is left to run alone.
        """
        if not self.track.interleaved:
            return [attempt for attempt in self.attempts if attempt.missing]
        counts, seen = self.track.counts(), Counter[str]()
        places = {}
        for attempt in self.attempts:
            config = attempt.task.config
            places[attempt] = (seen[config] + 0.5) / counts[config]
            seen[config] += 1
        interleaved = sorted((a for a in self.attempts if a.missing), key=places.__getitem__)
        tail = sorted(interleaved[-TAIL:], key=lambda a: -max(map(budget, a.missing.values())))
        return interleaved[:-TAIL] + tail

    def requests(self) -> list[Request]:
        return [request for attempt in self.attempts for request in attempt.missing.values()]

    def predictions(self) -> list[Prediction]:
        return self.track.settle([p for attempt in self.attempts for p in attempt.predictions])
