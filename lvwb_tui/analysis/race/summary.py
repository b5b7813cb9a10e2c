"""Writes a race, after one of its rounds, as lanes, a table and JSON."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

from lvwb_tui.analysis.candidates import marks_of
from lvwb_tui.analysis.compare.losses import unit_noun
from lvwb_tui.analysis.criterion import Criterion
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import (
    guessing_levels,
    is_lost,
    lost_note,
    share_interval,
    share_right,
    units_until,
)
from lvwb_tui.analysis.race.candidate import Candidate
from lvwb_tui.analysis.race.results import raced_run, save_raced
from lvwb_tui.analysis.race.rules import CandidateState, Lead, OneRoundRule, Race, Rule
from lvwb_tui.analysis.race.standing import Standing
from lvwb_tui.analysis.study import Lane, Plot, named, prose
from lvwb_tui.analysis.verdicts.base import Bar, Verdict
from lvwb_tui.analysis.verdicts.races import race_verdict
from lvwb_tui.analysis.verdicts.study_words import questions
from lvwb_tui.charts import Axis
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING
from lvwb_tui.metrics import Interval, Metric
from lvwb_tui.suites.base import Track, Workload

_STATES = {"undecided": "still in", "racing": "still in", "dropped": "out"}


@dataclass(frozen=True, kw_only=True)
class RaceSummary:
    workload: Workload
    track: Track
    metric: Metric
    asked: int
    leader: str
    final: bool
    standings: Sequence[Standing]
    criterion: Criterion
    rule: Rule
    flags: Sequence[str]  # those of the race itself, for a command that repeats it
    order: Sequence[int]  # the places of the track's tasks, as they are asked
    candidates: Mapping[str, Candidate]  # by name, as they were after this round

    @property
    def titles(self) -> Sequence[str]:
        asked = f"{unit_noun(self.track.unit).capitalize()}s"
        rival = "Behind" if self.criterion.by else "Against"
        return "Model", "State", asked, self.metric.heading, "Gap", "Likely range", rival

    @property
    def winner(self) -> str | None:
        return next((standing.name for standing in self.in_state("won")), None)

    @property
    def has_one_round(self) -> bool:
        return isinstance(self.rule, OneRoundRule)

    @property
    def failures(self) -> list[str]:
        return [f"{s.short}: {s.error}" for s in self.in_state("failed")]

    @property
    def notes(self) -> list[str]:
        unit, lossy = unit_noun(self.track.unit), [s for s in self.standings if s.errors]
        lost = [lost_note(s.short, s.errors, s.asked, unit, self.metric) for s in lossy]
        return [*self.criterion.notes, *lost]

    @cached_property
    def verdict(self) -> Verdict:
        return race_verdict(self)

    @property
    def sentence(self) -> str:
        return prose(self.verdict)

    @cached_property
    def chance(self) -> Sequence[float]:
        """What a trivial reply scores on each unit that the leader was asked."""
        first = self.ranked[0]
        if self.criterion.loss or not first.answers:
            return ()
        return guessing_levels(self.run_of(first), first.answers)

    @cached_property
    def ranked(self) -> list[Standing]:
        """The leader first, then those still in, then the others by how long they lasted."""

        def rank(s: Standing) -> tuple[bool, bool, bool, int, float]:
            merit = self.metric.sign * (s.score or 0)
            failed, out = s.state == "failed", s.state == "dropped"
            return s.name != self.leader, failed, out, -s.asked, -merit

        return sorted(self.standings, key=rank)

    @cached_property
    def lanes(self) -> list[Lane]:
        return list(map(self._lane, self.ranked))

    @property
    def runs(self) -> list[LoadedRun]:
        return [self.run_of(standing) for standing in self.ranked if standing.answers]

    def run_of(self, standing: Standing) -> LoadedRun:
        return named(self._runs[standing.name], standing.short)

    def save(self) -> list[Path]:
        """Save each model's answers so far. Those asked the same items share a board."""
        if not self._runs:
            raise LvwbError("There are no answers to save yet.", "Wait for the first round.")
        return [save_raced(self.candidates[name], run) for name, run in self._runs.items()]

    def units_to_drop(self, rival: Standing) -> int | None:
        """Estimate the items in all after which the leader would drop this rival."""

        def drops(copies: int) -> bool:
            ahead, behind = (
                CandidateState(list(s.marks) * copies, list(s.weights) * copies)
                for s in (self.ranked[0], rival)
            )
            return self.rule.is_ahead(ahead, behind)

        return units_until(self.asked, drops)

    def in_state(self, *states: str) -> list[Standing]:
        return [standing for standing in self.ranked if standing.state in states]

    def short_of(self, name: str) -> str:
        return next(standing.short for standing in self.standings if standing.name == name)

    def rows(self) -> list[list[str]]:
        def scores(s: Standing) -> list[str]:
            return [f"{s.asked:,}", self.metric.show(s.score), *self._gap_cells(s)]

        return [[s.short, _STATES.get(s.state, s.state), *scores(s)] for s in self.standings]

    def plots(self) -> dict[str, Plot]:
        """Plot each model's interval against the one ahead. It is dropped once that clears 0."""
        leads = [(s.short, s.lead) for s in self.ranked if s.lead]
        if not leads:
            return {}
        what = f"More {self.metric.phrase}" if self.criterion.loss else "Points behind"
        return {f"{what}, with the likely range": lambda width, _: _bars(leads, self.metric, width)}

    def against_best(self, row: int) -> tuple[LoadedRun, LoadedRun]:
        best, *others = self.ranked
        others, chosen = [s for s in others if s.answers], self.standings[row]
        if not (best.answers and others and chosen.answers):
            raise LvwbError("There are no replies to compare yet.", "Choose another row, or wait.")
        return self.run_of(best), self.run_of(others[0] if chosen is best else chosen)

    def as_json(self) -> dict[str, object]:
        return {
            "track": self.track.name,
            "unit": self.track.unit,
            "data": self.workload.data.name,
            "seed": self.standings[0].plan.seed,
            "asked": self.asked,
            "available": len(self.track.tasks),
            "chance": round(fmean(self.chance), 4) if self.chance else None,
            "by": self.criterion.by,
            "winner": self.winner,
            "models": [self._standing_json(standing) for standing in self.standings],
            "notes": self.notes,
            "sentence": self.sentence,
            "conclusion": self.verdict.as_json(),
        }

    @cached_property
    def _runs(self) -> dict[str, LoadedRun]:
        answered = {name: one for name, one in self.candidates.items() if one.answers}
        return {name: raced_run(one, self.workload, self.order) for name, one in answered.items()}

    def _lane(self, standing: Standing) -> Lane:
        asked = questions(standing.asked, self.track.unit)
        leads = standing.name == self.leader and standing.asked and self.criterion.by
        note = {"dropped": f"out after {standing.asked:,}", "won": "wins"}.get(standing.state)
        note = note or _STATES.get(standing.state, standing.state)
        detail = asked
        if standing.error:
            detail = standing.error.cause
        elif standing.lead:
            gap, likely, rival = self._gap_cells(standing)
            detail = f"{gap} {self.metric.gap_unit} against {rival} ({likely}) on {asked}"
        bar = Bar(
            standing.short,
            self.metric,
            standing.score,
            self._interval(standing),
            fmean(self.chance) if self.chance else None,
            "leads" if leads and note == "still in" else note,
            is_model=True,
        )
        out = standing.state in ("dropped", "failed")
        return Lane(self.standings.index(standing), bar, out, detail)

    def _interval(self, standing: Standing) -> Interval:
        """Return a score's likely range. A loss takes the width of its paired gap's range."""
        if (score := standing.score) is None:
            return (self.ranked[0].score or 0,) * 2
        if not self.criterion.loss:
            return share_interval(standing.marks)
        low, high = standing.lead.interval if standing.lead else (0, 0)
        return max(0, score - (high - low) / 2), score + (high - low) / 2

    def _gap_cells(self, standing: Standing) -> list[str]:
        if not standing.lead:
            return [NOTHING, NOTHING, ""]
        metric, rival = self.metric, self.short_of(standing.behind)
        difference, interval = _gap(standing.lead, metric)
        return [metric.show_gap(difference), metric.show_gap_interval(interval), rival]

    def _standing_json(self, standing: Standing) -> dict[str, object]:
        metric, by_loss, gap = self.metric, bool(self.criterion.loss), None
        if lead := standing.lead:
            difference, interval = _gap(lead, metric)
            rival = next(s for s in self.standings if s.name == standing.behind)
            gap = {
                "against": standing.behind,
                "n": lead.over,
                "left_out": min(standing.asked, rival.asked) - lead.over,
                "difference": metric.rounded(difference) + 0.0,
                "interval": [metric.rounded(end) for end in interval],
            }
        score = None if standing.score is None else metric.rounded(standing.score)
        marks = marks_of(standing.plan.suite)
        right = [] if by_loss else [share_right(unit, marks) for unit in standing.answers]
        return {
            "name": standing.name,
            "model": standing.model.label if standing.model else None,
            "state": standing.state,
            "asked": standing.asked,
            "errors": standing.errors,
            "careful_accuracy": marks.rounded(fmean(right)) if right else None,
            "loss": score if by_loss else None,
            **({"chrf": score} if metric == self.track.graded else {}),
            "gap": gap,
            "error": str(standing.error) if standing.error else None,
        }


