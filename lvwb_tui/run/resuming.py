"""Finds and abandons interrupted runs."""

import msgspec

from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.store.journal import Journal, RunEntry


def stored_plan(entry: RunEntry) -> Plan:
    return msgspec.json.decode(entry.plan, type=Plan)


def unfinished_runs() -> list[RunEntry]:
    """Return the resumable runs, newest first, without those that a process is working on."""
    with Journal() as journal:
        return journal.resumable()


def find_unfinished(wanted: str = "") -> RunEntry:
    """Return the unfinished run with this name or id prefix, or the newest if none is given."""
    with Journal() as journal:
        if not wanted:
            if waiting := journal.resumable():
                return waiting[0]
            raise LvwbError("No run is waiting to be resumed.", "Start one with `lvwb run MODEL`.")
        named = [
            entry
            for entry in journal.runs()
            if stored_plan(entry).name == wanted
            or (len(wanted) > 3 and entry.id.startswith(wanted))
        ]
        entry = next((entry for entry in named if entry.state == "unfinished"), None)
        if entry and not journal.is_running(entry.id):
            return entry
    if entry:
        raise LvwbError(f"Run {wanted} is running in another process.", "Let it finish there.")
    cause = f"Run {wanted} is {named[0].state}." if named else f"There is no run called {wanted}."
    raise LvwbError(cause, "`lvwb resume --list` shows the unfinished ones.")


def abandon(run_id: str) -> None:
    """Stop offering a run for resuming. Its replies can still be reused."""
    with Journal() as journal:
        journal.end(run_id, "abandoned")
