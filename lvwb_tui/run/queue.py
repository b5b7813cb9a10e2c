"""Runs that take turns, so that one model is in memory at a time."""

import time
from dataclasses import dataclass, field
from typing import Literal, Protocol

from lvwb_tui.engines.registry import Opener, open_model
from lvwb_tui.run.events import Event, RunCancelled, RunFailed, RunFinished
from lvwb_tui.run.plan import Plan
from lvwb_tui.run.progress_state import ProgressState
from lvwb_tui.run.runner import Run

Status = Literal["waiting", "running", "paused", "stopping", "finished", "failed", "stopped"]


class Guest(Protocol):
    """Other work that loads models, such as a race."""

    @property
    def cancelled(self) -> bool: ...

    @property
    def over(self) -> bool:
        """It has no model in memory, and will load none."""

    def start(self) -> None:
        """Does nothing the second time."""

    def cancel(self) -> None: ...

    def wait(self) -> None: ...


@dataclass(eq=False)
class QueuedRun:
    run: Run
    name: str
    progress: ProgressState = field(default_factory=ProgressState)
    began: float | None = None
    ended: float | None = None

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


class RunQueue:
    """For one thread, which must call `poll` to move it along."""

    def __init__(self, opener: Opener = open_model) -> None:
        self.opener = opener
        self.runs: list[QueuedRun] = []
        self._guest: Guest | None = None
        self._before_guest: list[QueuedRun] = []

    @property
    def current(self) -> QueuedRun | None:
        return next((queued for queued in self.runs if not queued.progress.ending), None)

    def add(self, plan: Plan, name: str, resumes: str = "") -> None:
        self.runs.append(QueuedRun(Run(plan, resumes=resumes, opener=self.opener), name))

    def admit(self, guest: Guest) -> None:
        """It follows the runs that are queued now, and later ones follow it."""
        assert not self._guest or self._guest.over
        self._guest, self._before_guest = guest, list(self.runs)

    def poll(self) -> list[tuple[QueuedRun, Event]]:
        news: list[tuple[QueuedRun, Event]] = []
        while not self._guest_has_turn() and (queued := self.current):
            if queued.began is None:
                queued.began = time.monotonic()
                queued.run.start()
            for event in queued.run.drain():
                queued.progress.add(event)
                news.append((queued, event))
            if not queued.progress.ending:
                break
            queued.ended = time.monotonic()
        if self._guest and self._guest_has_turn():
            self._guest.start()
        return news

    def skip(self, queued: QueuedRun) -> None:
        if queued.status == "waiting":
            queued.progress.add(RunCancelled())
        queued.run.cancel()

    def retry(self, queued: QueuedRun) -> None:
        """The same plan takes its unfinished run up again."""
        ending = queued.progress.ending
        resumes = ending.run_id if isinstance(ending, RunFailed | RunCancelled) else ""
        self.runs.remove(queued)
        self.add(queued.run.plan, queued.name, resumes)

    def cancel(self) -> None:
        for queued in self.runs:
            self.skip(queued)

    def close(self) -> None:
        """Returns once no thread is inside llama.cpp, which would crash an exiting process."""
        self.cancel()
        if self._guest:
            self._guest.cancel()
            self._guest.wait()
        for queued in self.runs:
            queued.run.wait()
        self.poll()

    def _guest_has_turn(self) -> bool:
        if not self._guest or self._guest.over:
            return False
        return all(queued.progress.ending for queued in self._before_guest)
