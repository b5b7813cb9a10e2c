"""Writes a race, after one of its rounds, as a table, a sentence and JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean

from msgspec.structs import replace

from lvwb_scorer.differences import beats_guessing
from lvwb_tui.analysis.candidates import marks_of
from lvwb_tui.analysis.criterion import Criterion
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import guessing_levels, is_lost, lost_note, share_right, stricter_test
from lvwb_tui.analysis.race.candidate import Candidate
from lvwb_tui.analysis.race.rules import Lead, Race
from lvwb_tui.analysis.study import Plot
from lvwb_tui.charts import Axis
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, counted, percent
from lvwb_tui.metrics import Metric
from lvwb_tui.plan import Plan
from lvwb_tui.records import ModelRecord, Prediction
from lvwb_tui.run.runner import new_result
from lvwb_tui.store.journal import journal_path
from lvwb_tui.suites.base import Track, Workload


@dataclass(frozen=True, kw_only=True)
class Standing:
    name: str
    plan: Plan
    model: ModelRecord | None
    state: str  # won, racing, undecided, no verdict, dropped or failed
    asked: int
    errors: int
    score: float | None
    behind: str  # the model that dropped it, or else the leader
    lead: Lead | None  # of that model over this one
    error: LvwbError | None
    answers: Sequence[Sequence[Prediction]]  # by item or case

    @property
    def predictions(self) -> list[Prediction]:
        return [prediction for unit in self.answers for prediction in unit]


@dataclass(frozen=True, kw_only=True)
class RaceSummary:
    workload: Workload
    track: Track
    asked: int
    leader: str
    final: bool
    standings: Sequence[Standing]
    chance: Sequence[float]  # what a trivial reply scores on each unit that the leader was asked
    criterion: Criterion

    @property
    def metric(self) -> Metric:
        loss = self.criterion.loss
        return loss.metric if loss else marks_of(self.standings[0].plan.suite)

    @property
    def titles(self) -> Sequence[str]:
        rival = "Behind" if self.criterion.by else "Against"
        return "Model", "State", "n", self.metric.title, "Gap", "95%", rival

    @property
    def winner(self) -> str | None:
        return next((standing.name for standing in self._in("won")), None)

    @property
    def failures(self) -> list[str]:
        return [f"{s.name}: {s.error}" for s in self._in("failed")]

    @property
    def notes(self) -> list[str]:
        unit, lossy = self.track.unit, [s for s in self.standings if s.errors]
        notes = self.criterion.notes
        notes += [lost_note(s.name, s.errors, s.asked, unit, self.metric) for s in lossy]
        if self.chance:
            leader = next(s for s in self.standings if s.name == self.leader)
            shares = [share_right(own, self.metric) for own in leader.answers]
            if not beats_guessing(shares, self.chance, len(self.standings)):
                level = percent(fmean(self.chance))
                alone = beats_guessing(shares, self.chance)
                why = f": {stricter_test(len(self.standings), 'model')}" if alone else ""
                notes.append(
                    f"{leader.name} leads, but is not shown to beat the {level} that guessing "
                    f"scores{why}."
                )
        return notes

    @property
    def sentence(self) -> str:
        total = counted(len(self.track.tasks), self.track.unit)
        if not self.criterion.by:
            return f"These are the losses on {self.asked:,} of {total}. {self.criterion.closing}"
        by = "by loss " if self.criterion.loss else ""
        after = f"{by}on {self.track.name} after {self.asked:,} of {total}"
        rivals = [s for s in self._in("racing", "undecided") if s.lead]
        clauses = [*map(self._level, rivals), *map(self._dropped, self._in("dropped"))]
        clauses += [f"{s.name} could not finish" for s in self._in("failed")]
        if self.winner:
            opening = f"{self.winner} wins {after}"
        else:
            opening = f"The race is {'undecided' if self.final else 'open'} {after}"
        found = f"{opening}: {'; '.join(clauses)}" if clauses else opening
        return f"{found}. {self.criterion.closing}".rstrip()

    def rows(self) -> list[list[str]]:
        return [
            [s.name, s.state, f"{s.asked:,}", self.metric.show(s.score), *self._gap_cells(s)]
            for s in self.standings
        ]

    def plots(self) -> dict[str, Plot]:
        """Plot each model's interval against the one ahead. It is dropped once that clears 0."""
        leads = [(s.name, s.lead) for s in self.standings if s.lead]
        if not leads:
            return {}
        what = f"More {self.metric.phrase}" if self.criterion.loss else "Points behind"
        return {f"{what}, with the 95% interval": lambda width, _: _bars(leads, self.metric, width)}

    def against_best(self, row: int) -> tuple[LoadedRun, LoadedRun]:
        marked = [s for s in self.standings if s.predictions]
        best = next((s for s in marked if s.name == self.leader), None)
        others = [s for s in marked if s is not best]
        others.sort(key=lambda s: -self.metric.sign * (s.score or 0))
        chosen = self.standings[row]
        if not (best and others and chosen.predictions):
            raise LvwbError("There are no replies to compare yet.", "Choose another row, or wait.")
        other = others[0] if chosen is best else chosen
        a, b = (_loaded_run(standing, self.workload, self.track) for standing in (best, other))
        return a, b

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
        }

    def _in(self, *states: str) -> list[Standing]:
        return [standing for standing in self.standings if standing.state in states]

    def _level(self, standing: Standing) -> str:
        return f"{standing.name} is not shown to be behind {standing.behind} {self._why(standing)}"

    def _dropped(self, standing: Standing) -> str:
        whom = "it" if standing.behind == self.winner else standing.behind
        return f"{standing.name} is behind {whom} {self._why(standing)}"

    def _why(self, standing: Standing) -> str:
        assert standing.lead
        gap, interval = self._gap_cells(standing)[:2]
        units = counted(standing.lead.over, self.track.unit)
        return f"({gap} {self.metric.gap_unit}, 95% {interval}, {units})"

    def _gap_cells(self, standing: Standing) -> list[str]:
        if not standing.lead:
            return [NOTHING, NOTHING, ""]
        metric = self.metric
        difference, interval = _gap(standing.lead, metric)
        return [metric.show_gap(difference), metric.show_gap_interval(interval), standing.behind]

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
        return {
            "name": standing.name,
            "model": standing.model.label if standing.model else None,
            "state": standing.state,
            "asked": standing.asked,
            "errors": standing.errors,
            "careful_accuracy": None if by_loss else score,
            "loss": score if by_loss else None,
            "gap": gap,
            "error": str(standing.error) if standing.error else None,
        }


