"""A speed test: each load in turn, on an engine that is opened for it and warmed up."""

import time
from collections.abc import Sequence
from contextlib import nullcontext

from msgspec.structs import replace

from lvwb_tui.analysis.candidates import candidate_names
from lvwb_tui.analysis.speed.grid import Load, SpeedGrid, speed_plan
from lvwb_tui.analysis.speed.prompts import Prompts
from lvwb_tui.analysis.speed.summary import SpeedSummary
from lvwb_tui.analysis.speed.timing import Cell, Clock, Timer, Timings, memory_samples
from lvwb_tui.analysis.study import Study
from lvwb_tui.engines.base import Engine
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Generate
from lvwb_tui.models.choice import names_a_server
from lvwb_tui.models.presets import find_preset
from lvwb_tui.plan import Plan
from lvwb_tui.run.model_slot import ModelSlot, Opener, open_model, without_shortcuts
from lvwb_tui.run.plans import check_plan, model_choice

WARM_UP_TOKENS = 4
_TRIAL_NOTES = (0, 600)  # characters, to learn how the model counts tokens


def speed_study(
    plan: Plan, grid: SpeedGrid, opener: Opener = open_model, clock: Clock = time.perf_counter
) -> Study:
    """Set a speed test up, and raise at once for the mistakes that need no model to find."""
    plan = speed_plan(plan)
    grid.check()
    check_plan(plan)
    if (preset := find_preset(plan.model)) and preset.kind == "decision":
        raise _writes_nothing(plan.model, "it is a decision model, which writes no text")

    def work(study: Study) -> None:
        with ModelSlot(without_shortcuts(opener), study.control, study.preparing) as slot:
            _SpeedTest(plan, grid, slot, clock, study).run()

    return Study(work)


class _SpeedTest:
    def __init__(
        self, plan: Plan, grid: SpeedGrid, slot: ModelSlot, clock: Clock, study: Study
    ) -> None:
        self._plan, self._grid, self._study = plan, grid, study
        self._slot, self._clock = slot, clock
        self._served = names_a_server(model_choice(plan))
        self._prompts = Prompts()
        self._warnings: dict[str, None] = {}
        self._label = candidate_names([plan])[0]
        self._timers: dict[int, Timer] = {}  # by requests at once, for the open engine
        self._knows_tokens = False
        self._bursts: bool | None = None  # whether the server holds its streams back

    def run(self) -> None:
        loads, cells = self._grid.loads(), list[Cell]()
        self._study.topic = self._label
        info = self._open(loads[0].at_once)[0].info
        if reason := info.why_not("generate"):
            raise _writes_nothing(self._label, reason)

        def publish() -> None:
            self._study.summary = SpeedSummary(
                model=self._label,
                backend=info.backend,
                build=info.build,
                served=self._served,
                grid=self._grid,
                cells=tuple(cells),
                warnings=tuple(self._warnings),
            )

        publish()
        for place, load in enumerate(loads, 1):
            self._study.progress, self._study.topic = "", f"{place}/{len(loads)} {load.name}"
            try:
                cells.append(self._measure(load))
            except LvwbError as error:  # what the other loads measure still stands
                self._slot.close()
                cells.append(Cell(load, error=error.cause))
            publish()

    def _open(self, at_once: int) -> tuple[Engine, Timer]:
        """Open the engine anew for each level, so that its cache and memory are that level's."""
        engine = self._slot.engine
        if not (engine and at_once in self._timers):
            model, engine = self._slot.open(replace(self._plan, parallel=at_once))
            self._timers, self._label = {at_once: Timer(engine, self._clock)}, model.label
        return engine, self._timers[at_once]

    def _measure(self, load: Load) -> Cell:
        engine, timer = self._open(load.at_once)
        prompts, budget = self._prompts, self._grid.max_tokens
        if load.context:
            self._learn_tokens(timer)
            characters = prompts.characters_for(load.context)
            requests = [prompts.with_notes(characters, budget) for _ in range(load.requests)]
        else:
            requests = prompts.short(load.requests, budget)
        limit = engine.settings().get("trained_context")
        if isinstance(limit, int) and load.context + budget > limit:
            reason = f"The model holds {limit:,} tokens, too few for the prompt and the reply."
            return Cell(load, not_applicable=reason)
        try:
            warnings = engine.check(requests)  # it sizes the cache now, and not under the clock
        except LvwbError as refusal:
            return Cell(load, not_applicable=refusal.cause)
        warm_up = prompts.short(load.at_once, WARM_UP_TOKENS)
        warmed = self._time(timer, "warming up", warm_up, load.at_once)
        cut_before = engine.settings().get("prompts_cut")
        with nullcontext(list[int]()) if self._served else memory_samples() as memory:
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
        if load.context:
            self._learn_from(characters, timings)
        # The first load decides, since a long prompt or a queue makes any stream look like a burst.
        if self._served and self._bursts is None and timings.replies:
            self._bursts = timings.came_in_bursts(load.at_once)
        if self._bursts:
            timings = timings.as_whole_replies()
        self._warn(engine, warnings)
        return Cell(load, timings, max(memory, default=None), settings)

    def _warn(self, engine: Engine, warnings: Sequence[str]) -> None:
        self._warnings |= dict.fromkeys(warnings)
        if any("token count" in remark for remark in engine.remarks()):
            self._warnings["The server counted no output tokens, so they are estimates."] = None
        if engine.settings().get("retries"):
            self._warnings["Some requests were sent again, and their times include that."] = None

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
            self._study.control.checkpoint()
            self._study.progress = f"{doing} {done}/{len(requests)}"

        report(0)
        return timer.run(requests, at_once, report)


def _all_refused(timings: Timings) -> bool:
    return not timings.replies and not any(failure.transient for failure in timings.failures)


def _writes_nothing(model: str, reason: str) -> LvwbError:
    return LvwbError(
        f"{model} has no writing speed to measure: {reason.rstrip('.')}.",
        "`lvwb run` reports how long its decisions take.",
    )
