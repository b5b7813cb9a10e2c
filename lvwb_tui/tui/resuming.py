"""Offers the runs that were queued or interrupted when the app last ended."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted
from lvwb_tui.run.leftovers import Leftover, drop, find_leftovers, take_over
from lvwb_tui.tui.dialogs import Choose, Confirm
from lvwb_tui.tui.live.status import setting_lines
from lvwb_tui.tui.text import MUTED, Part, lines, text

if TYPE_CHECKING:
    from lvwb_tui.tui.app import LvwbApp

_MOST_LISTED = 5  # at two lines each, they fit 24 rows


async def offer_to_resume(app: "LvwbApp") -> None:
    """Offer the runs that were left in a queue, or else the newest interrupted run."""
    found = await _find(app)
    if not (runs := [run for run in found if run.path] or found[:1]):
        return
    listed = _described(runs)[:_MOST_LISTED]
    if more := len(runs) - len(listed):
        listed.append(f"and {more} more")
    these, them = ("this run", "it") if len(runs) == 1 else (f"these {len(runs)} runs", "them")
    advice = f"If you drop {them}, a later run still reuses the replies of a model on this disk."
    body = lines(*listed, "", advice, "Press esc to decide at the next start.")
    question = Confirm(f"Resume {these}?", body, "Resume", f"Drop {them}", risky=False)
    answer = await app.push_screen_wait(question)
    if answer:
        await _resume(app, runs)
    elif answer is False:
        try:
            await detached(drop, runs)
        except LvwbError as error:
            app.notify(str(error), severity="error", timeout=20)


async def choose_run_to_resume(app: "LvwbApp") -> None:
    if not (runs := await _find(app)):
        app.notify("No run is waiting to be resumed.")
        return
    index = await app.push_screen_wait(Choose("Resume a run", _described(runs)))
    if index is not None:
        await _resume(app, [runs[index]])


async def _find(app: "LvwbApp") -> list[Leftover]:
    try:
        runs, problems = await detached(find_leftovers)
    except LvwbError as error:
        runs, problems = [], [error]
    for problem in problems:
        app.notify(str(problem), severity="error", timeout=20)
    return runs


async def _resume(app: "LvwbApp", runs: Sequence[Leftover]) -> None:
    queue = app.state.queue
    try:
        taken = await detached(take_over, runs, queue.files)
    except LvwbError as error:
        app.notify(str(error), severity="error", timeout=20)
        return
    for run in taken:
        queue.add(run.plan, run.name, run.run_id, run.path)
    if gone := len(runs) - len(taken):
        app.notify(f"Another lvwb has already resumed or dropped {counted(gone, 'run')}.")
    if taken:
        app.call_later(app.action_go, "run")


def _described(runs: Sequence[Leftover]) -> list[Part]:
    settings = setting_lines([run.plan for run in runs])
    return [
        text(
            (run.name, "bold"),
            f": {run.done:,} of {run.tasks:,} done" if run.run_id else ": not started",
            (f"\n  {line}", MUTED),
        )
        for run, line in zip(runs, settings, strict=True)
    ]
