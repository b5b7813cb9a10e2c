"""Puts a sweep's choice into words: which model to take, or what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from lvwb_tui.analysis.compare.paired import Gap
from lvwb_tui.analysis.marks import stricter_test
from lvwb_tui.analysis.sweep.choice import MOST_UNITS, Choice, Doubt
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.formatting import byte_size, counted, percent


class Words(NamedTuple):
    """What the advice calls the things that it chooses among, and those that cost less."""

    noun: str
    smaller: str
    smallest: str


MODELS = Words("model", "smaller", "smallest")
PROMPTS = Words("prompt", "shorter", "shortest")
BOTH = Words("candidate", "cheaper", "cheapest")


@dataclass(frozen=True)
class Advice:
    choice: Choice
    evidence: Evidence
    names: Sequence[str]  # by run, as are the sizes
    sizes: Sequence[int]  # bytes, or ranks of cost where prompts are compared
    words: Words = MODELS

    _LEADS = "scores highest"
    _UNSOUND = "not shown to beat guessing"

    def text(self) -> str:
        """Return the advice, without its last full stop."""
        choice, doubt = self.choice, self.choice.doubt
        if choice.pick is not None:
            return self._take(choice.pick)
        if doubt:
            return self._unsettled(doubt)
        return self._none_is_sound()

    def _none_is_sound(self) -> str:
        choice, why = self.choice, ""
        if self.evidence.beats_guessing_only_alone(choice.best):
            why = f" ({stricter_test(len(self.names), self.words.noun)})"
        if any(choice.above_chance):
            return (
                f"No {self.words.noun} is recommended: the best, {self.sized(choice.best)}, is not "
                f"shown to beat guessing on {self._units}{why}, and no other is shown to be "
                f"{self._margin} of it"
            )
        who = f"the best, {self.sized(choice.best)}," if choice.gaps else self.sized(choice.best)
        level, needed = percent(fmean(self.evidence.pool.chance)), choice.units_to_beat_chance
        more = f"; at this score, about {self._count(needed)} would show it" if needed else ""
        return (
            f"No {self.words.noun} is recommended: {who} is not shown to beat the {level} that "
            f"guessing scores on {self._units}{why}{more}"
        )

    def _take(self, run: int) -> str:
        choice, take = self.choice, f"Take {self.sized(run)}"
        if not choice.gaps:
            return f"{take}: it beats guessing on {self._units}, and is the only {self.words.noun}"
        if run == choice.best:
            smaller = any(0 < size < (self.sizes[run] or float("inf")) for size in self.sizes)
            rest = f"each {self.words.smaller} {self.words.noun} is worse or {self._UNSOUND}"
            rest = rest if smaller else f"none is known to be {self.words.smaller}"
            return (
                f"{take}: it {self._LEADS} on {self._units}, it is shown to be {self._margin} of "
                f"every other or ahead, and {rest}"
            )
        advice = (
            f"{take}: it is the {self.words.smallest} shown to be {self._margin} of the best, "
            f"{self.names[choice.best]} {self._figures(choice.gaps[run])}"
        )
        if doubt := choice.doubt:
            name = self.names[doubt.run]
            return (
                f"{advice}; the {self.words.smaller} {name} is unsettled, and {self._needed(doubt)}"
            )
        return advice

    def _unsettled(self, doubt: Doubt) -> str:
        choice, model = self.choice, self.sized(doubt.run)
        rival = f"{'the best, ' if doubt.rival == choice.best else ''}{self.names[doubt.rival]}"
        if doubt.run == choice.best:
            opening = f"No {self.words.noun} is recommended yet: {model} {self._LEADS}, but that"
            opening += f" may be luck, and it is not shown to be {self._margin} of {rival}"
        else:
            opening = f"The evidence does not settle whether {model} is {self._margin} of {rival}"
        advice = f"{opening} {self._figures(doubt.gap)}; {self._needed(doubt)}"
        if choice.safe is None:
            return advice
        return f"{advice}. Until then, {self.sized(choice.safe)} is the safe choice"

    def _needed(self, doubt: Doubt) -> str:
        if doubt.units_needed:
            return f"about {self._count(doubt.units_needed)} in all would settle it at this gap"
        return f"even {self._count(MOST_UNITS)} may not settle it, so widen --margin"

    def sized(self, run: int) -> str:
        size = [byte_size(self.sizes[run])] if self.sizes[run] and self.words is MODELS else []
        return f"{self.names[run]} ({', '.join([*size, self._score(run)])})"

    def _score(self, run: int) -> str:
        return percent(self.evidence.scores[run])

    def _figures(self, gap: Gap) -> str:
        metric = self.evidence.metric
        size = f"{metric.show_gap(gap.difference)} {metric.gap_unit}"
        return f"({size}, {metric.show_gap_interval(gap.interval)}, {self._units})"

    def _count(self, units: int) -> str:
        return counted(units, self.evidence.pool.unit)

    @property
    def _units(self) -> str:
        return self._count(self.evidence.pool.n)

    @property
    def _margin(self) -> str:
        return f"within {self.evidence.margin:g} points"


class LossAdvice(Advice):
    _LEADS = "has the lowest loss"
    _UNSOUND = "lost too many items to errors"

    def _take(self, run: int) -> str:
        gaps = self.choice.gaps
        if run == self.choice.best and all(self.evidence.is_ahead(run, other) for other in gaps):
            second = max(gaps, key=self.evidence.merit)
            smaller = [gaps[other] for other in gaps if self.sizes[other] < self.sizes[run]]
            if all(gap.verdict == "worse" for gap in smaller):
                beyond = (
                    f", and each {self.words.smaller} {self.words.noun} is shown to be worse"
                    if smaller
                    else ""
                )
                return (
                    f"Take {self.sized(run)}: its loss is shown to be the lowest{beyond}. The "
                    f"next is {self.names[second]} {self._figures(gaps[second])}"
                )
        return super()._take(run)

    def _none_is_sound(self) -> str:
        return (
            f"No {self.words.noun} is recommended: {self.sized(self.choice.best)} {self._LEADS} on "
            f"{self._units}, but it {self._UNSOUND}"
        )

    def _score(self, run: int) -> str:
        metric = self.evidence.metric
        return f"{metric.show(self.evidence.scores[run])} {metric.phrase}"

    @property
    def _margin(self) -> str:
        return f"within {self.evidence.margin:g}% of the loss"