def standings_of(
    race: Race, candidates: Sequence[Candidate], shorts: Sequence[str], ending: str
) -> list[Standing]:
    """Describe each model. `ending` is the state of those that are still in."""
    names = {candidate.state: candidate.name for candidate in candidates}

    def standing(candidate: Candidate, short: str) -> Standing:
        state = candidate.state
        ahead = state.behind or race.running[0]
        lead = None if candidate.error or state is ahead else race.rule.lead(ahead, state)
        left = "won" if state is race.winner else ending
        return Standing(
            name=candidate.name,
            short=short,
            plan=candidate.plan,
            model=candidate.model,
            state="failed" if candidate.error else "dropped" if state.behind else left,
            errors=sum(map(is_lost, candidate.answers)),
            behind=names[ahead] if lead else "",
            lead=lead,
            error=candidate.error,
            answers=tuple(candidate.answers),
            marks=tuple(state.marks),
            weights=tuple(state.weights),
        )

    return list(map(standing, candidates, shorts))


def snapshot(candidate: Candidate) -> Candidate:
    """Copy a candidate, so that later rounds leave a summary as it is."""
    kept = copy.copy(candidate)
    kept.answers = list(candidate.answers)
    return kept


def _gap(lead: Lead, metric: Metric) -> tuple[float, tuple[float, float]]:
    """Turn a lead into the gap of the model behind, as `compare` gives it."""
    low, high = sorted(-metric.sign * end for end in lead.interval)
    return -metric.sign * lead.difference, (low, high)


def _bars(leads: Sequence[tuple[str, Lead]], metric: Metric, width: int) -> list[str]:
    room = min(max(len(name) for name, _ in leads), width // 3)
    axis = Axis.around_zero([lead.interval for _, lead in leads], max(21, width - room - 2) | 1)
    lines = []
    for name, lead in leads:
        short = name if len(name) <= room else f"…{name[1 - room :]}"
        lines.append(f"{short:<{room}} {axis.gap_bar(*_gap(lead, metric))}".rstrip())
    half = axis.width // 2
    low, high = metric.show_gap(axis.low), metric.show_gap(axis.high)
    return [*lines, f"{'':<{room + 1}}{low:<{half}}0{high:>{half}}"]
