"""The runs that were interrupted."""

import msgspec

from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.store.journal import Journal, RunEntry


def stored_plan(entry: RunEntry) -> Plan:
    return msgspec.json.decode(entry.plan, type=Plan)


def unfinished_runs() -> list[RunEntry]:
    """Newest first, without those that a process is working on."""
    with Journal() as journal:
        return journal.resumable()


def find_unfinished(wanted: str = "") -> RunEntry:
    """By the start of its id or by its name; the newest if nothing is named."""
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
    """It is no longer offered. Its replies can still be reused."""
    with Journal() as journal:
        journal.end(run_id, "abandoned")
