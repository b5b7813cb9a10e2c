"""Finds the runs that were queued or interrupted when an app ended, and gives each to one app."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.run.resuming import abandon, stored_plan
from lvwb_tui.store.journal import Journal, RunEntry
from lvwb_tui.store.queue_files import (
    QueueFiles,
    is_open,
    queue_lock,
    read_queue_files,
    remove_queue_file,
)


@dataclass(frozen=True)
class Leftover:
    name: str
    plan: Plan
    path: Path | None = None  # of its queue file, if it was in an app's queue
    run_id: str = ""  # if it had begun
    done: int = field(default=0, compare=False)
    tasks: int = 0


def find_leftovers() -> tuple[list[Leftover], list[LvwbError]]:
    """Return the queued runs in order, then other unfinished runs from the newest, and problems."""
    with queue_lock():
        return _find()


def take_over(wanted: Sequence[Leftover], files: QueueFiles) -> list[Leftover]:
    """Make these runs this app's own. Leave out those that another process has taken since."""
    taken = []
    with queue_lock():
        for run in _still_left(wanted):
            path = run.path or files.new_path()
            files.save(path, run.name, run.plan, run.run_id)
            taken.append(replace(run, path=path))
    return taken


def drop(unwanted: Sequence[Leftover]) -> None:
    """Stop offering these runs, except those that another process has taken since."""
    with queue_lock():
        for run in _still_left(unwanted):
            if run.run_id:
                abandon(run.run_id)
            if run.path:
                remove_queue_file(run.path)


def _still_left(runs: Sequence[Leftover]) -> list[Leftover]:
    return [run for run in _find()[0] if run in runs]


def _find() -> tuple[list[Leftover], list[LvwbError]]:
    files, problems = read_queue_files()
    found: list[Leftover] = []

    def add_begun(entry: RunEntry, path: Path | None = None) -> None:
        try:
            plan = stored_plan(entry)
        except LvwbError as problem:
            problems.append(problem)
        else:
            found.append(Leftover(entry.label, plan, path, entry.id, entry.done, entry.tasks))

    with Journal() as journal:
        entries = {entry.id: entry for entry in journal.runs()}
        for path, file in files.items():
            if is_open(file.owner):
                continue
            if not (entry := entries.get(file.run_id)):
                found.append(Leftover(file.name, file.plan, path))
            elif entry.state != "unfinished":  # as after `lvwb resume`
                remove_queue_file(path)
            elif not journal.is_running(entry.id):
                add_begun(entry, path)
        queued = {file.run_id for file in files.values()}
        for entry in journal.resumable():
            if entry.id not in queued:
                add_begun(entry)
    return found, problems
