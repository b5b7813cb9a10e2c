"""Turns a model's answers in a race into a run's result, and saves it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from lvwb_scorer.statistics import round_half_away
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.race.candidate import Candidate
from lvwb_tui.analysis.verdicts.study_words import questions
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import results_folder
from lvwb_tui.records import Board
from lvwb_tui.run.machine import describe_machine
from lvwb_tui.run.runner import new_result
from lvwb_tui.run.track_runner import summarised
from lvwb_tui.store.journal import journal_path
from lvwb_tui.store.results import save_run
from lvwb_tui.suites.base import Track, Workload


def raced_run(candidate: Candidate, workload: Workload, order: Sequence[int]) -> LoadedRun:
    """Build a run of the items that the model was asked, in the data's own order."""
    track = candidate.track
    assert track
    assert candidate.model
    asked = dict(sorted(zip(order, candidate.answers, strict=False), key=lambda pair: pair[0]))
    predictions = [prediction for unit in asked.values() for prediction in unit]
    scores = replace(summarised(track, predictions), board=_board(track, list(asked)))
    if candidate.seconds and scores.reused < scores.n:
        rate = round_half_away(candidate.tokens / candidate.seconds, 1)
        scores = replace(
            scores,
            wall_seconds=round_half_away(candidate.seconds, 1),
            tokens_per_second=None if scores.mean_output_tokens is None else rate,
        )
    result = new_result(
        candidate.plan,
        workload,
        candidate.model,
        {track.name: scores},
        candidate.created,
        candidate.settings,
    )
    part = (
        f"This comes from a race, which asked {len(asked):,} of the "
        f"{questions(len(track.tasks), track.unit)}. A race stops when a gap shows, so that gap "
        "may be smaller on the rest."
    )
    warnings = (part,) if len(asked) < len(track.tasks) else ()
    result = replace(result, run_id=candidate.run_id, warnings=warnings)
    return LoadedRun(result, journal_path(), predictions)


def save_raced(candidate: Candidate, run: LoadedRun) -> Path:
    """Save a run of `raced_run` with its machine. Saved again, it replaces itself."""
    assert candidate.info
    device = {"device": "cpu"} if candidate.plan.cpu and candidate.info.known_weights else {}
    system = describe_machine() | {"engine": candidate.info.build} | device
    result = replace(run.result, system=system)
    return save_run(result, run.predictions, results_folder(candidate.plan))


def _board(track: Track, places: Sequence[int]) -> Board:
    """Give a part of the items a board of its own, which only runs of the same part share."""
    if len(places) == len(track.tasks):
        return track.board
    hashes = sorted(track.tasks[place].content_hash for place in places)
    part = f"race, {len(places):,} of {questions(len(track.tasks), track.unit)}"
    return Board(
        id=fingerprint(track.board.id, hashes, length=12), title=f"{track.board.title} · {part}"
    )