def _loaded_run(standing: Standing, workload: Workload, track: Track) -> LoadedRun:
    """Build a result, which is never saved, from the items that the model was asked."""
    assert standing.model
    tracks = {track.name: track.summarise(standing.predictions)}
    plan, now = replace(standing.plan, name=standing.name), datetime.now(UTC).isoformat()
    result = new_result(plan, workload, standing.model, tracks, now, {})
    return LoadedRun(result, journal_path(), standing.predictions)


def race_summary(
    race: Race,
    candidates: Sequence[Candidate],
    workload: Workload,
    track: Track,
    criterion: Criterion,
    *,
    final: bool,
) -> RaceSummary:
    names = {candidate.state: candidate.name for candidate in candidates}
    leader = race.running[0]

    def standing(candidate: Candidate) -> Standing:
        state = candidate.state
        ahead = state.behind or leader
        lead = None if candidate.error or state is ahead else race.rule.lead(ahead, state)
        ending = "undecided" if criterion.by else "no verdict"
        left = "won" if state is race.winner else ending if final else "racing"
        return Standing(
            name=candidate.name,
            plan=candidate.plan,
            model=candidate.model,
            state="failed" if candidate.error else "dropped" if state.behind else left,
            asked=len(state.marks),
            errors=sum(map(is_lost, candidate.answers)),
            score=state.score,
            behind=names[ahead] if lead else "",
            lead=lead,
            error=candidate.error,
            answers=tuple(candidate.answers),
        )

    standings = [standing(candidate) for candidate in candidates]
    first = next(s for s in standings if s.name == names[leader])
    run = _loaded_run(first, workload, track) if first.answers and not criterion.loss else None
    return RaceSummary(
        chance=guessing_levels(run, first.answers) if run else (),
        workload=workload,
        track=track,
        asked=race.asked,
        leader=names[leader],
        final=final,
        standings=standings,
        criterion=criterion,
    )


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
