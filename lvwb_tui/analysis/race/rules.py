"""Who is still in a race. It knows only marks, so that it can be simulated without a model."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Protocol

from lvwb_scorer.betting import betting_interval, is_ahead, pair_risk, round_ends
from lvwb_scorer.clustered import linearised
from lvwb_scorer.differences import mean_interval, mean_is_above
from lvwb_tui.analysis.compare.paired import Gap, paired_gap
from lvwb_tui.analysis.marks import ALPHA

Mark = float
"""The share of one item or case that a model got right, or else its loss."""
# On few items with skewed losses, a t-test errs more often than it states. See
# benchmarks/loss_simulations.py.
_SKEW_ALLOWANCE = 4


@dataclass(frozen=True)
class Lead:
    """How far one model is ahead of another. A race's intervals hold all together at 95%."""

    over: int  # units that both were asked
    difference: float
    interval: tuple[float, float]


@dataclass(eq=False)
class CandidateState:
    marks: list[Mark] = field(default_factory=list)  # in the race's order
    weights: list[float] = field(default_factory=list)  # of each loss; 0 if its item failed
    behind: "CandidateState | None" = None  # the model that was shown to be ahead of it
    withdrawn: bool = False

    @property
    def score(self) -> float | None:
        weights = self.weights or [1] * len(self.marks)
        return fmean(self.marks, weights) if any(weights) else None


AskRound = Callable[[CandidateState, range], Sequence[Mark] | None]
"""Gives a model's marks on these places of the order, or None if it cannot go on."""


class Rule(Protocol):
    """A sequential test, whose risk covers every look that a race takes at every pair."""

    def merit(self, state: CandidateState) -> float:
        """Return a number that is higher for a better model."""

    def is_ahead(self, ahead: CandidateState, behind: CandidateState) -> bool: ...

    def lead(self, ahead: CandidateState, behind: CandidateState) -> Lead | None: ...


class ShareRule:
    """A betting confidence sequence, which needs marks from 0 to 1."""

    def __init__(self, models: int) -> None:
        self._risk = pair_risk(models)

    def merit(self, state: CandidateState) -> float:
        return state.score or 0

    def is_ahead(self, ahead: CandidateState, behind: CandidateState) -> bool:
        return is_ahead(self._leads(ahead, behind), self._risk)

    def lead(self, ahead: CandidateState, behind: CandidateState) -> Lead | None:
        if not (leads := self._leads(ahead, behind)):
            return None
        return Lead(len(leads), fmean(leads), betting_interval(leads, self._risk))

    def _leads(self, ahead: CandidateState, behind: CandidateState) -> list[float]:
        return [ours - theirs for ours, theirs in zip(ahead.marks, behind.marks, strict=False)]


class OneRoundRule:
    """A sweep's paired test on right and wrong marks, for a race that is judged only once."""

    def __init__(self, models: int) -> None:
        self._alpha = ALPHA / math.comb(models, 2)

    def merit(self, state: CandidateState) -> float:
        return state.score or 0

    def is_ahead(self, ahead: CandidateState, behind: CandidateState) -> bool:
        gap = self._gap(ahead, behind)
        return gap is not None and gap.verdict == "better"

    def lead(self, ahead: CandidateState, behind: CandidateState) -> Lead | None:
        gap = self._gap(ahead, behind)
        return Lead(gap.n, gap.difference, gap.interval) if gap else None

    def _gap(self, ahead: CandidateState, behind: CandidateState) -> Gap | None:
        marks = zip(behind.marks, ahead.marks, strict=False)
        units = [[(theirs == 1, ours == 1)] for theirs, ours in marks]
        return paired_gap(units, 0, self._alpha) if units else None


class LossRule:
    """A paired t-test after each round, with the risk split evenly among the planned rounds."""

    def __init__(self, models: int, units: int) -> None:
        self._risk = pair_risk(models) / len(round_ends(units)) / _SKEW_ALLOWANCE

    def merit(self, state: CandidateState) -> float:
        return -math.inf if state.score is None else -state.score

    def is_ahead(self, ahead: CandidateState, behind: CandidateState) -> bool:
        leads = self._leads(ahead, behind)
        return bool(leads) and mean_is_above(leads, 0, self._risk)

    def lead(self, ahead: CandidateState, behind: CandidateState) -> Lead | None:
        if not (leads := self._leads(ahead, behind)):
            return None
        return Lead(len(leads), fmean(leads), mean_interval(leads, 2 * self._risk))

    def _leads(self, ahead: CandidateState, behind: CandidateState) -> list[float]:
        """Return values whose mean is the lead, on the items that both scored if two or more."""
        units = zip(
            ahead.marks, behind.marks, map(min, ahead.weights, behind.weights), strict=False
        )
        both = [(size * (theirs - ours), size) for ours, theirs, size in units if size]
        return (
            linearised([bits for bits, _ in both], [size for _, size in both]) if both[1:] else []
        )


class Race:
    def __init__(
        self, states: Sequence[CandidateState], units: int, rule: Rule | None = None
    ) -> None:
        self.states = states
        self.units = units
        self.asked = 0
        self.rule = rule or ShareRule(len(states))

    @property
    def running(self) -> list[CandidateState]:
        """The best first."""
        left = [state for state in self.states if not (state.behind or state.withdrawn)]
        return sorted(left, key=lambda state: -self.rule.merit(state))

    @property
    def winner(self) -> CandidateState | None:
        """To outlast a model that broke down is not to beat it, nor those that it had beaten."""
        leaders = [state.behind for state in self.states if state.behind]
        beaten = leaders and not any(leader.withdrawn for leader in leaders)
        return self.running[0] if beaten and len(self.running) == 1 else None

    def rounds(self, ask: AskRound, *, judged: bool = True) -> Iterator[int]:
        """Ask the rounds, and yield after each. The model that ends one begins the next.

        Unless it is judged, a race has one round and drops no model.
        """
        order = list(self.states)
        ends = [self.units] if isinstance(self.rule, OneRoundRule) else round_ends(self.units)
        for end in ends[: None if judged else 1]:
            order = [state for state in reversed(order) if state in self.running]
            for state in order:
                if len(self.running) < 2:
                    return
                marks = ask(state, range(self.asked, end))
                state.marks += marks or ()
                state.withdrawn = marks is None
            if len(order) < 2:
                return
            self.asked = end
            if judged:
                self._drop_those_behind()
            yield end

    def _drop_those_behind(self) -> None:
        """Drop models from the back, one at a time, so that one is always left."""
        for state in reversed(self.running):
            others = (other for other in self.running if other is not state)
            state.behind = next((o for o in others if self.rule.is_ahead(o, state)), None)
