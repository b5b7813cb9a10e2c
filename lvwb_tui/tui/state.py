"""What the screens share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lvwb_tui.models.describe import FoundModel
from lvwb_tui.plan import Plan, results_folder
from lvwb_tui.run.queue import RunQueue

if TYPE_CHECKING:
    from lvwb_tui.analysis.study import Study


@dataclass
class AppState:
    plan: Plan  # the settings in set-up, with the first chosen model
    queue: RunQueue
    models: list[FoundModel] = field(default_factory=list)  # chosen in the picker
    newest_result: Path | None = None  # the run that the leaderboard should point at next
    study: "Study | None" = None  # the latest race or sweep

    @property
    def results_folder(self) -> Path:
        return results_folder(self.plan)
