"""One model of a race."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lvwb_tui.analysis.loadable import Loadable
from lvwb_tui.analysis.race.rules import CandidateState
from lvwb_tui.records import Figure, Prediction
from lvwb_tui.suites.base import Track


@dataclass(eq=False)
class Candidate(Loadable):
    state: CandidateState = field(default_factory=CandidateState)
    answers: list[Sequence[Prediction]] = field(default_factory=list)  # by item or case
    # What its result needs, once it has started.
    track: Track | None = None  # the way in which its engine is asked
    run_id: str = ""
    created: str = ""
    settings: dict[str, Figure] = field(default_factory=dict)  # of its engine
    seconds: float = 0  # spent on the replies that it did not reuse, as are the tokens
    tokens: int = 0
