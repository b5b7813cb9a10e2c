"""Marks runs again where a board or a comparison mixes versions of the careful rules.

The runs' files are never changed. Each affected run gains a warning that says what was done.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from lvwb_scorer.marking import CAREFUL_RULES_VERSION
from lvwb_tui import paths
from lvwb_tui.analysis.loaded_run import LoadedRun, load_run
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import replace_file
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.records import CAREFUL_RULES, Result, TrackResult
from lvwb_tui.store.leaderboard import Entry, Ranking, rankings
from lvwb_tui.store.results import SavedRun, load_result, predictions_path, stored_items
from lvwb_tui.suites.registry import suite_of
from lvwb_tui.version import __version__

_RULES = "of the careful marking rules"


def marked_alike(runs: Sequence[LoadedRun]) -> list[LoadedRun]:
    """Return the runs, all marked by today's rules if their versions differ."""
    if len({run.result.careful_rules for run in runs} - {0}) < 2:
        return list(runs)
    return [_marked_again(run) for run in runs]


def remarking_notes(runs: Sequence[LoadedRun]) -> list[str]:
    """Return those of the runs' warnings that this module added."""
    return [note for run in runs for note in run.result.warnings if _RULES in note]


def rankings_marked_alike(runs: Sequence[SavedRun]) -> list[Ranking]:
    """Return every board, with no two versions of the rules ranked together."""
    current, done = list(runs), set[int]()
    # A run that is marked again for one board may then differ from the others on its next board.
    while places := _on_mixed_boards(current) - done:
        done |= places
        for place in places:
            current[place] = SavedRun(_result_for_boards(runs[place]), runs[place].path)
    return rankings(current)


def run_of(entry: Entry) -> LoadedRun:
    """Load a board's entry, with the marks that the board shows."""
    if not entry.path:
        return LoadedRun(entry.result)
    run = load_run(entry.path)
    return run if run.result.careful_rules == entry.result.careful_rules else _marked_again(run)


def _on_mixed_boards(runs: Sequence[SavedRun]) -> set[int]:
    """Return the places of the runs that must be marked again."""
    boards: dict[str, dict[int, int]] = defaultdict(dict)
    for place, run in enumerate(runs):
        if version := run.result.careful_rules:
            for board in filter(None, (track.board for track in run.result.tracks.values())):
                boards[board.id][place] = version
    return {
        place
        for versions in boards.values()
        if len(set(versions.values())) > 1
        for place, version in versions.items()
        if version != CAREFUL_RULES_VERSION
    }


def _result_for_boards(run: SavedRun) -> Result:
    """Mark a run again, or else give it boards of its own. A cache keeps large boards quick."""
    with suppress(OSError, LvwbError):
        status = predictions_path(run.path).stat()
        stamp = status.st_size, status.st_mtime_ns, CAREFUL_RULES_VERSION, __version__
        cached = paths.home() / "marks" / f"{fingerprint(run.result, stamp)}.json"
        with suppress(LvwbError):
            return load_result(cached)
        result = _marked_again(load_run(run.path)).result
        if result.careful_rules == CAREFUL_RULES_VERSION:
            with suppress(OSError):
                replace_file(cached, msgspec.json.encode(result))
            return result
    version = run.result.careful_rules
    tracks = {name: _set_apart(track, version) for name, track in run.result.tracks.items()}
    return replace(_left_as_it_is(run.result), tracks=tracks)


def _set_apart(track: TrackResult, version: int) -> TrackResult:
    if not (board := track.board) or board.official:  # that one ranks by the 0.1.0 rules
        return track
    title = f"{board.title} · careful rules {version}"
    return replace(track, board=replace(board, id=f"{board.id}-{version}", title=title))


def _marked_again(run: LoadedRun) -> LoadedRun:
    old = run.result
    mark_again = suite_of(old).hooks().mark_again
    if not mark_again or old.careful_rules in (0, CAREFUL_RULES_VERSION):
        return run
    if not all(tracks := [run.predictions_of(name) for name in old.tracks]):
        return LoadedRun(_left_as_it_is(old), run.path, run.predictions)
    with stored_items(run.path):
        result, predictions = mark_again(old, [line for lines in tracks for line in lines])
    note = (
        f"{old.title} was saved under version {old.careful_rules} {_RULES}. "
        f"Its replies are marked here by version {CAREFUL_RULES_VERSION}, and its files are "
        "unchanged."
    )
    settings = old.settings | {CAREFUL_RULES: CAREFUL_RULES_VERSION}
    result = replace(result, settings=settings, warnings=(*old.warnings, note))
    return LoadedRun(result, run.path, predictions)


def _left_as_it_is(result: Result) -> Result:
    note = (
        f"{result.title} was marked by version {result.careful_rules} {_RULES}, so its "
        "careful score does not compare exactly with that of a new run. It cannot be marked again, "
        "because its predictions file is missing or damaged, or its formulas need the math extra."
    )
    return replace(result, warnings=(*result.warnings, note))
