"""One model's place in the journal, and what its tracks share. Runs and races both use it."""

from collections.abc import Callable

import msgspec

from lvwb_tui.engines.base import EngineInfo
from lvwb_tui.plan import Plan
from lvwb_tui.records import ModelRecord
from lvwb_tui.run.attempts import TrackAttempts, journal_lookup
from lvwb_tui.run.events import Event
from lvwb_tui.run.job import Control
from lvwb_tui.run.machine import MemoryWatch
from lvwb_tui.store.journal import Journal
from lvwb_tui.suites.base import Track


class RunContext:
    """Begins a run in the journal, or takes over the waiting one that has the same `identity`."""

    def __init__(
        self,
        journal: Journal,
        control: Control,
        emit: Callable[[Event], None],
        *,
        plan: Plan,
        model: ModelRecord,
        engine: EngineInfo,
        identity: str,
        tasks: int,
        prefer: str = "",
        state: str = "unfinished",
    ) -> None:
        self.journal, self.control, self.emit = journal, control, emit
        self.entry = journal.begin(
            identity=identity,
            engine=engine.identity,
            plan=msgspec.json.encode(plan).decode(),
            label=model.label,
            size_bytes=model.size_bytes,
            tasks=tasks,
            prefer=prefer,
            state=state,
        )
        self.run_id = self.entry.id
        self.memory = MemoryWatch()
        self.in_flight = 2 * plan.parallel  # requests handed to the engine at once
        self.done = 0  # tasks, over all tracks
        self.worth_retrying = 0  # requests that failed for a reason that may pass
        reuse = engine.known_weights and not plan.fresh
        self._lookup = journal_lookup(journal, engine.identity, self.run_id, reuse=reuse)

    def attempts(self, track: Track) -> TrackAttempts:
        """Start a track's attempts, and answer them from the journal as far as it can."""
        return TrackAttempts(track, self._lookup)
