"""One run from plan to saved result, on the calling thread."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lvwb_tui import paths
from lvwb_tui.engines.base import Engine
from lvwb_tui.engines.registry import Opener
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.files import check_writable
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import counted
from lvwb_tui.records import FORMAT_VERSION, ModelRecord, Result, TrackResult
from lvwb_tui.run.attempts import TrackAttempts, journal_lookup, runnable_tracks
from lvwb_tui.run.control import Control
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
from lvwb_tui.run.machine import MemoryWatch, describe_machine
from lvwb_tui.run.plan import Plan, anchored, check_plan, mode, selection
from lvwb_tui.run.preview import outline
from lvwb_tui.run.track_runner import RunContext, TrackRunner
from lvwb_tui.store.journal import Journal, RunEntry
from lvwb_tui.store.results import save_run
from lvwb_tui.suites.base import Track, Workload
from lvwb_tui.suites.registry import find_suite


class Worker:
    def __init__(
        self,
        plan: Plan,
        control: Control,
        emit: Callable[[Event], None],
        opener: Opener,
        resumes: str,
    ) -> None:
        self._plan = plan
        self._control = control
        self._emit = emit
        self._opener = opener
        self._resumes = resumes
        self._memory = MemoryWatch()
        self._folder = Path(plan.out).expanduser() if plan.out else paths.results_folder()
        self._load_seconds = 0.0
        self.run_id = ""

    def work(self) -> Ending:
        try:
            return self._prepare_and_run()
        except Cancelled:
            return RunCancelled(self.run_id or self._resumes)
        except LvwbError as error:
            return RunFailed(error, self.run_id)

    def _prepare_and_run(self) -> RunFinished:
        check_plan(self._plan)
        check_writable("results", self._folder)
        with Journal() as journal:
            self._progress("Reading the data", 0, 0)
            workload = find_suite(self._plan.suite).load(selection(self._plan), self._progress)
            for notice in workload.notices:
                self._emit(Noticed(notice))
            began = time.perf_counter()
            model, engine = self._opener(self._plan, self._progress, self._log)
            self._load_seconds = time.perf_counter() - began
            self._control.watch(engine)
            try:
                return self._run(journal, workload, model, engine)
            finally:
                self._control.watch(None)
                engine.close()

    def _run(
        self, journal: Journal, workload: Workload, model: ModelRecord, engine: Engine
    ) -> RunFinished:
        tracks, absent = runnable_tracks(workload, model, engine.info)
        entry = self._begin(journal, workload, tracks, model, engine)
        reuse = engine.info.known_weights and not self._plan.fresh
        lookup = journal_lookup(journal, entry.engine, entry.id, reuse=reuse)
        attempts = [TrackAttempts(track, lookup) for track in tracks]
        warnings = engine.check([request for track in attempts for request in track.requests()])
        self.run_id = entry.id
        outlines = tuple(outline(a, journal, entry.engine, model.size_bytes) for a in attempts)
        self._emit(RunStarted(entry.id, model.label, workload.data, outlines, absent))
        for warning in warnings:
            self._emit(Noticed(warning))
        bench = RunContext(
            run_id=entry.id,
            engine=engine,
            journal=journal,
            control=self._control,
            emit=self._emit,
            memory=self._memory,
            in_flight=2 * self._plan.parallel,
            done=sum(track.stored for track in outlines),
        )
        scores = {a.track.name: _run_track(a, bench) for a in attempts}
        predictions = [prediction for track in attempts for prediction in track.predictions()]
        result = replace(
            self._result(entry, workload, model, engine, scores),
            not_applicable=absent,
            warnings=(*warnings, *engine.remarks()),
            findings=tuple(s for t in tracks if t.conclude for s in t.conclude(predictions)),
        )
        path = save_run(result, predictions, self._folder)
        if bench.worth_retrying:
            failed = counted(bench.worth_retrying, "request")
            self._emit(Noticed(f"{failed} failed. `lvwb resume {entry.id}` asks again."))
        else:
            journal.end(entry.id, "finished")
        return RunFinished(result, path)

    def _begin(
        self,
        journal: Journal,
        workload: Workload,
        tracks: Sequence[Track],
        model: ModelRecord,
        engine: Engine,
    ) -> RunEntry:
        plan = self._plan
        boards = [track.board.id for track in tracks]
        labels = [plan.profile, plan.adapter, plan.name, mode(plan), plan.fresh]
        stored = replace(anchored(plan), data=workload.pinned_data)
        entry = journal.begin(
            identity=fingerprint(engine.info.identity, boards, labels),
            engine=engine.info.identity,
            plan=msgspec.json.encode(stored).decode(),
            label=model.label,
            size_bytes=model.size_bytes,
            tasks=sum(len(track.tasks) for track in tracks),
            prefer=self._resumes,
        )
        if self._resumes and entry.id != self._resumes:
            journal.end(self._resumes, "abandoned")
            self._emit(
                Noticed(
                    f"The weights, the engine or the data have changed since run {self._resumes} "
                    "began, so this is a new run."
                )
            )
        elif entry.done:
            self._emit(Noticed(f"Resuming run {entry.id} at {entry.done} of {entry.tasks}."))
        return entry

    def _result(
        self,
        entry: RunEntry,
        workload: Workload,
        model: ModelRecord,
        engine: Engine,
        scores: dict[str, TrackResult],
    ) -> Result:
        plan = self._plan
        device = {"device": "cpu"} if plan.cpu and engine.info.known_weights else {}
        return Result(
            bench=workload.bench,
            bench_version=workload.bench_version,
            created=entry.created,
            model=model,
            mode=mode(plan),
            profile=plan.profile,
            seed=plan.seed,
            tracks=scores,
            system=describe_machine() | {"engine": engine.info.build} | device,
            notes=plan.notes,
            format_version=FORMAT_VERSION if any(t.score_title for t in scores.values()) else 1,
            run_id=entry.id,
            name=plan.name,
            suite=plan.suite,
            data=workload.data,
            settings={**workload.settings, "parallel": plan.parallel, **engine.settings()},
            peak_memory_bytes=max(self._memory.sample(), entry.peak_memory),
            load_seconds=round(self._load_seconds, 1),
        )

    def _progress(self, activity: str, done: int, total: int) -> None:
        self._control.checkpoint()
        self._emit(Preparing(activity, done, total))

    def _log(self, line: str) -> None:
        self._emit(EngineLogged(line))


def _run_track(attempts: TrackAttempts, bench: RunContext) -> TrackResult:
    stored = len(attempts.finished())
    attempts.look_again()
    bench.done += len(attempts.finished()) - stored
    return replace(TrackRunner(attempts, bench).run(), board=attempts.track.board)
