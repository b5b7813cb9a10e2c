"""Finds, locks and abandons interrupted runs."""

from contextlib import suppress

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.plan import Plan
from lvwb_tui.store.journal import Journal, RunEntry


def stored_plan(entry: RunEntry) -> Plan:
    if plan := entry.read_plan():
        return plan
    raise damaged_plan(entry)


def damaged_plan(entry: RunEntry) -> LvwbError:
    return LvwbError(
        f"The journal's record of the flags of run {entry.id} ({one_line(entry.label)}) is "
        "damaged.",
        "Its replies are kept: repeat its `lvwb run` command, and it goes on where it stopped. "
        f"`lvwb resume {entry.id} --drop` gives it up.",
    )


def unfinished_runs() -> list[RunEntry]:
    """Return the resumable runs, newest first, without those that a process is working on."""
    with Journal() as journal:
        return journal.resumable()


def damaged_runs() -> list[RunEntry]:
    """Return the unfinished runs whose plan cannot be read."""
    with Journal() as journal:
        return [entry for entry in journal.all_runs("unfinished") if not entry.read_plan()]


def find_unfinished(wanted: str = "") -> RunEntry:
    """Return the unfinished run with this name or id prefix, or the newest if none is given."""
    with Journal() as journal:
        if wanted:
            named = [entry for entry in journal.all_runs() if _is_called(entry, wanted)]
            found = [entry for entry in named if entry.state == "unfinished"][:1]
        else:
            waiting = journal.all_runs("unfinished")
            named = found = [e for e in waiting if e.done or journal.reply_count(e.id)]
        if entry := next((entry for entry in found if not journal.is_running(entry.id)), None):
            return entry
    if found:
        raise _running_elsewhere(wanted or found[0].id)
    if not wanted:
        raise LvwbError("No run is waiting to be resumed.", "Start one with `lvwb run MODEL`.")
    raise _not_unfinished(wanted, named[0] if named else None)


def lock_unfinished(journal: Journal, run_id: str) -> RunEntry:
    """Lock an unfinished run until the journal is closed, and return it as it stands then."""
    if not journal.run(run_id):
        raise _not_unfinished(run_id, None)
    if not journal.try_lock(run_id):
        raise _running_elsewhere(run_id)
    entry = journal.run(run_id)
    if not entry or entry.state != "unfinished":
        raise _not_unfinished(run_id, entry)
    return entry


def drop(run_id: str) -> None:
    """Stop offering a run for resuming. Raise if a process has taken it up or ended it."""
    with Journal() as journal:
        journal.end(lock_unfinished(journal, run_id).id, "abandoned")


def abandon(run_id: str) -> None:
    """Drop a run if that is still possible, for a dialog that may have been open for long."""
    with suppress(LvwbError):
        drop(run_id)


def _is_called(entry: RunEntry, wanted: str) -> bool:
    plan = entry.read_plan()
    return bool(plan and plan.name == wanted) or (len(wanted) > 3 and entry.id.startswith(wanted))


def _running_elsewhere(name: str) -> LvwbError:
    return LvwbError(f"Run {name} is running in another process.", "Let it finish there.")


def _not_unfinished(name: str, entry: RunEntry | None) -> LvwbError:
    cause = f"Run {name} is {entry.state}." if entry else f"There is no run called {name}."
    return LvwbError(cause, "`lvwb resume --list` shows the unfinished ones.")
