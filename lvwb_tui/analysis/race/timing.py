"""The time that a race spent, for a later run that reused its replies and so timed nothing."""

from lvwb_tui.records import Board, Result
from lvwb_tui.run.resuming import stored_plan
from lvwb_tui.store.journal import Journal, RunEntry


def race_prefix(board: Board) -> str:
    """Return the start of the journal's identity for a model's part in a race."""
    return f"race {board.id} "


def raced_seconds_each(result: Result, track: str) -> float | None:
    """Return an item's seconds in the newest race of the same engine, board and settings."""
    board = result.tracks[track].board
    with Journal() as journal:
        entries = journal.runs()
        own = next((entry for entry in entries if entry.id == result.run_id), None)
        if not (own and board):
            return None
        for entry in entries:
            if entry.identity.startswith(race_prefix(board)) and _setting(entry) == _setting(own):
                seconds, replies = (
                    journal.spent(entry.id, track).seconds,
                    journal.reply_count(entry.id),
                )
                if seconds and replies:
                    return seconds / replies
    return None


def _setting(entry: RunEntry) -> tuple[object, ...]:
    plan = stored_plan(entry)
    return entry.engine, plan.parallel, plan.threads, plan.adapter
