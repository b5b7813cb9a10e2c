"""How one model stands after a round of a race."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from lvwb_tui.analysis.race.rules import Lead
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan
from lvwb_tui.records import ModelRecord, Prediction


@dataclass(frozen=True, kw_only=True, eq=False)
class Standing:
    name: str  # in JSON, where it stays as the user typed it
    short: str  # in sentences and tables
    plan: Plan
    model: ModelRecord | None
    state: str  # won, racing, undecided, no verdict, dropped or failed
    errors: int
    behind: str  # the name of the model that dropped it, or else of the leader
    lead: Lead | None  # of that model over this one
    error: LvwbError | None
    answers: Sequence[Sequence[Prediction]]  # by item or case, as are the marks
    marks: Sequence[float]
    weights: Sequence[float]  # of the marks, if they are losses

    @property
    def asked(self) -> int:
        return len(self.marks)

    @property
    def score(self) -> float | None:
        return self.score_on(self.asked)

    @property
    def predictions(self) -> list[Prediction]:
        return [prediction for unit in self.answers for prediction in unit]

    def score_on(self, first: int) -> float | None:
        """Return the score on the race's first items or cases."""
        marks = self.marks[:first]
        weights = self.weights[:first] or [1] * len(marks)
        return fmean(marks, weights) if any(weights) else None
