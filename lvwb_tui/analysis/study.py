"""A race, a sweep or a speed test on its own thread, and what it has found so far."""

import threading
import traceback
from collections.abc import Callable, Sequence
from typing import Protocol

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.run.control import Control

Plot = Callable[[int, int], list[str]]
"""Takes a width and a height."""


class Summary(Protocol):
    """The state of a study at one moment, for the command line and the app alike."""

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
        """One for each model in the order given, or for each load of a speed test."""

    def plots(self) -> dict[str, Plot]: ...

    def against_best(self, row: int) -> tuple[LoadedRun, LoadedRun]:
        """The best model and this one, or the runner-up. Raises `LvwbError` if there is none."""

    def as_json(self) -> dict[str, object]: ...


class Study:
    """Its thread only replaces or appends to the public fields, so any thread may read them."""

    def __init__(self, work: Callable[["Study"], None]) -> None:
        self.control = Control()
        self.topic = ""  # the model at work
        self.progress = ""
        self.notices: list[str] = []
        self.summary: Summary | None = None
        self.finished = False
        self.error: LvwbError | None = None
        self._work = work
        self._thread = threading.Thread(target=self._guarded, name="lvwb-study", daemon=True)

    @property
    def started(self) -> bool:
        return self._thread.ident is not None

    @property
    def cancelled(self) -> bool:
        return self.control.cancelled

    @property
    def over(self) -> bool:
        return not self._thread.is_alive() if self.started else self.cancelled

    @property
    def status(self) -> str:
        return ": ".join(filter(None, (self.topic, self.progress)))

    def start(self) -> None:
        if not (self.started or self.cancelled):
            self._thread.start()

    def cancel(self) -> None:
        self.control.cancel()

    def wait(self, seconds: float | None = None) -> None:
        if self.started:
            self._thread.join(seconds)

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def _guarded(self) -> None:
        try:
            self._work(self)
            self.finished = True
        except Cancelled:
            pass
        except Exception as error:
            self.error = explained(error)


def explained(error: Exception) -> LvwbError:
    """A bug that one model brings out must not take the other models, or the app, with it."""
    if isinstance(error, LvwbError):
        return error
    where = traceback.extract_tb(error.__traceback__)[-1]
    return LvwbError(
        f"lvwb met an error of its own: {type(error).__name__}: {error} "
        f"({where.filename}, line {where.lineno}).",
        "Please report it; finished replies are kept.",
    )
