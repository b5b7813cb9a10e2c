"""What a plan would do, worked out without loading its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from lvwb_tui.exchange import Decide, Generate, Request
from lvwb_tui.media import not_storing
from lvwb_tui.models.choice import names_a_server
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress, no_progress
from lvwb_tui.records import DataRecord
from lvwb_tui.run.attempts import Lookup, TrackAttempts, journal_lookup
from lvwb_tui.run.eta import MediaWork, estimate_seconds, planned_work
from lvwb_tui.run.events import TrackOutline
from lvwb_tui.run.plans import (
    MODEL_FIELDS,
    anchored,
    check_settings,
    load_workload,
    model_choice,
)
from lvwb_tui.run.resuming import stored_plan
from lvwb_tui.sandbox import stopped_by
from lvwb_tui.store.journal import Journal, RunEntry
from lvwb_tui.suites.base import Track


@dataclass(frozen=True)
class Preview:
    data: DataRecord
    tracks: tuple[TrackOutline, ...]
    not_applicable: Mapping[str, str]
    notices: tuple[str, ...]
    questions: Mapping[str, int]  # by track. A case is one task, but may hold several.
    samples: Mapping[str, str] = field(default_factory=dict)  # a prompt of each track with one
    has_pictures: bool = False


@not_storing()
def preview(plan: Plan, size_bytes: int = 0, progress: Progress = no_progress) -> Preview:
    """Outline a plan's tracks, assuming that the weights have not changed since the last run."""
    check_settings(plan)
    workload = load_workload(plan, progress)

    def stopping() -> bool:
        progress("Testing the code of stored replies", 0, 0)  # it raises to stop
        return False

    with Journal() as journal, stopped_by(stopping):
        earlier = _earlier_runs(journal, anchored(plan))
        last = earlier[0] if earlier else None
        engine = last.engine if last else ""
        reuse = bool(last) and not (plan.fresh or names_a_server(model_choice(plan)))
        media_identity = _media_identity(journal, earlier, plan.image_tokens)
        lookup = journal_lookup(journal, engine, "", reuse=reuse, media_identity=media_identity)
        size_bytes = last.size_bytes if last else size_bytes
        likely = (_likely_attempts(track, lookup, reuse=reuse) for track in workload.tracks)
        tracks = tuple(outline(a, journal, engine, size_bytes, plan.image_tokens) for a in likely)
    absent = {**workload.absent_tracks, **workload.absent_sets}
    questions = {track.name: _count_questions(track) for track in workload.tracks}
    samples = {track.name: sample for track in workload.tracks if (sample := _sample(track))}
    pictures = any("see" in task.needs for track in workload.tracks for task in track.tasks)
    return Preview(workload.data, tracks, absent, workload.notices, questions, samples, pictures)


def _sample(track: Track) -> str:
    """Return the last message of a track's first request, if that is a chat."""
    if track.follows or not track.tasks:
        return ""
    for request in next(track.tasks[0].attempt(), ()):
        if isinstance(request, Decide):
            return request.questions[0].messages[-1].content
        if isinstance(request, Generate) and request.messages:
            return request.messages[-1].content
    return ""


def _count_questions(track: Track) -> int:
    if track.needs != "decide":
        return len(track.tasks)
    rounds = (next(task.attempt(), ()) for task in track.tasks)

    def asked(requests: Sequence[Request]) -> int:
        decided = {q.id for r in requests if isinstance(r, Decide) for q in r.questions}
        return len(decided) or len(requests) or 1  # a box is written, with a request for each

    return sum(map(asked, rounds))


def outline(
    attempts: TrackAttempts, journal: Journal, engine: str, size_bytes: int, image_tokens: int
) -> TrackOutline:
    track = attempts.track
    requests = [] if track.follows else attempts.requests()
    media_work = sum(map(MediaWork().add, requests))
    estimate = estimate_seconds(
        journal,
        track.name,
        sum(map(planned_work, requests)) + media_work,
        engine=engine,
        size_bytes=size_bytes,
        image_tokens=image_tokens if media_work else None,
    )
    return TrackOutline(
        track.name,
        track.unit,
        track.counts(),
        len(attempts.finished()),
        estimate,
        track.running_metric,
        track.provisional,
    )


def _likely_attempts(track: Track, lookup: Lookup, *, reuse: bool) -> TrackAttempts:
    """Return the attempts of the first variant with stored replies, or else the usual one."""
    usual = TrackAttempts(track, lookup)
    others = (TrackAttempts(variant, lookup) for variant in track.fallbacks if reuse)
    return next((variant for variant in chain([usual], others) if variant.finished()), usual)


def _media_identity(journal: Journal, earlier: Sequence[RunEntry], image_tokens: int) -> str:
    alike = (run for run in earlier if stored_plan(run).image_tokens == image_tokens)
    return next((found for run in alike for found in journal.media_identities(run.id).values()), "")


def _earlier_runs(journal: Journal, plan: Plan) -> list[RunEntry]:
    """Return the runs that opened the same model in the same way, newest first."""

    def engine_choices(plan: Plan) -> list[object]:
        model = [getattr(plan, field) for field in MODEL_FIELDS]
        return [*model, plan.cpu, plan.parallel == 1, plan.chat_template, plan.thinking_markers]

    wanted = engine_choices(plan)
    return [run for run in journal.runs() if engine_choices(stored_plan(run)) == wanted]
