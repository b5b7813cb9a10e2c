"""Writes a sweep's runs so far as a table, plots, a verdict and JSON."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean

from msgspec.structs import replace

from lvwb_tui.analysis.candidates import candidate_names, short_names, study_flags
from lvwb_tui.analysis.compare.text import gap_json
from lvwb_tui.analysis.criterion import AUTO, Criterion, choose_criterion, holds_loss
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import share_interval
from lvwb_tui.analysis.study import Plot, named, prose
from lvwb_tui.analysis.sweep.choice import choose, rounded_sizes
from lvwb_tui.analysis.sweep.costs import Costs, rate
from lvwb_tui.analysis.sweep.drifts import Drifts
from lvwb_tui.analysis.sweep.evidence import Evidence, LossEvidence
from lvwb_tui.analysis.sweep.fallback import Fallback
from lvwb_tui.analysis.sweep.findings import Findings
from lvwb_tui.analysis.sweep.notes import guessing_notes, left_out_notes, score_note
from lvwb_tui.analysis.sweep.pool import accuracy_tracks, graded_metric, pool, shared_tracks
from lvwb_tui.analysis.sweep.prompts import Prompts
from lvwb_tui.analysis.sweep.speeds import speed_of
from lvwb_tui.analysis.sweep.steps import step_plot
from lvwb_tui.analysis.verdicts.base import Bar, Verdict
from lvwb_tui.analysis.verdicts.drifts import KL
from lvwb_tui.analysis.verdicts.judges import heeding_judges
from lvwb_tui.analysis.verdicts.study_words import (
    BOTH,
    MODELS,
    PROMPTS,
)
from lvwb_tui.analysis.verdicts.sweeps import sweep_verdict, unranked_verdict
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, byte_size, percent
from lvwb_tui.metrics import Metric
from lvwb_tui.plan import Plan
from lvwb_tui.records import Result
from lvwb_tui.suites.registry import suite_of

Outcome = LoadedRun | LvwbError | None
"""None: not run yet."""
_FRONT = "Best for its"  # size, length or speed: the Pareto fronts that a model is on
_VERDICTS = {"not enough evidence": "too close", "equivalent": "as good"}


class SweepSummary:
    """A sweep so far. `row` is a place among all models, and `run` among those with a result."""

    def __init__(
        self,
        plans: Sequence[Plan],
        outcomes: Sequence[Outcome],
        metric: Metric,
        margin: float,
        saved: Sequence[Result] = (),
        *,
        by: str = AUTO,
        steps: Sequence[int | None] = (),  # by row
        drifts: Drifts | None = None,
        prompts: Prompts | None = None,  # if wordings or shot counts are compared
    ) -> None:
        self._plans, self._outcomes, self._margin = plans, tuple(outcomes), margin
        models = [one.result.model if isinstance(one, LoadedRun) else None for one in outcomes]
        self._names = short_names(plans, models)
        self._json_names = candidate_names(plans)  # these stay as the user typed them
        self._rows = [row for row, found in enumerate(outcomes) if isinstance(found, LoadedRun)]
        self._runs = [found for found in outcomes if isinstance(found, LoadedRun)]
        self._sizes = [run.result.model.size_bytes for run in self._runs]
        sizes = rounded_sizes(self._sizes)
        self._costs = prompts.costs(self._rows, sizes) if prompts else sizes
        self._prompts = prompts
        self._words = MODELS if not prompts else PROMPTS if prompts.one_model else BOTH
        by_run = enumerate(steps[row] for row in self._rows if steps)
        self._steps = {run: step for run, step in by_run if step is not None}
        self._by, self._criterion = by, _criterion(self._runs, by)
        self._loss = loss = self._criterion.loss
        self._marks, self._metric = (
            metric,
            loss.metric if loss else graded_metric(self._runs) or metric,
        )
        pooled = pool(self._runs, metric, loss) if self._runs else None
        self._pool = pooled if pooled and pooled.n > bool(loss) else None  # a t-test needs two
        tests = LossEvidence if loss else Evidence
        self._evidence = evidence = tests(self._pool, margin, self._metric) if self._pool else None
        self.choice = choose(evidence, self._costs) if evidence else None
        # Without a verdict, the choice serves only to order the models and to give their gaps.
        self._judged = bool(self._criterion.by) and not (loss and len(self._runs) < 2)
        self._drifts = drifts or Drifts()
        tracks = self._pool.tracks if self._pool else ()
        self._has_accuracy = bool(tracks) and tracks[0] in accuracy_tracks(self._runs)
        self._speeds = [speed_of(run, tracks, saved) for run in self._runs]
        self._scores = evidence.scores if evidence else []
        lengths = (
            [prompts.lengths[r] for r in self._rows] if prompts and prompts.one_model else None
        )
        self._plotted = (
            Costs(evidence, self._sizes, lengths, self._speeds, judged=self._judged)
            if evidence
            else None
        )

    @property
    def titles(self) -> Sequence[str]:
        scores = [self._marks.heading] if self._loss and self._has_accuracy else []
        scores += [self._metric.heading, "Gap", "Likely range", "Verdict"]
        kl = [KL.title] if self._drifts.by_run else []
        costs = {MODELS: ["Size"], PROMPTS: ["Length"], BOTH: ["Size", "Length"]}[self._words]
        front = [_FRONT] if self._has_front else []
        return "#", self._words.noun.capitalize(), *costs, "Per minute", *scores, *kl, *front

    @property
    def failures(self) -> list[str]:
        pairs = zip(self._names, self._outcomes, strict=True)
        return [f"{name}: {found}" for name, found in pairs if isinstance(found, LvwbError)]

    @property
    def notes(self) -> list[str]:
        return list(self._notes())

    @cached_property
    def verdict(self) -> Verdict:
        waiting = self._outcomes.count(None)
        if not (self.choice and self._evidence):
            return unranked_verdict(self._words, len(self._runs), waiting, by_loss=bool(self._loss))
        prompts = self._prompts
        findings = Findings(
            choice=self.choice,
            evidence=self._evidence,
            criterion=self._criterion,
            flags=study_flags(self._by, self._margin),
            judged=self._judged,
            fallback=self._fallback,
            words=self._words,
            runs=self._runs,
            plans=[self._plans[row] for row in self._rows],
            names=list(map(self._name, range(len(self._runs)))),
            costs=self._costs,
            wordings=list(map(prompts.described, self._rows)) if prompts else [],
            steps=self._steps,
            bars=list(map(self._bar, self._ranked)),
            waiting=waiting,
            failed=len(self.failures),
        )
        return heeding_judges(sweep_verdict(findings), (run.result for run in self._runs))

    @property
    def sentence(self) -> str:
        return prose(self.verdict)

    @property
    def runs(self) -> list[LoadedRun]:
        return [named(self._runs[run], self._name(run)) for run in self._ranked]

    def rows(self) -> list[list[str]]:
        return [[str(row + 1), name, *self._cells(row)] for row, name in enumerate(self._names)]

    def plots(self) -> dict[str, Plot]:
        plots, numbers = {}, [row + 1 for row in self._rows]
        if self._evidence and len(set(self._steps.values())) > 1:
            plots = step_plot(self._evidence, self._steps, numbers)
        return plots | (self._plotted.plots(numbers) if self._plotted and self._plots_costs else {})

    def against_best(self, row: int) -> tuple[LoadedRun, LoadedRun]:
        if not (self.choice and self.choice.gaps and row in self._rows):
            raise LvwbError("That needs two finished runs.", "Choose another row, or wait.")
        run, best = self._rows.index(row), self.choice.best
        second = max(self.choice.gaps, key=lambda run: self._metric.sign * self._scores[run])
        a, b = (named(self._runs[n], self._name(n)) for n in (best, second if run == best else run))
        return a, b

    def as_json(self) -> dict[str, object]:
        choice, pooled = self.choice if self._judged else None, self._pool
        doubt = choice.doubt if choice else None
        pick, decided_by = choice.pick if choice else None, str(self._criterion.by)
        if self._fallback:
            pick, decided_by = self._fallback.pick, "drift"

        def name(run: int | None) -> str | None:
            return None if run is None else self._json_names[self._rows[run]]

        return {
            "tracks": pooled.tracks if pooled else [],
            "n": pooled.n if pooled else 0,
            "chance": round(fmean(pooled.chance), 4) if pooled and self._has_accuracy else None,
            "by": self._criterion.by,
            "margin": self._margin,
            "best": name(choice.best if choice else None),
            "recommended": name(pick),
            "decided_by": None if pick is None else decided_by,
            "max_kl": self._drifts.max_kl if self._drifts.by_run else None,
            "safe": name(choice.safe if choice else None),
            "unsettled": name(doubt.run if doubt else None),
            "n_needed": doubt.units_needed if doubt else None,
            "n_needed_to_beat_chance": choice.units_to_beat_chance if choice else None,
            "models": [self._model_json(row) for row in range(len(self._names))],
            "notes": self.notes,
            "sentence": self.sentence,
            "conclusion": self.verdict.as_json(),
        }

    def _name(self, run: int) -> str:
        return self._names[self._rows[run]]

    @property
    def _has_front(self) -> bool:
        return bool(self._plotted and self._plotted.have_front)

    @property
    def _plots_costs(self) -> bool:
        """Whether size and speed are plotted. The checkpoints of one lineage cost the same."""
        alike = self._loss and len(set(self._costs)) == 1 and len(set(self._steps.values())) > 1
        return bool(self._plotted and self._plotted.are_known) and not alike

    @property
    def _ranked(self) -> list[int]:
        """The runs, the best first."""
        runs, evidence = range(len(self._runs)), self._evidence
        return sorted(runs, key=evidence.merit, reverse=True) if evidence else list(runs)

    @cached_property
    def _fallback(self) -> Fallback | None:
        """The choice by drift, if drift was measured and the scores recommend no model."""
        choice, evidence = self.choice, self._evidence
        if not (choice and evidence and self._judged and choice.pick is None):
            return None
        found = self._drifts
        return Fallback(found, evidence, choice, self._sizes) if found.by_run else None

    def _bar(self, run: int) -> Bar:
        assert self.choice
        assert self._pool
        score, gap, size = self._scores[run], self.choice.gaps.get(run), self._sizes[run]
        if self._loss:  # the gap's interval is paired, and so far narrower than the loss's own
            reach = gap.interval[1] - gap.difference if gap else 0
            interval, guess = (max(0, score - reach), score + reach), None
        else:
            interval, guess = share_interval(self._pool.shares(run)), fmean(self._pool.chance)
        cost = [byte_size(size)] if size and self._words is not PROMPTS else []
        note = ", ".join([*cost, self._verdict(run)])
        return Bar(self._name(run), self._metric, score, interval, guess, note, is_model=True)

    def _verdict(self, run: int) -> str:
        assert self.choice
        if not self._judged:
            return "no verdict"
        gap = self.choice.gaps.get(run)
        is_worse = gap and gap.verdict == "worse" and not self._loss
        if not (self.choice.above_chance[run] or is_worse):
            return "too many errors" if self._loss else "may be guessing"
        return _VERDICTS.get(gap.verdict, gap.verdict) if gap else "best"

    def _cells(self, row: int) -> list[str]:
        if not (self.choice and self._pool and row in self._rows):
            state = "failed" if isinstance(self._outcomes[row], LvwbError) else ""
            return [{"Verdict": state, _FRONT: ""}.get(title, NOTHING) for title in self.titles[2:]]
        run, metric = self._rows.index(row), self._metric
        size, speed, gap = self._sizes[run], self._speeds[run], self.choice.gaps.get(run)
        fronts = ", ".join(self._fronts_of(run))
        return [
            *([byte_size(size) if size else NOTHING] if self._words is not PROMPTS else []),
            *([f"{self._prompts.lengths[row]:,}"] if self._prompts else []),
            rate(speed.per_minute) if speed else NOTHING,
            *([percent(self._pool.accuracy(run))] if self._loss and self._has_accuracy else []),
            metric.show(self._scores[run]),
            metric.show_gap(gap.difference) if gap else NOTHING,
            metric.show_gap_interval(gap.interval) if gap else NOTHING,
            self._verdict(run),
            *([self._drifts.cell(run)] if self._drifts.by_run else []),
            *([fronts] if self._has_front else []),
        ]

    def _fronts_of(self, run: int) -> list[str]:
        return self._plotted.fronts_of(run) if self._plotted else []

    def _notes(self) -> Iterator[str]:
        if not ((evidence := self._evidence) and self.choice and self._plotted):
            return
        noun, names = self._words.noun, [self._names[row] for row in self._rows]
        yield score_note(evidence, noun)
        yield from self._prompts.notes if self._prompts else ()
        yield from self._criterion.notes
        if self._judged and not self._loss:
            yield from guessing_notes(evidence, self.choice, names, noun)
        yield from self._drifts.notes
        yield from left_out_notes(evidence, self._runs, names, noun)
        if self._plots_costs and self._judged and not self._has_front:
            yield f"The plots mark no {noun} as the best for its cost, since the gaps may be luck."
        yield from self._plotted.speed_notes(noun)

    def _model_json(self, row: int) -> dict[str, object]:
        found = self._outcomes[row]
        error = str(found) if isinstance(found, LvwbError) else None
        fields: dict[str, object] = {"name": self._json_names[row], "error": error}
        fields |= self._prompts.json_of(row) if self._prompts else {}
        if not isinstance(found, LoadedRun):
            return fields
        run, result = self._rows.index(row), found.result
        fields |= {"model": result.model.label, "run_id": result.run_id, "file": str(found.path)}
        if not (self.choice and self._pool):
            return fields
        speed, gap = self._speeds[run], self.choice.gaps.get(run)
        if gap and not self._judged:
            gap = replace(gap, verdict="no verdict")
        accuracy = round(self._pool.accuracy(run), 4) if self._has_accuracy else None
        return fields | {
            "step": self._steps.get(run),
            "size_bytes": self._sizes[run] or None,
            "per_minute": round(speed.per_minute, 2) if speed else None,
            "errors": self._pool.lost[run],
            "careful_accuracy": accuracy,
            "loss": self._metric.rounded(self._scores[run]) if self._loss else None,
            **({"chrf": round(fmean(self._pool.grades[run]), 4)} if self._pool.grades else {}),
            "beats_chance": None if self._loss else self.choice.above_chance[run],
            "gap": gap_json(gap, self._metric) if gap else None,
            "pareto": self._fronts_of(run),
            **self._drifts.json_of(run),
        }


def _criterion(runs: Sequence[LoadedRun], by: str) -> Criterion:
    if not (runs and shared_tracks(runs)):
        return Criterion()
    suite, models = suite_of(runs[0].result), [run.result.model for run in runs]
    has_loss = all(holds_loss(run.predictions_of(shared_tracks(runs)[0])) for run in runs)
    return choose_criterion(
        by,
        suite,
        models,
        has_accuracy=bool(accuracy_tracks(runs)),
        has_loss=has_loss,
        score=graded.phrase if (graded := graded_metric(runs)) else "accuracy",
    )
