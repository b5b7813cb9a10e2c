"""Times a workload's performance cases, after its tracks and never from stored replies."""

import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from lvwb_tui.formatting import counted
from lvwb_tui.plan import Plan
from lvwb_tui.records import Result, SpeedRecord
from lvwb_tui.run.events import EngineLogged, Event, Noticed, Preparing
from lvwb_tui.run.job import Control
from lvwb_tui.run.model_slot import ModelSlot, Opener, without_shortcuts
from lvwb_tui.run.speed.meter import Meter, speed_plan
from lvwb_tui.run.speed.timing import Cell, Load
from lvwb_tui.suites.base import SpeedCase


def with_speed(
    result: Result,
    cases: Sequence[SpeedCase],
    plan: Plan,
    opener: Opener,
    control: Control,
    emit: Callable[[Event], None],
) -> Result:
    """Add the cases' figures to a result. No other model may be open meanwhile."""
    emit(Noticed(f"Timing {counted(len(cases), 'performance case')}, outside the pass rate."))
    cells: dict[str, Cell] = {}
    slot = ModelSlot(
        without_shortcuts(opener),
        control,
        lambda *_: control.checkpoint(),
        lambda line: emit(EngineLogged(line)),
    )
    with slot:
        meter = Meter(speed_plan(plan), slot, time.perf_counter, lambda _: control.checkpoint())
        # The engine is opened anew for each level, and its cache only grows.
        for place, case in enumerate(sorted(cases, key=lambda c: (c.at_once, c.context)), 1):
            emit(Preparing(f"Timing {case.id} ({place} of {len(cases)})", 0, 0))
            load = Load(case.at_once, case.at_once, case.context, case.request)
            cells[case.id] = meter.measure(load, case.request.max_tokens)
    absent = {name: _as_clause(cell.not_applicable) for name, cell in cells.items()}
    return replace(
        result,
        speed={case.id: _record(case, cells[case.id]) for case in cases if not absent[case.id]},
        not_applicable=result.not_applicable | {name: why for name, why in absent.items() if why},
        warnings=tuple(dict.fromkeys((*result.warnings, *meter.warnings))),
    )


def _record(case: SpeedCase, cell: Cell) -> SpeedRecord:
    replies = cell.timings.replies
    right = all(case.expected.casefold() in reply.text.casefold() for reply in replies)
    return SpeedRecord(
        category=case.category,
        concurrency=case.at_once,
        max_tokens=case.request.max_tokens,
        target_tokens=case.context,
        figures={name: value and round(value, 3) for name, value in cell.figures.items()},
        input_tokens_estimated=any(reply.estimated for reply in replies),
        correct=right if case.expected and replies else None,
        failure=cell.failure,
    )


def _as_clause(sentence: str) -> str:
    """Word a reason as a run's other reasons for N/A are."""
    text = sentence.rstrip(".")
    return text[0].lower() + text[1:] if text[1:2].islower() else text
