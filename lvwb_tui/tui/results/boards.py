"""Finds a run's board and its row, and names boards so that they can be told apart."""

from collections.abc import Hashable, Sequence

from lvwb_tui.formatting import counted
from lvwb_tui.records import Result
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.store.results import SavedRun, created_at
from lvwb_tui.suites.registry import SUITES


def entry_key(entry: Entry) -> Hashable:
    """Return a key that is the same on every track, and after the folder is read again."""
    if entry.origin == "published":
        return entry.result.created, entry.result.model.label
    return entry.path


def board_of(rankings: Sequence[Ranking], result: Result, track: str) -> Ranking | None:
    if track not in result.tracks or not (board := result.tracks[track].board):
        return None
    on_track = [ranking for ranking in rankings if ranking.track == track]
    same = [ranking for ranking in on_track if ranking.board.id == board.id]
    # The published rows have no board of their own once there is an official run to stand beside.
    official = [ranking for ranking in on_track if board.official and ranking.board.official]
    return next(iter(same + official), None)


def row_of(ranking: Ranking, run: SavedRun) -> Hashable | None:
    """Find the run's own row, or that of the run of the same weights which stands for it."""

    def identity(result: Result) -> tuple[str, ...]:
        return result.model.file_sha256 or result.model.label, result.name, result.mode

    entries = [row.entry for row in ranking.rows]
    own = [entry for entry in entries if entry.path == run.path]
    alike = [entry for entry in entries if identity(entry.result) == identity(run.result)]
    return next(map(entry_key, own + alike), None)


def track_names(rankings: Sequence[Ranking]) -> list[str]:
    """List the tracks that have a board: the suites' usual ones in order, and then the rest."""
    present = {ranking.track for ranking in rankings}
    usual = [track.name for suite in SUITES.values() for track in suite.tracks]
    others = sorted(present, key=lambda name: (name.partition("@")[0], len(name), name))
    return [name for name in dict.fromkeys((*usual, *others)) if name in present]


def board_name(ranking: Ranking, rankings: Sequence[Ranking]) -> str:
    title = ranking.title
    namesakes = sum(r.track == ranking.track and r.title == title for r in rankings)
    return f"{title} #{ranking.board.id[:6]}" if namesakes > 1 else title


def board_facts(ranking: Ranking) -> str:
    newest = max(created_at(row.entry.result) for row in ranking.rows).astimezone()
    return f"n = {ranking.n:,} · {counted(len(ranking.rows), 'run')} · last {newest:%Y-%m-%d %H:%M}"
