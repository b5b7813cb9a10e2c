"""A race, a sweep or a speed test on its own thread, and what it has found so far."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.base import Bar, Verdict
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.run.events import Preparing
from lvwb_tui.run.job import Job, explained
from lvwb_tui.run.progress_state import preparing_line

Plot = Callable[[int, int], list[str]]
"""Takes a width and a height."""


class Lane(NamedTuple):
    """One model of a race or a sweep, in the order of their ranks."""

    row: int  # its place in the summary's rows
    bar: Bar
    out: bool
    detail: str  # its gap, or why it failed


class Summary(Protocol):
    """The state of a study at one moment, for the command line and the app alike."""

    @property
    def verdict(self) -> Verdict:
        """What it shows so far. Its bars are the models, the best first."""

    @property
    def runs(self) -> Sequence[LoadedRun]:
        """The runs for a report, the best first. Drift and a speed test have none."""

    @property
    def titles(self) -> Sequence[str]: ...

    @property
    def notes(self) -> Sequence[str]: ...

    @property
    def sentence(self) -> str: ...

    @property
    def failures(self) -> Sequence[str]:
        """A line for each model or load that could not run."""

    def rows(self) -> list[list[str]]:
        """Return a row for each model in the order given, or for each load of a speed test."""

    def plots(self) -> dict[str, Plot]: ...

    def against_best(self, row: int) -> tuple[LoadedRun, LoadedRun]:
        """Return the best model and this one, or the runner-up. Raise if there is none."""

    def as_json(self) -> dict[str, object]: ...


def prose(verdict: Verdict) -> str:
    """Join a verdict's first line and its details, for the `sentence` of JSON output."""
    return " ".join((verdict.headline, *verdict.details))


def named(run: LoadedRun, name: str) -> LoadedRun:
    """Give a run the name that its study shows, for a comparison or a report."""
    return dataclasses.replace(run, result=replace(run.result, name=name))


class Study(Job):
    """A job whose thread only replaces or appends to its fields, so any thread may read them."""

    def __init__(self, work: Callable[["Study"], None]) -> None:
        super().__init__()
        self.topic = ""  # the model at work
        self.progress = ""
        self.notices: list[str] = []
        self.summary: Summary | None = None
        self.finished = False
        self.error: LvwbError | None = None
        self._work = work

    @property
    def status(self) -> str:
        return ": ".join(filter(None, (self.topic, self.progress)))

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def preparing(self, activity: str, done: int, total: int) -> None:
        """Show the progress of a download or a load, and stop it if the study is cancelled."""
        self.control.checkpoint()
        self.progress = preparing_line(Preparing(activity, done, total))

    def work(self) -> None:
        try:
            self._work(self)
            self.finished = True
        except Cancelled:
            pass
        except Exception as error:
            self.error = explained(error)
