"""A speed test: each load in turn, with a summary after each."""

import time

from lvwb_tui.analysis.candidates import candidate_names
from lvwb_tui.analysis.speed.grid import SpeedGrid
from lvwb_tui.analysis.speed.summary import SpeedSummary
from lvwb_tui.analysis.study import Study
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.presets import find_preset
from lvwb_tui.plan import Plan
from lvwb_tui.run.model_slot import ModelSlot, Opener, open_model, without_shortcuts
from lvwb_tui.run.plans import check_plan
from lvwb_tui.run.speed.meter import Meter, speed_plan
from lvwb_tui.run.speed.timing import Cell, Clock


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
        def report(doing: str) -> None:
            study.control.checkpoint()
            study.progress = doing

        with ModelSlot(without_shortcuts(opener), study.control, study.preparing) as slot:
            _measure_grid(plan, grid, Meter(plan, slot, clock, report), study)

    return Study(work)


def _measure_grid(plan: Plan, grid: SpeedGrid, meter: Meter, study: Study) -> None:
    loads, cells = grid.loads(), list[Cell]()
    study.topic = candidate_names([plan])[0]
    info = meter.open(loads[0].at_once)[0].info
    if reason := info.why_not("generate"):
        raise _writes_nothing(meter.label, reason)

    def publish() -> None:
        study.summary = SpeedSummary(
            model=meter.label,
            backend=info.backend,
            build=info.build,
            served=meter.served,
            grid=grid,
            cells=tuple(cells),
            warnings=tuple(meter.warnings),
        )

    publish()
    for place, load in enumerate(loads, 1):
        study.progress, study.topic = "", f"{place}/{len(loads)} {load.name}"
        cells.append(meter.measure(load, grid.max_tokens))
        publish()


def _writes_nothing(model: str, reason: str) -> LvwbError:
    return LvwbError(
        f"{model} has no writing speed to measure: {reason.rstrip('.')}.",
        "`lvwb run` reports how long its decisions take.",
    )
