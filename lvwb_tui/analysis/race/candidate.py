"""One model of a race."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lvwb_tui.analysis.loadable import Loadable
from lvwb_tui.analysis.race.rules import CandidateState
from lvwb_tui.records import Prediction


@dataclass(eq=False)
class Candidate(Loadable):
    state: CandidateState = field(default_factory=CandidateState)
    answers: list[Sequence[Prediction]] = field(default_factory=list)  # by item or case
