"""Chooses the verdict that opens a report on any number of runs."""

from collections.abc import Sequence
from dataclasses import replace

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.analysis.verdicts.pairs import comparison_verdict
from lvwb_tui.analysis.verdicts.runs import run_verdict


def report_verdict(
    runs: Sequence[LoadedRun], comparisons: Sequence[Comparison], margin: float
) -> Verdict:
    """Judge one run, compare two, or choose among more that took one test."""
    if len(runs) == 1:
        return run_verdict(runs[0])
    if not comparisons:
        reason = "The first has too few answered questions in common with any other."
        return Verdict("These runs cannot be ranked.", reason, "unsure")
    verdict = comparison_verdict(comparisons[0])
    if len(runs) == 2:
        return verdict
    names = " and ".join(comparisons[0].names)
    return _noted(verdict, f"This is about {names} alone, since not all the runs took one test.")


def _noted(verdict: Verdict, *notes: str) -> Verdict:
    return replace(verdict, details=(*notes, *verdict.details))
