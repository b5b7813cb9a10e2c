"""Takes one plan to a saved result, and streams its events."""

import queue
import time
import traceback
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from lvwb_tui.engines.base import Engine
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.files import check_writable
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import counted
from lvwb_tui.plan import USUAL_PARALLEL, Plan, results_folder
from lvwb_tui.records import Figure, ModelRecord, Result, TrackResult
from lvwb_tui.run.attempts import TrackAttempts, runnable_tracks
from lvwb_tui.run.events import (
    Ending,
    EngineLogged,
    Event,
    Noticed,
    Preparing,
    RunCancelled,
    RunFailed,
    RunFinished,
    RunStarted,
)
from lvwb_tui.run.job import Control, Job, explained
from lvwb_tui.run.judging import Judge
from lvwb_tui.run.machine import describe_machine
from lvwb_tui.run.model_slot import ModelSlot, Opener, open_model
from lvwb_tui.run.plans import anchored, check_plan, load_workload, mode
from lvwb_tui.run.preview import outline
from lvwb_tui.run.resuming import lock_unfinished
from lvwb_tui.run.speed.cases import with_speed
from lvwb_tui.run.track_runner import RunContext, TrackRunner
from lvwb_tui.store.journal import Journal, RunEntry
from lvwb_tui.store.results import save_run
from lvwb_tui.suites.base import Track, Workload

_VOUCHED = (
    "The run was resumed with --same-weights. lvwb could not confirm that one model gave all of "
    "its replies."
)


class Run(Job):
    """Iterate it to do the work. The last event is `RunFinished`, `RunFailed` or `RunCancelled`.

    Ignore kinds of event that you do not know: later releases may add some.
    """

    def __init__(
        self,
        plan: Plan,
        *,
        resumes: str = "",
        same_weights: bool = False,
        opener: Opener = open_model,
    ) -> None:
        super().__init__()
        self.plan = plan
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._runner = Runner(plan, self.control, self._events.put, opener, resumes, same_weights)
        self._ended = False

    def __iter__(self) -> Iterator[Event]:
        """Yield the events. Leaving the loop early cancels the run."""
        self.start()
        try:
            while not self._ended:
                yield from self.drain(wait=0.2)  # a wait without end would block Ctrl-C on Windows
        finally:
            self.cancel()
            self.wait()

    def drain(self, wait: float = 0) -> list[Event]:
        """Return the events so far, waiting up to `wait` seconds for the first."""
        events: list[Event] = []
        try:
            while True:
                events.append(self._events.get(timeout=0 if events else wait))
        except queue.Empty:
            self._ended |= any(isinstance(event, Ending) for event in events)
            return events

    def work(self) -> None:
        self._events.put(self._runner.run())


