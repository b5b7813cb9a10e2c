"""Says who wins a race, or who leads it, and what would settle it."""

import dataclasses
from collections.abc import Iterator
from statistics import fmean
from typing import TYPE_CHECKING

from lvwb_scorer.differences import beats_guessing
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, Gap, margin_unit, questions_to_settle
from lvwb_tui.analysis.criterion import INSTEAD, NOT_ACCURACY
from lvwb_tui.analysis.marks import stricter_test
from lvwb_tui.analysis.verdicts.base import Step, Tone, Verdict
from lvwb_tui.analysis.verdicts.correction import needs_correction
from lvwb_tui.analysis.verdicts.study_steps import EASIER, drift_step, repeat_step
from lvwb_tui.analysis.verdicts.study_words import (
    all_guess,
    are,
    guessing_line,
    joined,
    questions,
    roughly,
    score_text,
    scores_text,
)
from lvwb_tui.errors import LvwbError
from lvwb_tui.metrics import Metric
from lvwb_tui.naming import track_title

if TYPE_CHECKING:
    from lvwb_tui.analysis.race.standing import Standing
    from lvwb_tui.analysis.race.summary import RaceSummary

_ONE_ROUND = (
    "This race has one round, because correcting a model's bias needs all the questions, as in "
    "a run."
)


def race_verdict(found: "RaceSummary") -> Verdict:
    return _RaceVerdict(found).build()


