"""Asks a model a list of requests through the journal, so that stored replies need no model."""

from collections.abc import Callable, Sequence
from functools import partial

from lvwb_tui.analysis.loadable import Loadable
from lvwb_tui.exchange import Reply, Request
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.records import Board, Prediction, TrackResult
from lvwb_tui.run.events import Event, ItemFinished
from lvwb_tui.run.job import Control
from lvwb_tui.run.model_slot import ModelSlot
from lvwb_tui.run.plans import anchored
from lvwb_tui.run.track_runner import RunContext, TrackRunner
from lvwb_tui.store.journal import Journal
from lvwb_tui.suites.base import Attempt, Predictions, Task, Track

Report = Callable[[Loadable, str, int, int], None]
"""Takes the model, what it is doing, and how many requests are done of how many."""


class Asker:
    def __init__(
        self,
        name: str,
        journal: Journal,
        slot: ModelSlot,
        control: Control,
        notice: Callable[[str], None],
        report: Report,
    ) -> None:
        """`name` says what the asking is for, and keeps its runs in the journal apart."""
        self._name, self._journal, self._slot = name, journal, slot
        self._control, self._notice, self._report = control, notice, report
        self._contexts: dict[Loadable, RunContext] = {}
        self._done = 0
        self._show: Callable[[], None] = lambda: None

    def ask(
        self, model: Loadable, requests: Sequence[Request], doing: str, *, journalled: bool = True
    ) -> list[Reply]:
        """Return the replies in order. The model must have been loaded once."""
        self._control.checkpoint()
        self._done = 0
        self._show = lambda: self._report(model, doing, self._done, len(requests))
        self._show()
        replies: dict[int, Reply] = {}

        def attempt(place: int) -> Attempt:
            (replies[place],) = yield [requests[place]]
            return [Prediction(track=self._name, config="", id=str(place), correct=False, ms=0)]

        track = Track(
            name=self._name,
            needs="score text",
            unit="document",
            tasks=tuple(Task("", str(n), "", partial(attempt, n)) for n in range(len(requests))),
            board=Board(id=self._name, title=self._name),
            summarise=_no_result,
            journalled=journalled,
        )
        context = self._context(model)
        attempts = context.attempts(track)
        if missing := attempts.requests():
            engine = model.load(self._slot)
            for warning in engine.check(missing):
                self._notice(f"{model.name}: {warning}")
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
                self._control,
                self._count,
                plan=anchored(model.plan),
                model=model.model,
                engine=model.info,
                identity=fingerprint(self._name, model.info.identity, model.plan.fresh),
                tracks=[],
                load=partial(model.load, self._slot),
                state=f"measuring {self._name}",
            )
        return self._contexts[model]

    def _count(self, event: Event) -> None:
        self._done += isinstance(event, ItemFinished)
        self._show()


def _no_result(_: Predictions) -> TrackResult:
    raise AssertionError("no result is saved")
