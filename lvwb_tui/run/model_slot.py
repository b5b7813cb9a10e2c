"""Opens a plan's model, and holds one model in memory at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from lvwb_tui.engines.base import Engine, Log, Opened
from lvwb_tui.engines.registry import open_engine
from lvwb_tui.exchange import Capability
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.run.job import Control
from lvwb_tui.run.plans import engine_options, model_choice
from lvwb_tui.suites.base import Workload
from lvwb_tui.suites.registry import find_suite

Opener = Callable[[Plan, Progress, Log], Opened]
"""Takes the plan, where to report progress, and where to send the engine's log."""


def open_model(
    plan: Plan,
    progress: Progress,
    log: Log,
    *,
    shortcuts: bool = True,
    for_data: Sequence[Capability] = (),
) -> Opened:
    options = engine_options(plan)
    options = replace(options, shortcuts=shortcuts, needs=(*options.needs, *for_data))
    if _reads_decisions(plan):
        options = replace(options, needs=(*options.needs, "decide"))
    return open_engine(model_choice(plan), options, progress, log)


def _reads_decisions(plan: Plan) -> bool:
    """Return whether any of the plan's tracks reads a decision, as --adapter describes."""
    suite = find_suite(plan.suite)
    if plan.tracks and suite.decision_tracks:
        return not set(plan.tracks).isdisjoint(suite.decision_tracks)
    return "adapter" in suite.takes


def without_shortcuts(opener: Opener) -> Opener:
    """Return an opener for timing the model itself. Any but lvwb's own is left as it is."""
    return partial(open_model, shortcuts=False) if opener is open_model else opener


class ModelSlot:
    """Holds at most one open engine, which cancelling the job interrupts."""

    def __init__(
        self, opener: Opener, control: Control, progress: Progress, log: Log = lambda _: None
    ) -> None:
        self._opener, self._control = opener, control
        self._progress, self._log = progress, log
        self.engine: Engine | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare_for(self, workload: Workload) -> None:
        """Open models to see or hear if the data has media, which a plan alone does not tell."""
        needs = {need for track in workload.tracks for task in track.tasks for need in task.needs}
        if self._opener is open_model and (senses := sorted(needs & {"see", "hear"})):
            asked = (track.needs for track in workload.tracks)  # such as a schema, for boxes
            self._opener = partial(open_model, for_data=(*senses, *asked))

    def open(self, plan: Plan) -> Opened:
        """Close the engine that is open, and open this plan's."""
        self.close()
        model, self.engine = self._opener(plan, self._progress, self._log)
        self._control.watch(self.engine)
        return model, self.engine

    def close(self) -> None:
        engine, self.engine = self.engine, None
        if engine:
            self._control.watch(None)
            engine.close()
