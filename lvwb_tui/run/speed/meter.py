"""Measures one load after another, on an engine that is opened for it and warmed up."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

from msgspec.structs import replace

from lvwb_tui.engines.base import Engine
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Generate
from lvwb_tui.models.choice import names_a_server
from lvwb_tui.plan import Plan, new_plan
from lvwb_tui.run.model_slot import ModelSlot
from lvwb_tui.run.plans import MODEL_FIELDS, model_choice
from lvwb_tui.run.speed.prompts import Prompts
from lvwb_tui.run.speed.timing import Cell, Clock, Load, Timer, Timings, memory_samples

LOCAL_FIELDS = ("threads", "cpu")
PLAN_FIELDS = (*MODEL_FIELDS, *LOCAL_FIELDS, "chat_template")
WARM_UP_TOKENS = 4
_TRIAL_NOTES = (0, 600)  # characters, to learn how the model counts tokens


def speed_plan(plan: Plan) -> Plan:
    """Keep only the options that bear on speed, since a preset or set-up holds more."""
    unused = LOCAL_FIELDS if names_a_server(model_choice(plan)) else ()
    return new_plan(**{field: getattr(plan, field) for field in PLAN_FIELDS if field not in unused})


class Meter:
    """Times loads. `report` is told what it is doing, and may raise to stop it."""

    def __init__(
        self, plan: Plan, slot: ModelSlot, clock: Clock, report: Callable[[str], None]
    ) -> None:
        self.served = names_a_server(model_choice(plan))
        self.warnings: dict[str, None] = {}
        self.label = ""  # of the model, once it is open
        self._plan, self._slot, self._clock, self._report = plan, slot, clock, report
        self._prompts = Prompts()
        self._timers: dict[int, Timer] = {}  # by requests at once, for the open engine
        self._knows_tokens = False
        self._bursts: bool | None = None  # whether the server holds its streams back

    def open(self, at_once: int) -> tuple[Engine, Timer]:
        """Open the engine anew for each level, so that its cache and memory are that level's."""
        engine = self._slot.engine
        if not (engine and at_once in self._timers):
            model, engine = self._slot.open(replace(self._plan, parallel=at_once))
            self._timers, self.label = {at_once: Timer(engine, self._clock)}, model.label
        return engine, self._timers[at_once]

    def measure(self, load: Load, budget: int) -> Cell:
        """Time a load whose replies have at most `budget` tokens."""
        try:
            return self._measure(load, budget)
        except LvwbError as error:  # what the other loads measure still stands
            self._slot.close()
            return Cell(load, error=error.cause)

    def _requests(self, load: Load, budget: int, timer: Timer) -> tuple[list[Generate], int]:
        """Return a load's requests, and the characters of notes in each."""
        prompts, own, times = self._prompts, load.request, range(load.requests)
        if load.context:
            self._learn_tokens(timer)
        if own:
            characters = prompts.characters_before(own, load.context) if load.context else 0
            return [prompts.own(own, characters) for _ in times], characters
        if load.context:
            characters = prompts.characters_for(load.context)
            return [prompts.with_notes(characters, budget) for _ in times], characters
        return prompts.short(load.requests, budget), 0

    def _measure(self, load: Load, budget: int) -> Cell:
        engine, timer = self.open(load.at_once)
        requests, characters = self._requests(load, budget, timer)
        limit = engine.settings().get("trained_context")
        if isinstance(limit, int) and load.context + budget > limit:
            reason = f"The model holds {limit:,} tokens, too few for the prompt and the reply."
            return Cell(load, not_applicable=reason)
        try:
            warnings = engine.check(requests)  # it sizes the cache now, and not under the clock
        except LvwbError as refusal:
            return Cell(load, not_applicable=refusal.cause)
        warm_up = self._prompts.short(load.at_once, WARM_UP_TOKENS)
        warmed = self._time(timer, "warming up", warm_up, load.at_once)
        cut_before = engine.settings().get("prompts_cut")
        with nullcontext(list[int]()) if self.served else memory_samples() as memory:
            timings = self._time(timer, "measuring", requests, load.at_once)
        settings = engine.settings()
        if settings.get("prompts_cut") != cut_before:
            return Cell(load, not_applicable="The server seems to have cut the prompt short.")
        if settings.get("parallel_lowered_to"):
            reason = "The server's context is too small for so many requests at once."
            return Cell(load, not_applicable=reason)
        if any(reply.out_of_context for reply in timings.replies):
            return Cell(load, not_applicable="The model's context ends before the reply does.")
        if load.context and warmed.replies and _all_refused(timings):
            return Cell(load, not_applicable=timings.failures[0].message)
        if load.context and not load.request:
            self._learn_from(characters, timings)
        # The first load decides, since a long prompt or a queue makes any stream look like a burst.
        if self.served and self._bursts is None and timings.replies:
            self._bursts = timings.came_in_bursts(load.at_once)
        if self._bursts:
            timings = timings.as_whole_replies()
        self._warn(engine, warnings)
        return Cell(load, timings, max(memory, default=None), settings)

    def _warn(self, engine: Engine, warnings: Sequence[str]) -> None:
        self.warnings |= dict.fromkeys(warnings)
        if any("token count" in remark for remark in engine.remarks()):
            self.warnings["The server counted no output tokens, so they are estimates."] = None
        if engine.settings().get("retries"):
            self.warnings["Some requests were sent again, and their times include that."] = None

    def _learn_tokens(self, timer: Timer) -> None:
        if not self._knows_tokens:
            for characters in _TRIAL_NOTES:
                trial = [self._prompts.with_notes(characters, 1)]
                self._learn_from(characters, self._time(timer, "sizing the prompts", trial, 1))
            self._knows_tokens = True

    def _learn_from(self, characters: int, timings: Timings) -> None:
        if timings.replies:
            self._prompts.learn(characters, timings.replies[0].prompt_tokens)

    def _time(
        self, timer: Timer, doing: str, requests: Sequence[Generate], at_once: int
    ) -> Timings:
        def report(done: int) -> None:
            self._report(f"{doing} {done}/{len(requests)}")

        report(0)
        return timer.run(requests, at_once, report)


def _all_refused(timings: Timings) -> bool:
    return not timings.replies and not any(failure.transient for failure in timings.failures)
