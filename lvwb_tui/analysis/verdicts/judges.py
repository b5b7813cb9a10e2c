"""Keeps a verdict from resting on the marks of a judge that failed its check."""

from collections.abc import Iterable
from dataclasses import replace

from lvwb_tui.analysis.verdicts.base import Verdict
from lvwb_tui.records import Result

DISTRUSTED = "This judge's marks cannot be trusted."


def heeding_judges(verdict: Verdict, results: Iterable[Result]) -> Verdict:
    """Return a verdict on several runs, without its choice if a weak judge marked any of them."""
    doubts = (result.judge.doubt for result in results if result.judge)
    if not (doubt := next(filter(None, doubts), "")):
        return verdict
    reading = tuple(step for step in verdict.steps if step.action in ("inspect", "compare"))
    return replace(verdict, lead=DISTRUSTED, reason=doubt, tone="unsure", details=(), steps=reading)