class _RaceVerdict:
    def __init__(self, found: "RaceSummary") -> None:
        self._found, self._metric = found, found.metric
        self._first, *rest = found.ranked
        self._rivals = [s for s in rest if s.state != "failed" and s.lead]
        self._asked = questions(found.asked, found.track.unit)
        self._guesses = bool(found.chance) and not self._beats_guessing(len(found.standings))

    def build(self) -> Verdict:
        found = self._found
        if not (found.asked or found.final):
            return self._verdict("The race has begun.", "Scores show after each round.", "unsure")
        if not found.criterion.by:
            why = found.criterion.why
            return self._verdict("These models cannot be ranked.", why, "unsure", INSTEAD)
        if not (found.winner or found.in_state("racing", "undecided")[1:]):
            reason = f"{self._first.short} is the only one left, but it has not won. {self._out()}"
            return self._verdict("The race could not finish.", reason, "bad")
        if not found.final:
            return self._verdict(self._leads(), f"Not certain yet. {self._out()}", "unsure")
        if self._guesses and not found.winner:
            return self._all_guess()
        return self._won() if found.winner else self._undecided()

    def _won(self) -> Verdict:
        first, second = self._first, self._rivals[0]
        assert second.lead
        scores = scores_text(self._metric, first.score_on(second.asked), second.score)
        how = "has a lower loss than" if self._found.criterion.loss else "beats"
        asked = questions(second.lead.over, self._found.track.unit)
        reason = f"It {how} {second.short}, {scores} on {asked}."
        if earlier := [s.short for s in self._rivals[1:]]:
            reason += f" {are(earlier)} out too."
        details = self._gap_line(second), self._disagreement(second)
        if self._guesses:
            lead = f"{first.short} wins, but may be guessing."
            return self._verdict(lead, reason, "bad", *details, steps=(self._other_way(),))
        return self._verdict(f"{first.short} wins.", reason, "good", *details)

    def _undecided(self) -> Verdict:
        second = self._rivals[0]
        reason = f"{self._leads().removesuffix('.')} after {self._asked}."
        more, step = self._to_settle(second)
        details = self._gap_line(second), self._disagreement(second)
        steps = step, self._drift()
        reason = " ".join(filter(None, (reason, more, self._out())))
        return self._verdict("Too close to call.", reason, "unsure", *details, steps=steps)

    def _all_guess(self) -> Verdict:
        found, count = self._found, 1 + len(self._rivals)
        above = (self._first.score or 0) > fmean(found.chance)
        lead, reason = all_guess(count, found.asked, found.track.unit, above=above)
        return self._verdict(lead, reason, "bad", steps=(self._other_way(),))

    def _verdict(
        self, lead: str, reason: str, tone: Tone, *details: str, steps: tuple[Step | None, ...] = ()
    ) -> Verdict:
        return Verdict(
            lead,
            reason.strip(),
            tone,
            bars=tuple(lane.bar for lane in self._found.lanes),
            details=tuple(filter(None, (*details, *self._cautions()))),
            steps=tuple(filter(None, steps)),
        )

    def _leads(self) -> str:
        first, second = self._first, self._rivals[0]
        if self._metric.show(first.score) == self._metric.show(second.score):
            level = score_text(self._metric, first.score)
            return f"{first.short} and {second.short} are level at {level}."
        return f"{first.short} leads, {scores_text(self._metric, first.score, second.score)}."

    def _out(self) -> str:
        out, failed = ([s.short for s in self._found.in_state(n)] for n in ("dropped", "failed"))
        said = [f"{are(out)} out."] if out else []
        return " ".join([*said, *([f"{joined(failed)} could not finish."] if failed else [])])

    def _gap_line(self, rival: "Standing") -> str:
        assert rival.lead
        metric, ahead = self._metric, self._found.short_of(rival.behind)
        likely = f"{metric.show_gap_interval(rival.lead.interval)} {metric.gap_unit}"
        return (
            f"On {track_title(self._found.track.name)}, the likely range of {ahead}'s lead over "
            f"{rival.short} is {likely}."
        )

    def _cautions(self) -> Iterator[str]:
        found = self._found
        if self._guesses and found.final:
            alone = self._beats_guessing(1)
            why = stricter_test(len(found.standings), "model") if alone else ""
            first, level = self._first, fmean(found.chance)
            yield guessing_line(first.short, self._metric, first.score, level, why)
        if found.final and self._first.asked:
            yield from needs_correction(found.run_of(self._first).result, self._first.short)
        if found.has_one_round:
            yield _ONE_ROUND
        if found.criterion.by and found.criterion.loss:
            yield NOT_ACCURACY

    def _beats_guessing(self, models: int) -> bool:
        return beats_guessing(self._first.marks, self._found.chance, models)

    def _compared(self, rival: "Standing") -> tuple[Gap, Metric] | None:
        """Return what `lvwb compare` finds on the same answers, as the rival's gap."""
        found = self._found
        by = "loss" if found.criterion.loss else "accuracy"
        try:
            track = compare(found.run_of(self._first), found.run_of(rival), by=by).tracks[0]
        except LvwbError:
            return None
        return track.overall, track.metric

    def _disagreement(self, rival: "Standing") -> str:
        """Say why, if a comparison of the leader and this rival would end in another way."""
        if not (compared := self._compared(rival)):
            return ""
        (gap, metric), is_out = compared, rival.state == "dropped"
        opening = "A comparison of these two alone"
        if gap.verdict == "equivalent":
            return (
                f"{opening} would call them as good as each other, because their gap is under "
                f"{metric.show_margin(DEFAULT_MARGIN)}. A race only looks for a winner."
            )
        if gap.verdict == ("worse" if is_out else "not enough evidence"):
            return ""
        ahead = self._first.short if gap.verdict == "worse" else rival.short
        ending = "be too close" if gap.verdict == "not enough evidence" else f"choose {ahead}"
        if metric.phrase != self._metric.phrase and not metric.counts_right:
            why = f"It goes by {metric.phrase}, and a race counts right answers."
        elif self._found.has_one_round:
            why = "A race needs more evidence, because it checks every pair."
        elif is_out:
            why = "It uses another test, which needs a few more questions here."
        else:
            why = "A race needs more evidence, because it checks every pair after every round."
        return f"{opening} would {ending}. {why}"

    def _to_settle(self, rival: "Standing") -> tuple[str, Step | None]:
        """Say how many more questions would settle it: in a race, or for a small gap in a sweep."""
        found, compared = self._found, self._compared(rival)
        left = found.in_state("undecided")
        plans, runs = [s.plan for s in left], list(map(found.run_of, left))
        if compared and _is_small(*compared):
            gap, metric = compared
            if gap.verdict == "equivalent" or not (more := questions_to_settle(gap, metric)):
                return "", None
            step = repeat_step("sweep", plans[:2], runs[:2], [found.track.name], more, found.flags)
            if step and step.action:  # the app's key would race them again
                text = f"Sweep the two, since a race cannot show a tie. {step.text}."
                step = dataclasses.replace(step, text=text, action=None, plans=())
            return f"About {more:,} more would probably show whether they are as good.", step
        if not (needed := found.units_to_drop(rival)):
            return "", None
        more = roughly(needed - found.asked)
        if found.has_one_round and compared:  # its test is a comparison's, and so is its estimate
            alone = questions_to_settle(*compared) or more
            more = alone if len(found.standings) == 2 else max(alone, more)
        step = repeat_step("race", plans, runs, [found.track.name], more, found.flags)
        if found.has_one_round:
            return f"About {more:,} more would probably settle it.", step
        return f"At this gap, about {more:,} more would settle it.", step

    def _drift(self) -> Step | None:
        left = [self._first, *self._rivals]
        return drift_step([s.plan for s in left], list(map(self._found.run_of, left)))

    def _other_way(self) -> Step:
        return self._drift() or EASIER


def _is_small(gap: Gap, metric: Metric) -> bool:
    return abs(gap.difference) < DEFAULT_MARGIN / 100 * margin_unit(metric, gap.a, gap.b)
