"""What a sweep has found, for its verdict to put into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lvwb_tui.analysis.criterion import Criterion
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.sweep.choice import Choice
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.analysis.sweep.fallback import Fallback
from lvwb_tui.analysis.verdicts.base import Bar
from lvwb_tui.analysis.verdicts.study_words import Words
from lvwb_tui.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Findings:
    """Each sequence but `bars` has an entry for each run that finished."""

    choice: Choice
    evidence: Evidence
    criterion: Criterion
    flags: Sequence[str]  # those of the sweep itself, for a command that repeats it
    judged: bool  # if not, the choice serves only to order the runs
    fallback: Fallback | None
    words: Words
    runs: Sequence[LoadedRun]
    plans: Sequence[Plan]
    names: Sequence[str]
    costs: Sequence[int]  # bytes, or ranks of cost where prompts are compared
    wordings: Sequence[str]  # in words that follow "has", if prompts are compared
    steps: Mapping[int, int]  # the training step of each checkpoint
    bars: Sequence[Bar]
    waiting: int
    failed: int
