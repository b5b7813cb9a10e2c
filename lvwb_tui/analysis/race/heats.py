"""A race between real models: enters them, picks the track, and asks each round's items."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from statistics import fmean

import msgspec
from msgspec.structs import replace

from lvwb_scorer.betting import FIRST_ROUND
from lvwb_tui.analysis.entrants import check_entrant, entrant_names
from lvwb_tui.analysis.race.findings import race_findings
from lvwb_tui.analysis.race.garage import Entrant, Garage
from lvwb_tui.analysis.race.rules import Mark, Race, Racer
from lvwb_tui.analysis.race.timing import race_prefix
from lvwb_tui.analysis.study import Study, explained
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import counted, not_applicable_lines
from lvwb_tui.records import Prediction
from lvwb_tui.run.attempts import TrackAttempts, fitted, journal_lookup
from lvwb_tui.run.events import Event, ItemFinished
from lvwb_tui.run.machine import MemoryWatch
from lvwb_tui.run.opening import Opener, open_model
from lvwb_tui.run.plan import Plan, anchored, selection
from lvwb_tui.run.track_runner import TrackRunner, Workbench
from lvwb_tui.store.journal import Journal
from lvwb_tui.suites.base import Selection, Track, Workload
from lvwb_tui.suites.registry import find_suite


def usual_tracks(plan: Plan) -> tuple[str, ...]:
    """A race takes the first that the data and every model have."""
    suite = find_suite(plan.suite)
    return suite.race_tracks or (suite.tracks[0].name,)


def race_study(plans: Sequence[Plan], opener: Opener = open_model) -> Study:
    """Raises at once for the mistakes that need no model to find."""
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
        check_entrant(plan)
    if len(plans[0].tracks) > 1:
        raise LvwbError("A race runs on one track.", "Give --track one name, or leave it out.")
    if len(set(map(_selection, plans))) > 1:
        raise LvwbError(
            "The saved presets ask for different items or prompts.",
            "Name their models, or give the flags in which they differ.",
        )

    def work(study: Study) -> None:
        with Journal() as journal, closing(Garage(opener, study)) as garage:
            _Heats(plans, study, journal, garage).run()

    return Study(work)


class _Heats:
    def __init__(
        self, plans: Sequence[Plan], study: Study, journal: Journal, garage: Garage
    ) -> None:
        self._study, self._journal, self._garage = study, journal, garage
        self._entrants = list(map(Entrant, entrant_names(plans), plans))
        garage.progress("Reading the data", 0, 0)
        self._workload = find_suite(plans[0].suite).load(_selection(plans[0]), garage.progress)
        for notice in self._workload.notices:
            study.notice(notice)
        self._track = self._enter(self._workload, plans[0].tracks or usual_tracks(plans[0]))
        self._order = shuffled(self._track, plans[0].seed)

    def run(self) -> None:
        starters = self._sound()
        for entrant in starters:
            self._begin(entrant, starters)
        race = Race([entrant.racer for entrant in starters], len(self._order))
        self._publish(race, final=False)
        for _ in race.rounds(self._ask):
            self._publish(race, final=False)
        self._publish(race, final=True)
        for entrant in starters:
            self._journal.end(entrant.run_id, "finished")

    def _enter(self, workload: Workload, wanted: Sequence[str]) -> Track:
        """Opens each model once, since only its engine knows what it can do."""
        for entrant in self._entrants:
            with self._at_its_own_risk(entrant):
                identity = self._garage.engine(entrant).info.identity
                twin = next(e for e in self._sound() if e.info and e.info.identity == identity)
                if twin is not entrant:
                    raise LvwbError(f"It has the same weights as {twin.name}.", "Leave one out.")
        tracks = [track for name in wanted for track in workload.tracks if track.name == name]
        track = max(tracks, key=lambda track: sum(bool(_way(track, e)) for e in self._sound()))
        for entrant in self._sound():
            if entrant.info and not _way(track, entrant):
                reason = entrant.info.why_not(track.needs).rstrip(".")
                entrant.error = LvwbError(
                    f"It cannot run {track.name}: {reason}.", "Choose another track."
                )
        if len(self._sound()) < 2:
            failed = [(e.name, e.error) for e in self._entrants if e.error]
            causes = " ".join(f"{name}: {error.cause}" for name, error in failed)
            raise LvwbError(f"Fewer than two models can race. {causes}", failed[0][1].next_step)
        track, unfit = fitted(track, [e.info for e in self._sound() if e.info])
        lines = not_applicable_lines(unfit)
        if not track.tasks:
            raise LvwbError(f"No item suits every model. {' '.join(lines)}", "Choose other items.")
        for line in lines:
            self._study.notice(line)
        return track

    def _begin(self, entrant: Entrant, starters: Sequence[Entrant]) -> None:
        """An interrupted race is taken up again, so even a server is not asked twice."""
        assert entrant.info
        assert entrant.model
        plan, engine = entrant.plan, entrant.info.identity
        rivals = sorted(other.info.identity for other in starters if other.info)
        entrant.run_id = self._journal.begin(
            identity=race_prefix(self._track.board) + fingerprint(engine, rivals, plan.fresh),
            engine=engine,
            plan=msgspec.json.encode(replace(anchored(plan), name="")).decode(),
            label=entrant.model.label,
            size_bytes=entrant.model.size_bytes,
            tasks=len(self._order),
            state="racing",
        ).id

    def _ask(self, racer: Racer, places: range) -> list[Mark] | None:
        entrant = next(entrant for entrant in self._entrants if entrant.racer is racer)
        with self._at_its_own_risk(entrant):
            answers = self._answers(entrant, places)
            marks = list(map(_mark, answers))
            if marks.count(None) == len(marks) >= min(FIRST_ROUND, len(self._order)):
                raise LvwbError(
                    f"Every {self._track.unit} of a round failed: {answers[0][0].error}",
                    "Try it alone with `lvwb run`.",
                )
            entrant.predictions += [line for lines in answers for line in lines]
            return marks
        return None

    def _answers(self, entrant: Entrant, places: range) -> list[Sequence[Prediction]]:
        info, way = entrant.info, _way(self._track, entrant)
        assert info
        assert way
        reuse = info.known_weights and not entrant.plan.fresh
        lookup = journal_lookup(self._journal, info.identity, entrant.run_id, reuse=reuse)
        tasks = tuple(way.tasks[self._order[place]] for place in places)
        attempts = TrackAttempts(dataclasses.replace(way, tasks=tasks), lookup)
        if attempts.requests():
            self._put_to_the_model(entrant, attempts, places)
        return [attempt.predictions for attempt in attempts.attempts]

    def _put_to_the_model(self, entrant: Entrant, attempts: TrackAttempts, places: range) -> None:
        done = places.start

        def count(event: Event) -> None:
            nonlocal done
            done += isinstance(event, ItemFinished)
            most = counted(len(self._order), self._track.unit)
            self._study.progress = f"{self._track.name} {done}/{places.stop}, of at most {most}"

        engine = self._garage.engine(entrant)
        warnings = engine.check(attempts.requests())
        bench = Workbench(
            run_id=entrant.run_id,
            engine=engine,
            journal=self._journal,
            control=self._study.control,
            emit=count,
            memory=MemoryWatch(),
            in_flight=2 * entrant.plan.parallel,
            done=places.start,
        )
        TrackRunner(attempts, bench).ask()
        for warning in (*warnings, *engine.remarks()):
            self._study.notice(f"{entrant.name}: {warning}")

    @contextmanager
    def _at_its_own_risk(self, entrant: Entrant) -> Iterator[None]:
        self._study.control.checkpoint()
        self._study.topic, self._study.progress = entrant.name, ""
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:
            entrant.error = explained(error)
            self._study.notice(f"{entrant.name} is out: {entrant.error}")
            self._garage.close()

    def _sound(self) -> list[Entrant]:
        return [entrant for entrant in self._entrants if not entrant.error]

    def _publish(self, race: Race, *, final: bool) -> None:
        self._study.findings = race_findings(
            race, self._entrants, self._workload, self._track, final=final
        )


def shuffled(track: Track, seed: int) -> list[int]:
    """The tasks' places in an order that hashes give, so no Python release can change it."""
    keys = [fingerprint(seed, task.config, task.id, task.content_hash) for task in track.tasks]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _selection(plan: Plan) -> Selection:
    return selection(replace(plan, tracks=plan.tracks or usual_tracks(plan)))


def _way(track: Track, entrant: Entrant) -> Track | None:
    info = entrant.info
    return next((way for way in track.ways() if info and not info.why_not(way.needs)), None)


def _mark(lines: Sequence[Prediction]) -> Mark:
    if any(line.error for line in lines):
        return None
    return fmean(line.outcome == "right" for line in lines)
