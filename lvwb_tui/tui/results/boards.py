"""Finds a run's board and its row, and names boards so that they can be told apart."""

from collections.abc import Hashable, Sequence

from lvwb_tui.formatting import counted
from lvwb_tui.naming import run_names
from lvwb_tui.records import Result
from lvwb_tui.store.leaderboard import Entry, Ranking
from lvwb_tui.store.results import SavedRun, created_at


def entry_key(entry: Entry) -> Hashable:
    """Return a key that is the same on every track, and after the folder is read again."""
    if entry.origin == "published":
        return entry.result.created, entry.result.model.label
    return entry.path


def track_of(entry: Entry) -> str:
    """Return the name of an entry's track. Borda points may have made it a copy of the run's."""
    tracks = entry.result.tracks
    same = (name for name, track in tracks.items() if track.per_config is entry.track.per_config)
    return next(same)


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


def board_names(ranking: Ranking) -> list[str]:
    """Name a board's rows. A run and its published namesake differ by their origin."""
    entries = [row.entry for row in ranking.rows]
    names = {
        origin: iter(run_names([entry.result for entry in entries if entry.origin == origin]))
        for origin in {entry.origin for entry in entries}
    }
    return [next(names[entry.origin]) for entry in entries]


def has_warning(entry: Entry) -> bool:
    return bool(entry.track.warnings or entry.result.warnings)


def matches(entry: Entry, name: str, words: Sequence[str]) -> bool:
    """Tell whether a run has all of a filter's words, which must be in lower case."""
    result = entry.result
    known = (name, result.title, result.model.repo, result.mode, result.notes)
    about = " ".join((*known, entry.origin, entry.track.adapter)).casefold()
    return all(word in about for word in words)


def board_name(ranking: Ranking, rankings: Sequence[Ranking]) -> str:
    title = ranking.title
    namesakes = sum(r.track == ranking.track and r.title == title for r in rankings)
    return f"{title} #{ranking.board.id[:6]}" if namesakes > 1 else title


def board_facts(ranking: Ranking) -> str:
    newest = max(created_at(row.entry.result) for row in ranking.rows).astimezone()
    runs, questions = counted(len(ranking.rows), "run"), counted(ranking.n, "question")
    return f"{runs} · {questions} · last {newest:%Y-%m-%d %H:%M}"
