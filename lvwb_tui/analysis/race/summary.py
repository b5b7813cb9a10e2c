"""Writes a race, after one of its rounds, as a table, a sentence and JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean

from msgspec.structs import replace

from lvwb_tui.analysis.candidates import marks_of
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import beats_guessing, guessing_levels, is_lost, lost_note, share_right
from lvwb_tui.analysis.race.candidate import Candidate
from lvwb_tui.analysis.race.rules import Lead, Race
from lvwb_tui.analysis.study import Plot
from lvwb_tui.charts import Axis
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, counted, percent, points, points_range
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
    state: str  # won, racing, undecided, dropped or failed
    asked: int
    errors: int
    accuracy: float | None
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

    @property
    def titles(self) -> Sequence[str]:
        return (
            "Model",
            "State",
            "n",
            marks_of(self.standings[0].plan.suite).title,
            "Gap",
            "95%",
            "Behind",
        )

    @property
    def winner(self) -> str | None:
        return next((standing.name for standing in self._in("won")), None)

    @property
    def failures(self) -> list[str]:
        return [f"{s.name}: {s.error}" for s in self._in("failed")]

    @property
    def notes(self) -> list[str]:
        unit = self.track.unit
        notes = [lost_note(s.name, s.errors, s.asked, unit) for s in self.standings if s.errors]
        if self.chance:
            leader = next(s for s in self.standings if s.name == self.leader)
            shares = [share_right(own, marks_of(leader.plan.suite)) for own in leader.answers]
            if not beats_guessing(shares, self.chance, len(self.standings)):
                level = percent(fmean(self.chance))
                notes.append(
                    f"{leader.name} leads, but is not shown to beat the {level} that guessing "
                    "scores."
                )
        return notes

    @property
    def sentence(self) -> str:
        total = counted(len(self.track.tasks), self.track.unit)
        after = f"on {self.track.name} after {self.asked:,} of {total}"
        rivals = [s for s in self._in("racing", "undecided") if s.lead]
        clauses = [*map(self._level, rivals), *map(self._dropped, self._in("dropped"))]
        clauses += [f"{s.name} could not finish" for s in self._in("failed")]
        if self.winner:
            opening = f"{self.winner} wins {after}"
        else:
            opening = f"The race is {'undecided' if self.final else 'open'} {after}"
        return f"{opening}: {'; '.join(clauses)}." if clauses else f"{opening}."

    def rows(self) -> list[list[str]]:
        return [
            [s.name, s.state, f"{s.asked:,}", percent(s.accuracy), *_gap_cells(s)]
            for s in self.standings
        ]

    def plots(self) -> dict[str, Plot]:
        """Plot each model's interval against the one ahead. It is dropped once that clears 0."""
        leads = [(s.name, s.lead) for s in self.standings if s.lead]
        if not leads:
            return {}
        return {"Points behind, with the 95% interval": lambda width, _: _bars(leads, width)}

    def against_best(self, row: int) -> tuple[LoadedRun, LoadedRun]:
        marked = [s for s in self.standings if s.predictions]
        best = next((s for s in marked if s.name == self.leader), None)
        others = sorted((s for s in marked if s is not best), key=lambda s: -(s.accuracy or 0))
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
            "winner": self.winner,
            "models": [_standing_json(standing) for standing in self.standings],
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
        gap, interval = _gap_cells(standing)[:2]
        return f"({gap} points, 95% {interval}, {counted(standing.lead.over, self.track.unit)})"


def _loaded_run(standing: Standing, workload: Workload, track: Track) -> LoadedRun:
    """Build a result, which is never saved, from the items that the model was asked."""
    assert standing.model
    tracks = {track.name: track.summarise(standing.predictions)}
    plan, now = replace(standing.plan, name=standing.name), datetime.now(UTC).isoformat()
    result = new_result(plan, workload, standing.model, tracks, now, {})
    return LoadedRun(result, journal_path(), standing.predictions)


def race_summary(
    race: Race, candidates: Sequence[Candidate], workload: Workload, track: Track, *, final: bool
) -> RaceSummary:
    names = {candidate.state: candidate.name for candidate in candidates}
    leader = race.running[0]

    def standing(candidate: Candidate) -> Standing:
        state = candidate.state
        ahead = state.behind or leader
        lead = None if candidate.error or state is ahead else race.lead(ahead, state)
        left = "won" if state is race.winner else "undecided" if final else "racing"
        return Standing(
            name=candidate.name,
            plan=candidate.plan,
            model=candidate.model,
            state="failed" if candidate.error else "dropped" if state.behind else left,
            asked=len(state.marks),
            errors=sum(map(is_lost, candidate.answers)),
            accuracy=state.accuracy,
            behind=names[ahead] if lead else "",
            lead=lead,
            error=candidate.error,
            answers=tuple(candidate.answers),
        )

    standings = [standing(candidate) for candidate in candidates]
    first = next(s for s in standings if s.name == names[leader])
    run = _loaded_run(first, workload, track) if first.answers else None
    return RaceSummary(
        chance=guessing_levels(run, first.answers) if run else (),
        workload=workload,
        track=track,
        asked=race.asked,
        leader=names[leader],
        final=final,
        standings=standings,
    )


def _gap(lead: Lead) -> tuple[float, tuple[float, float]]:
    """Turn a lead into the gap of the model behind, as `compare` gives it."""
    return -lead.difference, (-lead.interval[1], -lead.interval[0])


def _gap_cells(standing: Standing) -> list[str]:
    if not standing.lead:
        return [NOTHING, NOTHING, ""]
    difference, interval = _gap(standing.lead)
    return [points(difference), points_range(interval), standing.behind]


def _bars(leads: Sequence[tuple[str, Lead]], width: int) -> list[str]:
    room = min(max(len(name) for name, _ in leads), width // 3)
    axis = Axis.around_zero([lead.interval for _, lead in leads], max(21, width - room - 2) | 1)
    lines = []
    for name, lead in leads:
        short = name if len(name) <= room else f"…{name[1 - room :]}"
        lines.append(f"{short:<{room}} {axis.gap_bar(*_gap(lead))}".rstrip())
    half = axis.width // 2
    return [*lines, f"{'':<{room + 1}}{points(axis.low):<{half}}0{points(axis.high):>{half}}"]


def _standing_json(standing: Standing) -> dict[str, object]:
    gap = None
    if lead := standing.lead:
        difference, interval = _gap(lead)
        gap = {
            "against": standing.behind,
            "n": lead.over,
            "left_out": 0,  # errors count as not right; the key stays for scripts that read it
            "difference": round(difference, 4) + 0.0,
            "interval": [round(end, 4) for end in interval],
        }
    return {
        "name": standing.name,
        "model": standing.model.label if standing.model else None,
        "state": standing.state,
        "asked": standing.asked,
        "errors": standing.errors,
        "careful_accuracy": None if standing.accuracy is None else round(standing.accuracy, 4),
        "gap": gap,
        "error": str(standing.error) if standing.error else None,
    }