class Runner:
    """Does one run on the calling thread, for `Run`, a sweep or a Ray worker."""

    def __init__(
        self,
        plan: Plan,
        control: Control,
        emit: Callable[[Event], None],
        opener: Opener,
        resumes: str = "",
        same_weights: bool = False,
    ) -> None:
        self._plan, self._control, self._emit = plan, control, emit
        self._slot = ModelSlot(opener, control, self._progress, self._log)
        self._opener = opener
        self._resumes, self._same_weights = resumes, same_weights
        self._opener = opener
        self._judge: Judge | None = None
        self._resumed: RunEntry | None = None
        self._load_seconds = 0.0
        self._run_id = ""  # set once there is something to resume

    def run(self) -> Ending:
        try:
            return self._prepare_and_run()
        except Cancelled:
            return RunCancelled(self._run_id)
        except LvwbError as error:
            return RunFailed(error, self._run_id)
        except Exception as bug:
            for line in traceback.format_exc().splitlines():
                self._log(line)
            return RunFailed(explained(bug), self._run_id, is_bug=True)

    def _prepare_and_run(self) -> RunFinished:
        check_plan(self._plan)
        check_writable("results", results_folder(self._plan))
        with Journal() as journal, self._slot:
            if self._resumes:  # before the slow work, in which another process could take it
                self._resumed = lock_unfinished(journal, self._resumes)
                self._run_id = self._resumes
            workload = load_workload(self._plan, self._progress)
            for notice in workload.notices:
                self._emit(Noticed(notice))
            if any(track.is_judged() for track in workload.tracks):
                self._judge = Judge(
                    self._plan, self._opener, self._control, self._progress, self._log
                )
            self._slot.prepare_for(workload)
            began = time.perf_counter()
            model, engine = self._slot.open(self._plan)
            self._load_seconds = time.perf_counter() - began
            return self._run(journal, workload, model, engine)

    def _run(
        self, journal: Journal, workload: Workload, model: ModelRecord, engine: Engine
    ) -> RunFinished:
        tracks, absent = runnable_tracks(workload, model, engine.info)
        if self._judge:
            tracks = list(map(self._judge.on_board, tracks))
        context = self._begin(journal, workload, tracks, model, engine)
        entry, attempts = context.entry, list(map(context.attempts, tracks))
        warnings = engine.check([request for track in attempts for request in track.requests()])
        self._run_id = entry.id
        outlines = tuple(
            outline(a, journal, entry.engine, model.size_bytes, self._plan.image_tokens)
            for a in attempts
        )
        self._emit(RunStarted(entry.id, model.label, workload.data, outlines, absent))
        for warning in warnings:
            self._emit(Noticed(warning))
        context.done = sum(track.stored for track in outlines)
        scores, marks, waiting = {}, {}, {}
        for one in attempts:
            name, runner = one.track.name, _asked(one, context, engine)
            marks[name] = one.predictions()
            if one.track.is_judged():
                waiting[name] = runner
            else:
                scores[name] = runner.finish(marks[name])
        settings, warnings, judge = engine.settings(), [*warnings, *engine.remarks()], None
        if self._judge and waiting:
            self._slot.close()
            judge, marks = self._judge.run(context, marks)
            warnings += self._judge.warnings
            scores |= {name: runner.finish(marks[name]) for name, runner in waiting.items()}
        scores = {name: scores[name] for name in marks}
        predictions = [prediction for track in marks.values() for prediction in track]
        device = {"device": "cpu"} if self._plan.cpu and engine.info.known_weights else {}
        result = replace(
            new_result(self._plan, workload, model, scores, entry.created, settings),
            judge=judge,
            system=describe_machine() | {"engine": engine.info.build} | device,
            run_id=entry.id,
            not_applicable=absent,
            peak_memory_bytes=max(context.memory.sample(), entry.peak_memory),
            load_seconds=round(self._load_seconds, 1),
            warnings=(*warnings, *([_VOUCHED] if context.basis.vouched else [])),
            findings=tuple(s for t in tracks if t.conclude for s in t.conclude(predictions)),
        )
        if cases := workload.speed_cases:
            self._slot.close()
            result = with_speed(result, cases, self._plan, self._opener, self._control, self._emit)
        path = save_run(result, predictions, results_folder(self._plan))
        if context.worth_retrying:
            failed = counted(context.worth_retrying, "request")
            self._emit(Noticed(f"{failed} failed. `lvwb resume {entry.id}` asks again."))
        else:
            journal.end(entry.id, "finished")
        unable = tuple(track.name for track in workload.tracks if track.name not in scores)
        return RunFinished(result, path, unable, tuple(workload.absent_tracks))

    def _begin(
        self,
        journal: Journal,
        workload: Workload,
        tracks: Sequence[Track],
        model: ModelRecord,
        engine: Engine,
    ) -> RunContext:
        plan = self._plan
        boards = [track.board.id for track in tracks]
        labels = [plan.profile, plan.adapter, plan.name, mode(plan), plan.fresh]
        return RunContext(
            journal,
            self._control,
            self._emit,
            plan=replace(anchored(plan), data=workload.pinned_data),
            model=model,
            engine=engine.info,
            identity=fingerprint(engine.info.identity, boards, labels),
            tracks=tracks,
            load=lambda: engine,
            settings={**workload.settings, "mode": mode(plan)},
            resumes=self._resumed,
            same_weights=self._same_weights,
            later_tasks=self._judge.count_tasks(tracks) if self._judge else 0,
        )

    def _progress(self, activity: str, done: int, total: int) -> None:
        self._control.checkpoint()
        self._emit(Preparing(activity, done, total))

    def _log(self, line: str) -> None:
        self._emit(EngineLogged(line))


def new_result(
    plan: Plan,
    workload: Workload,
    model: ModelRecord,
    tracks: dict[str, TrackResult],
    created: str,
    engine_settings: dict[str, Figure],
) -> Result:
    """Build the part of a result that the plan, the data and the scores decide."""
    return Result(
        bench=workload.bench,
        bench_version=workload.bench_version,
        created=created,
        model=model,
        mode=mode(plan),
        profile=plan.profile,
        seed=plan.seed,
        tracks=tracks,
        notes=plan.notes,
        format_version=max(track.oldest_format for track in tracks.values()),
        name=plan.name,
        suite=plan.suite,
        data=workload.data,
        settings={
            **workload.settings,
            "parallel": plan.parallel or USUAL_PARALLEL,
            **engine_settings,
        },
    )


def _asked(attempts: TrackAttempts, context: RunContext, engine: Engine) -> TrackRunner:
    stored = len(attempts.finished())
    attempts.refresh_from_journal()
    context.done += len(attempts.finished()) - stored
    runner = TrackRunner(attempts, context, engine)
    runner.ask()
    return runner
