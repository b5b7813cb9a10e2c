"""Who is still in a race. It knows only marks, so that it can be simulated without a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from lvwb_scorer.betting import betting_interval, is_ahead, pair_risk, round_ends

Mark = float
"""The share of one item or case that a model got right."""


@dataclass(frozen=True)
class Lead:
    """How far one model is ahead of another. A race's intervals hold all together at 95%."""

    over: int  # units that both were asked
    difference: float
    interval: tuple[float, float]


@dataclass(eq=False)
class CandidateState:
    marks: list[Mark] = field(default_factory=list)  # in the race's order
    behind: "CandidateState | None" = None  # the model that was shown to be ahead of it
    withdrawn: bool = False

    @property
    def accuracy(self) -> float | None:
        return fmean(self.marks) if self.marks else None


AskRound = Callable[[CandidateState, range], Sequence[Mark] | None]
"""Gives a model's marks on these places of the order, or None if it cannot go on."""


class Race:
    def __init__(self, states: Sequence[CandidateState], units: int) -> None:
        self.states = states
        self.units = units
        self.asked = 0
        self._risk = pair_risk(len(states))

    @property
    def running(self) -> list[CandidateState]:
        """The most accurate first."""
        left = [state for state in self.states if not (state.behind or state.withdrawn)]
        return sorted(left, key=lambda state: -(state.accuracy or 0))

    @property
    def winner(self) -> CandidateState | None:
        """To outlast a model that broke down is not to beat it, nor those that it had beaten."""
        leaders = [state.behind for state in self.states if state.behind]
        beaten = leaders and not any(leader.withdrawn for leader in leaders)
        return self.running[0] if beaten and len(self.running) == 1 else None

    def rounds(self, ask: AskRound) -> Iterator[int]:
        """Ask the rounds, and yield after each. The model that ends one begins the next."""
        order = list(self.states)
        for end in round_ends(self.units):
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
            self._drop_those_behind()
            yield end

    def lead(self, ahead: CandidateState, behind: CandidateState) -> Lead | None:
        if not (differences := _differences(ahead, behind)):
            return None
        interval = betting_interval(differences, self._risk)
        return Lead(len(differences), fmean(differences), interval)

    def _drop_those_behind(self) -> None:
        """Drop models from the back, one at a time, so that one is always left."""
        for state in reversed(self.running):
            others = (other for other in self.running if other is not state)
            ahead = (o for o in others if is_ahead(_differences(o, state), self._risk))
            state.behind = next(ahead, None)


def _differences(ahead: CandidateState, behind: CandidateState) -> list[float]:
    return [ours - theirs for ours, theirs in zip(ahead.marks, behind.marks, strict=False)]
