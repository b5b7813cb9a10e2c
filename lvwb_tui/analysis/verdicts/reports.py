"""Chooses the verdict that opens a report on any number of runs."""

from collections.abc import Sequence
from dataclasses import replace

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.analysis.verdicts.boards import verdict_on_runs
from lvwb_tui.analysis.verdicts.pairs import comparison_verdict
from lvwb_tui.analysis.verdicts.runs import run_verdict
from lvwb_tui.store.results import SavedRun


def report_verdict(
    runs: Sequence[LoadedRun], comparisons: Sequence[Comparison], margin: float
) -> Verdict:
    """Judge one run, compare two, or choose among more that took one test."""
    if len(runs) == 1:
        return run_verdict(runs[0])
    saved = [SavedRun(run.result, run.path) for run in runs if run.path]
    if len(runs) > 2 and len(saved) > 1 and (verdict := verdict_on_runs(saved)):
        notes = ["The verdict leaves out the published runs."] if len(saved) < len(runs) else []
        if margin != DEFAULT_MARGIN:
            notes.append(
                f"The verdict has the usual margin of {DEFAULT_MARGIN:g} points, and each run's "
                f"comparison with the first has yours of {margin:g}."
            )
        return _noted(verdict, *notes)
    if not comparisons:
        reason = "The first has too few answered questions in common with any other."
        return Verdict("These runs cannot be ranked.", reason, "unsure")
    verdict = comparison_verdict(comparisons[0])
    if len(runs) == 2:
        return verdict
    names = " and ".join(comparisons[0].names)
    return _noted(verdict, f"The runs took different tests, so this is about {names} alone.")


def _noted(verdict: Verdict, *notes: str) -> Verdict:
    return replace(verdict, details=(*verdict.details, *notes))
