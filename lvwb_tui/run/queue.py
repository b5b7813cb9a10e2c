"""Lets jobs take turns, so that one model is in memory at a time."""

import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.run.events import Event, Noticed, RunCancelled, RunFailed, RunFinished, RunStarted
from lvwb_tui.run.job import Job
from lvwb_tui.run.model_slot import Opener, open_model
from lvwb_tui.run.plans import anchored, check_plan
from lvwb_tui.run.progress_state import ProgressState
from lvwb_tui.run.runner import Run
from lvwb_tui.store.queue_files import QueueFiles, remove_queue_file

Status = Literal["waiting", "running", "paused", "stopping", "finished", "failed", "stopped"]


@dataclass(eq=False)
class QueuedRun:
    run: Run
    name: str
    path: Path | None = None  # of its queue file, while the next start should offer it
    progress: ProgressState = field(default_factory=ProgressState)
    began: float | None = None
    ended: float | None = None
    rival: Plan | None = None  # of the run that it was added to be compared with

    @property
    def status(self) -> Status:
        match self.progress.ending:
            case RunFinished():
                return "finished"
            case RunFailed():
                return "failed"
            case RunCancelled():
                return "stopped"
        if self.began is None:
            return "waiting"
        return "stopping" if self.run.cancelled else "paused" if self.run.paused else "running"

    @property
    def seconds(self) -> float:
        return 0 if self.began is None else (self.ended or time.monotonic()) - self.began

    def advance(self) -> list[Event]:
        """Start the run if it is waiting, and take in its new events."""
        if self.progress.ending:
            return []
        if self.began is None:
            self.began = time.monotonic()
            self.run.start()
        events = self.run.drain()
        for event in events:
            self.progress.add(event)
        if self.progress.ending:
            self.ended = time.monotonic()
        return events


class RunQueue:
    """Runs and other jobs in turn. It is for one thread, which calls `poll` to move it along.

    A run has a queue file until it ends or the user stops it.
    """

    def __init__(self, opener: Opener = open_model) -> None:
        self.opener = opener
        self.runs: list[QueuedRun] = []
        self.files = QueueFiles()
        self._turns: deque[QueuedRun | Job] = deque()
        self._quitting = False

    @property
    def current(self) -> QueuedRun | None:
        return next((queued for queued in self.runs if not queued.progress.ending), None)

    def add(self, plan: Plan, name: str, resumes: str = "", path: Path | None = None) -> QueuedRun:
        """Queue a run. `path` is its queue file, if it was taken over with one."""
        queued = QueuedRun(Run(plan, resumes=resumes, opener=self.opener), name, path)
        self.runs.append(queued)
        self._turns.append(queued)
        if not path:
            self._save(queued, self.files.new_path(), resumes)
        return queued

    def admit(self, job: Job) -> None:
        """Queue other work that loads models, such as a race."""
        self._turns.append(job)

    def poll(self) -> list[tuple[QueuedRun, Event]]:
        """Start the job whose turn it is, and return the runs' new events."""
        news: list[tuple[QueuedRun, Event]] = []
        while self._turns:
            turn = self._turns[0]
            if isinstance(turn, QueuedRun):
                for event in turn.advance():
                    self._update_file(turn, event)
                    news.append((turn, event))
                if not turn.progress.ending:
                    break
            elif not turn.over:
                turn.start()
                break
            self._turns.popleft()
        return news

    def skip(self, queued: QueuedRun) -> None:
        if queued.status == "waiting":
            queued.progress.add(RunCancelled())
        queued.run.cancel()
        if not self._quitting:
            self._remove_file(queued)

    def retry(self, queued: QueuedRun) -> None:
        """Queue the same plan again, to take up its unfinished run."""
        ending = queued.progress.ending
        resumes = ending.run_id if isinstance(ending, RunFailed | RunCancelled) else ""
        self.runs.remove(queued)
        self.add(queued.run.plan, queued.name, resumes).rival = queued.rival

    def cancel(self) -> None:
        for turn in self._turns:
            if isinstance(turn, QueuedRun):
                self.skip(turn)
            else:
                turn.cancel()

    def quit(self) -> None:
        """Stop every job, and keep the runs' files for the next start."""
        self._quitting = True
        self.cancel()

    def close(self) -> None:
        """Return once no thread is inside llama.cpp, which would crash an exiting process."""
        self.quit()
        for turn in self._turns:
            (turn.run if isinstance(turn, QueuedRun) else turn).wait()
        self.poll()
        self.files.close()

    def _update_file(self, queued: QueuedRun, event: Event) -> None:
        if isinstance(event, RunStarted) and queued.path:
            self._save(queued, queued.path, event.run_id)
        elif isinstance(event, RunFinished) or (
            isinstance(event, RunFailed) and not self._quitting
        ):
            self._remove_file(queued)

    def _save(self, queued: QueuedRun, path: Path, run_id: str) -> None:
        plan = queued.run.plan
        try:
            check_plan(plan)  # a refused plan may hold a password, which must not be stored
        except LvwbError:
            return  # the run itself reports it
        try:
            self.files.save(path, queued.name, anchored(plan), run_id)
            queued.path = path
        except LvwbError as error:
            queued.progress.add(Noticed(f"This run may be lost if you quit. {error.cause}"))

    def _remove_file(self, queued: QueuedRun) -> None:
        path, queued.path = queued.path, None
        try:
            if path:
                remove_queue_file(path)
        except LvwbError as error:
            queued.progress.add(Noticed(f"The next start may offer this run again. {error.cause}"))
