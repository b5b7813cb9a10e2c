"""Runs a model in one call."""

import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from lvwb_tui.api.process_state import state_restored
from lvwb_tui.api.rows import save_rows
from lvwb_tui.cli.printer import StatusLine, print_event
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import OPTIONS, Plan, new_plan
from lvwb_tui.records import Result
from lvwb_tui.run.events import Noticed, RunFailed, RunFinished
from lvwb_tui.run.progress_state import ProgressState
from lvwb_tui.run.runner import Run

Name = str | os.PathLike[str]
Data = Name | Iterable[Any]
"""What `--data` takes, or rows: dicts, a pandas DataFrame or a `datasets.Dataset`."""
# What to do in place of the flags that only the command line has.
_INSTEAD = {
    "fail_under": "Check the score yourself, as in `assert evaluate(...).score >= 0.8`.",
    "fail_over": "Check the loss yourself, as in `assert evaluate(...).score <= 1.2`.",
    "json": "Read the result's attributes, or the JSON file at its `path`.",
    "api_key": "Set the environment variable LVWB_API_KEY.",
}


class Evaluation(Result, frozen=True, kw_only=True):
    """A result, with the file that it was saved in."""

    path: Path
    notices: tuple[str, ...] = ()  # what `lvwb run` says on the way, such as which rows it skipped

    @property
    def scores(self) -> dict[str, float | None]:
        """The leading score of each track, or None if it is unscored."""
        return {name: track.score for name, track in self.tracks.items()}

    @property
    def score(self) -> float:
        """The leading score of a run that has one track."""
        if len(self.tracks) > 1:
            raise LvwbError(
                f"The run has a score for each of {', '.join(self.tracks)}.",
                "Read `scores`, or choose one track with tracks=.",
            )
        ((name, score),) = self.scores.items()
        if score is None:
            raise LvwbError(f"The track {name} is unscored.", "Its `unscored` field says why.")
        return score


def evaluate(
    model: Name, data: Data | None = None, *, progress: bool = False, **options: object
) -> Evaluation:
    """Run a model, save its result and return it, as `lvwb run` does.

    `options` are the fields of `Plan`. `progress` prints progress and notices to stderr.
    An expected failure raises `LvwbError`. After Ctrl-C, the same call resumes the run.
    """
    plan = plan_for(model, options)
    return run_plan(replace(plan, data=data_value(data)), progress=progress)


def plan_for(model: Name, options: Mapping[str, Any]) -> Plan:
    for name in options:
        if name not in OPTIONS:
            close = get_close_matches(name, OPTIONS, n=1)
            advice = (
                f"Did you mean {close[0]}?" if close else "The options are the fields of `Plan`."
            )
            raise LvwbError(f"There is no option called {name!r}.", _INSTEAD.get(name, advice))
    if not isinstance(model, str | os.PathLike):
        raise LvwbError(
            f"The model cannot be of type {type(model).__name__}.",
            "Give its name or its path. Save a model that is in memory with save_pretrained.",
        )
    return new_plan(os.fsdecode(model), **options)


def data_value(data: Data | None) -> str:
    """Return the value of `--data` that gives this data."""
    if data is None:
        return ""
    return os.fsdecode(data if isinstance(data, str | os.PathLike) else save_rows(data))


def run_plan(plan: Plan, *, progress: bool) -> Evaluation:
    run, state, notices = Run(plan), ProgressState(), []
    line = StatusLine() if progress else None
    with state_restored():
        try:
            for event in run:
                state.add(event)
                if isinstance(event, Noticed):
                    notices.append(event.text)
                if line:
                    print_event(event, state, line)
        finally:  # on Ctrl-C, the work must have stopped before the state is put back
            run.cancel()
            run.wait()
            if line:
                line.clear()
    if isinstance(ending := state.ending, RunFailed):
        raise ending.error
    assert isinstance(ending, RunFinished)  # nothing else holds the run, so nothing cancels it
    return Evaluation(**asdict(ending.result), path=ending.path, notices=tuple(notices))
