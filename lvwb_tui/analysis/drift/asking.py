"""Asks one of drift's models, through the journal, so that stored replies need no model."""

from collections.abc import Sequence
from functools import partial

from lvwb_tui.analysis.loadable import Loadable
from lvwb_tui.analysis.study import Study
from lvwb_tui.exchange import Reply, Request
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.records import Board, Prediction, TrackResult
from lvwb_tui.run.events import Event, ItemFinished
from lvwb_tui.run.model_slot import ModelSlot
from lvwb_tui.run.plans import anchored
from lvwb_tui.run.track_runner import RunContext, TrackRunner
from lvwb_tui.store.journal import Journal
from lvwb_tui.suites.base import Attempt, Predictions, Task, Track

_NAME = "drift"


class Asker:
    def __init__(self, study: Study, journal: Journal, slot: ModelSlot) -> None:
        self._study, self._journal, self._slot = study, journal, slot
        self._contexts: dict[Loadable, RunContext] = {}
        self._doing, self._done, self._total = "", 0, 0

    def ask(
        self, model: Loadable, requests: Sequence[Request], doing: str, *, journalled: bool = True
    ) -> list[Reply]:
        self._study.control.checkpoint()
        self._study.topic, self._study.progress = model.name, doing
        self._doing, self._done, self._total = doing, 0, len(requests)
        replies: dict[int, Reply] = {}

        def attempt(place: int) -> Attempt:
            (replies[place],) = yield [requests[place]]
            return [Prediction(track=_NAME, config="", id=str(place), correct=False, ms=0)]

        track = Track(
            name=_NAME,
            needs="score text",
            unit="document",
            tasks=tuple(Task("", str(n), "", partial(attempt, n)) for n in range(len(requests))),
            board=Board(id=_NAME, title=_NAME),
            summarise=_no_result,
            journalled=journalled,
        )
        context = self._context(model)
        attempts = context.attempts(track)
        if missing := attempts.requests():
            engine = model.load(self._slot)
            for warning in engine.check(missing):
                self._study.notice(f"{model.name}: {warning}")
            TrackRunner(attempts, context, engine).ask()
        return [replies[place] for place in range(len(requests))]

    def finish(self) -> None:
        for context in self._contexts.values():
            self._journal.end(context.run_id, "finished")

    def _context(self, model: Loadable) -> RunContext:
        assert model.model
        assert model.info
        if model not in self._contexts:
            self._contexts[model] = RunContext(
                self._journal,
                self._study.control,
                self._count,
                plan=anchored(model.plan),
                model=model.model,
                engine=model.info,
                identity=fingerprint(_NAME, model.info.identity, model.plan.fresh),
                tracks=[],
                load=partial(model.load, self._slot),
                state="measuring drift",
            )
        return self._contexts[model]

    def _count(self, event: Event) -> None:
        self._done += isinstance(event, ItemFinished)
        self._study.progress = f"{self._doing} {self._done}/{self._total}"


def _no_result(_: Predictions) -> TrackResult:
    raise AssertionError("drift saves no result")
