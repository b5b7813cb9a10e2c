"""A race between real models: enters them, picks the track, and asks each round's items."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from statistics import fmean

from msgspec.structs import replace

from lvwb_scorer.betting import FIRST_ROUND
from lvwb_tui.analysis.candidates import (
    candidate_names,
    check_candidate,
    marks_of,
    short_names,
    study_flags,
)
from lvwb_tui.analysis.compare.losses import unit_noun
from lvwb_tui.analysis.criterion import AUTO, check_by, choose_criterion
from lvwb_tui.analysis.marks import is_lost, share_right, unit_value
from lvwb_tui.analysis.race.candidate import Candidate
from lvwb_tui.analysis.race.rules import CandidateState, LossRule, Mark, OneRoundRule, Race, Rule
from lvwb_tui.analysis.race.summary import RaceSummary, snapshot, standings_of
from lvwb_tui.analysis.race.timing import race_prefix
from lvwb_tui.analysis.study import Study
from lvwb_tui.analysis.verdicts.study_words import questions
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import not_applicable_lines
from lvwb_tui.naming import track_title
from lvwb_tui.plan import Plan
from lvwb_tui.records import Prediction
from lvwb_tui.run.attempts import restrict_to_engines
from lvwb_tui.run.events import Event, ItemFinished, Noticed
from lvwb_tui.run.job import explained
from lvwb_tui.run.model_slot import ModelSlot, Opener, open_model
from lvwb_tui.run.plans import anchored, load_workload, suite_plan
from lvwb_tui.run.track_runner import RunContext, TrackRunner
from lvwb_tui.store.journal import Journal
from lvwb_tui.suites.base import Track, Workload
from lvwb_tui.suites.registry import find_suite


def usual_tracks(plan: Plan) -> tuple[str, ...]:
    """List the tracks to race on. A race takes the first that the data and every model have."""
    suite = find_suite(plan.suite)
    return suite.race_tracks or (suite.tracks[0].name,)


def race_study(
    plans: Sequence[Plan], opener: Opener = open_model, *, by: str = AUTO, save: bool = False
) -> Study:
    """Set a race up, and raise at once for the mistakes that need no model to find.

    With `save`, a finished race saves each model's answers as a run.
    """
    if len(plans) < 2:
        raise LvwbError(
            "A race needs two different models or more.", "Name another, or several quants."
        )
    for plan in plans:
        if plan.calibrate or plan.budgets:
            raise LvwbError(
                "--calibrate and --budgets add tracks to a run, and a race has one track.",
                "Leave them out, or use `lvwb sweep`.",
            )
        if plan.judge:
            raise LvwbError(
                "A race needs each mark at once, and --judge marks replies after the last one.",
                "Use `lvwb sweep`, or leave --judge out to race on the other cases.",
            )
        check_candidate(plan)
    check_by(by, find_suite(plans[0].suite), plans[0].data)
    if len(plans[0].tracks) > 1:
        raise LvwbError("A race runs on one track.", "Give --track one name, or leave it out.")
    if len({suite_plan(_on_one_track(plan)) for plan in plans}) > 1:
        raise LvwbError(
            "The saved presets ask for different items or prompts.",
            "Name their models, or give the flags in which they differ.",
        )

    def work(study: Study) -> None:
        with Journal() as journal, ModelSlot(opener, study.control, study.preparing) as slot:
            RaceRunner(plans, study, journal, slot, by).run()
        if save and isinstance(study.summary, RaceSummary):
            try:
                study.summary.save()
            except LvwbError as error:  # the verdict still stands
                study.notice(f"The race was not saved. {error}")

    return Study(work)


class RaceRunner:
    def __init__(
        self, plans: Sequence[Plan], study: Study, journal: Journal, slot: ModelSlot, by: str
    ) -> None:
        self._study, self._journal, self._slot = study, journal, slot
        self._candidates = list(map(Candidate, candidate_names(plans), plans))
        self._flags = study_flags(by)
        self._contexts: dict[Candidate, RunContext] = {}
        self._asking = range(0)  # the places of this round that are still to be answered
        self._workload = load_workload(_on_one_track(plans[0]), study.preparing)
        slot.prepare_for(self._workload)
        for notice in self._workload.notices:
            study.notice(notice)
        _leave_out_speed(self._workload, study)
        wanted = _on_one_track(plans[0]).tracks or [self._workload.tracks[0].name]
        self._track = self._enter(self._workload, wanted)
        self._order = shuffled(self._track, plans[0].seed)
        graded = self._track.graded
        self._criterion = choose_criterion(
            by,
            find_suite(plans[0].suite),
            [candidate.model for candidate in self._remaining() if candidate.model],
            has_accuracy=bool(graded) or self._track.running_metric.counts_right,
            score=graded.phrase if graded else "accuracy",
            has_loss=all("score text" in task.needs for task in self._track.tasks),
        )
        loss = self._criterion.loss
        self._metric = loss.metric if loss else graded or marks_of(plans[0].suite)

    def run(self) -> None:
        starters = self._remaining()
        for candidate in starters:
            self._begin(candidate, starters)
        rule = self._rule(starters)
        race = Race([candidate.state for candidate in starters], len(self._order), rule)
        self._publish(race, final=False)
        for _ in race.rounds(self._ask, judged=bool(self._criterion.by)):
            self._publish(race, final=False)
        self._publish(race, final=True)
        for context in self._contexts.values():
            self._journal.end(context.run_id, "finished")

    def _rule(self, starters: Sequence[Candidate]) -> Rule | None:
        if any(one.track and one.track.settle is not list for one in starters):
            return OneRoundRule(len(starters))  # each answer depends on all the items
        return LossRule(len(starters), len(self._order)) if self._criterion.loss else None

    def _enter(self, workload: Workload, wanted: Sequence[str]) -> Track:
        """Open each model once, to learn what it can do, and choose the track."""
        for candidate in self._candidates:
            with self._isolating_failure(candidate):
                engine = candidate.load(self._slot)
                identity, candidate.settings = engine.info.whole_identity, engine.settings()
                twin = next(
                    e for e in self._remaining() if e.info and e.info.whole_identity == identity
                )
                if twin is not candidate:
                    raise LvwbError(f"It has the same weights as {twin.name}.", "Leave one out.")
        tracks = [track for name in wanted for track in workload.tracks if track.name == name]
        track = max(
            tracks, key=lambda track: sum(bool(_variant(track, e)) for e in self._remaining())
        )
        for candidate in self._remaining():
            if candidate.info and not _variant(track, candidate):
                reason = candidate.info.why_not(track.needs).rstrip(".")
                candidate.error = LvwbError(
                    f"It cannot run {track.name}: {reason}.", "Choose another track."
                )
        self._leave_out_unable(track)
        if len(self._remaining()) < 2:
            failed = [(e.name, e.error) for e in self._candidates if e.error]
            causes = " ".join(f"{name}: {error.cause}" for name, error in failed)
            raise LvwbError(f"Fewer than two models can race. {causes}", failed[0][1].next_step)
        track, unfit = restrict_to_engines(track, [e.info for e in self._remaining() if e.info])
        lines = not_applicable_lines(unfit)
        if not track.tasks:
            raise LvwbError(f"No item suits every model. {' '.join(lines)}", "Choose other items.")
        for line in lines:
            self._study.notice(line)
        return track

    def _leave_out_unable(self, track: Track) -> None:
        """Leave out each model that can do no item, such as one that cannot see, if two can."""
        fits = {
            one: restrict_to_engines(track, [one.info]) for one in self._remaining() if one.info
        }
        unable = {one: unfit for one, (own, unfit) in fits.items() if not own.tasks}
        if len(fits) - len(unable) >= 2:
            for candidate, unfit in unable.items():
                reason = next(iter(unfit.values())).rstrip(".")
                candidate.error = LvwbError(
                    f"It can do no item of {track.name}: {reason}.", "Leave it out."
                )

    def _begin(self, candidate: Candidate, starters: Sequence[Candidate]) -> None:
        """Begin the model's part in the journal, or take up that of an interrupted race."""
        assert candidate.info
        assert candidate.model
        variant = _variant(self._track, candidate)
        assert variant
        plan, engine = candidate.plan, candidate.info.identity
        rivals = sorted(other.info.identity for other in starters if other.info)
        self._contexts[candidate] = context = RunContext(
            self._journal,
            self._study.control,
            self._count,
            plan=replace(anchored(plan), name=""),
            model=candidate.model,
            engine=candidate.info,
            identity=race_prefix(self._track.board) + fingerprint(engine, rivals, plan.fresh),
            tracks=[variant],
            load=lambda: candidate.load(self._slot),
            state="racing",
        )
        candidate.track = variant
        candidate.run_id, candidate.created = context.run_id, context.entry.created

    def _ask(self, state: CandidateState, places: range) -> list[Mark] | None:
        candidate = next(candidate for candidate in self._candidates if candidate.state is state)
        with self._isolating_failure(candidate):
            answers = self._answers(candidate, places)
            if all(map(is_lost, answers)) and len(answers) >= min(FIRST_ROUND, len(self._order)):
                cause = next(p.error for p in answers[0] if p.error)
                raise LvwbError(
                    f"Every {unit_noun(self._track.unit)} of a round failed: {cause}",
                    "Try it alone with `lvwb run`.",
                )
            candidate.answers += answers
            spent = self._journal.spent(candidate.run_id, self._track.name)
            candidate.seconds, candidate.tokens = spent.seconds, spent.tokens
            if loss := self._criterion.loss:
                values = [unit_value(predictions, loss.weight) for predictions in answers]
                state.weights += [weight for _, weight in values]
                return [value for value, _ in values]
            if self._track.graded and (grade := find_suite(candidate.plan.suite).hooks().grade):
                return [fmean(map(grade, predictions)) for predictions in answers]
            return [share_right(predictions, self._metric) for predictions in answers]
        return None

    def _answers(self, candidate: Candidate, places: range) -> list[Sequence[Prediction]]:
        """Return each task's predictions. The model is loaded only if the journal lacks some."""
        context, variant = self._contexts[candidate], candidate.track
        assert variant
        tasks = tuple(variant.tasks[self._order[place]] for place in places)
        attempts = context.attempts(dataclasses.replace(variant, tasks=tasks))
        if requests := attempts.requests():
            engine = candidate.load(self._slot)
            warnings = engine.check(requests)
            context.done, self._asking = places.start, places
            TrackRunner(attempts, context, engine).ask()
            for warning in (*warnings, *engine.remarks()):
                self._study.notice(f"{self._short(candidate)}: {warning}")
        settled = iter(attempts.predictions())
        return [list(islice(settled, len(one.predictions))) for one in attempts.attempts]

    def _count(self, event: Event) -> None:
        if isinstance(event, Noticed):
            self._study.notice(event.text)
        left = self._asking = self._asking[1:] if isinstance(event, ItemFinished) else self._asking
        most = questions(len(self._order), self._track.unit)
        title = track_title(self._track.name)
        self._study.progress = f"{title} {left.start}/{left.stop}, of at most {most}"

    @contextmanager
    def _isolating_failure(self, candidate: Candidate) -> Iterator[None]:
        self._study.control.checkpoint()
        self._study.topic, self._study.progress = self._short(candidate), ""
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:
            candidate.error = explained(error)
            self._study.notice(f"{self._short(candidate)} is out: {candidate.error}")
            self._slot.close()

    def _remaining(self) -> list[Candidate]:
        return [candidate for candidate in self._candidates if not candidate.error]

    def _short_names(self) -> list[str]:
        plans = [candidate.plan for candidate in self._candidates]
        return short_names(plans, [candidate.model for candidate in self._candidates])

    def _short(self, candidate: Candidate) -> str:
        return self._short_names()[self._candidates.index(candidate)]

    def _publish(self, race: Race, *, final: bool) -> None:
        ending = "racing" if not final else "undecided" if self._criterion.by else "no verdict"
        self._study.summary = RaceSummary(
            workload=self._workload,
            track=self._track,
            metric=self._metric,
            asked=race.asked,
            leader=next(one.name for one in self._candidates if one.state is race.running[0]),
            final=final,
            standings=standings_of(race, self._candidates, self._short_names(), ending),
            criterion=self._criterion,
            rule=race.rule,
            flags=self._flags,
            order=self._order,
            candidates={one.name: snapshot(one) for one in self._candidates},
        )


def shuffled(track: Track, seed: int) -> list[int]:
    """Order the tasks' places by their hashes, which no Python release can change."""
    keys = [fingerprint(seed, task.config, task.id, task.content_hash) for task in track.tasks]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _on_one_track(plan: Plan) -> Plan:
    return replace(plan, tracks=plan.tracks or find_suite(plan.suite).race_tracks)


def _variant(track: Track, candidate: Candidate) -> Track | None:
    info = candidate.info
    return next(
        (variant for variant in track.variants() if info and not info.why_not(variant.needs)), None
    )


def _leave_out_speed(workload: Workload, study: Study) -> None:
    if timed := {case.id for case in workload.speed_cases}:
        if all(task.id in timed for task in workload.tracks[0].tasks):
            raise LvwbError("Performance cases have no marks to race by.", "Use `lvwb run`.")
        study.notice("A race does not time the pack's performance cases. `lvwb run` does.")
