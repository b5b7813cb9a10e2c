"""Works out what a finished run's screen says: its verdict, and how it stands against a rival."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.loaded_run import LoadedRun, load_run
from lvwb_tui.analysis.verdicts.base import Action, Step, Verdict
from lvwb_tui.analysis.verdicts.more import plan_of
from lvwb_tui.analysis.verdicts.pairs import comparison_verdict
from lvwb_tui.analysis.verdicts.runs import run_verdict
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.records import Result
from lvwb_tui.run.plans import MODEL_FIELDS
from lvwb_tui.store.results import SavedRun, scan_results


@dataclass(frozen=True)
class Outcome:
    run: LoadedRun
    verdict: Verdict
    rival: LoadedRun | None = None
    standing: Verdict | None = None  # against the rival

    def step(self, action: Action) -> Step | None:
        return (self.standing and self.standing.step(action)) or self.verdict.step(action)


def outcome_of(path: Path, earlier: Sequence[SavedRun], added_against: Plan | None) -> Outcome:
    """Judge a run. Its rival is the one it was added against, or else the latest of `earlier`."""
    run = load_run(path)
    verdict = run_verdict(run)
    saved = scan_results(path.parent)[0] if added_against else []
    named = (
        other
        for other in saved
        if are_rivals(run.result, other.result) and _has_model(other, added_against)
    )
    before = (other for other in reversed(earlier) if are_rivals(run.result, other.result))
    if found := next(named, None) or next(before, None):
        with suppress(LvwbError):  # its file may be gone, and the run's own verdict still holds
            rival = load_run(found.path)
            return _against(run, verdict, rival)
    return Outcome(run, verdict)


def are_rivals(one: Result, other: Result) -> bool:
    """Tell whether two runs were asked the same questions, and differ in model or in asking."""

    def boards(result: Result) -> set[str]:
        return {track.board.id for track in result.tracks.values() if track.board}

    same_data = bool(one.data and one.data.fingerprint) and one.data == other.data
    same_questions = same_data and not one.tracks.keys().isdisjoint(other.tracks)
    if (one.model.label, one.model.file_sha256) == (other.model.label, other.model.file_sha256):
        return same_questions and boards(one) != boards(other)
    return same_questions or not boards(one).isdisjoint(boards(other))


def _has_model(saved: SavedRun, wanted: Plan | None) -> bool:
    plan = plan_of(LoadedRun(saved.result, saved.path))
    return bool(plan) and all(getattr(plan, f) == getattr(wanted, f) for f in MODEL_FIELDS)


def _against(run: LoadedRun, verdict: Verdict, rival: LoadedRun) -> Outcome:
    """Give each key one step: more questions go to both runs, if that could settle it."""
    standing = comparison_verdict(compare(rival, run))
    more = standing.step("more")
    steps = (*filter(None, [more]), Step("Compare them in full", "compare"))
    own = tuple(step for step in verdict.steps if not (more and step.action == "more"))
    return Outcome(run, replace(verdict, steps=own), rival, replace(standing, steps=steps))
