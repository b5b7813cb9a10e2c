"""What the screens share, and the messages that they send to the app."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from textual.message import Message

from lvwb_tui.models.describe import FoundModel
from lvwb_tui.plan import Plan, results_folder
from lvwb_tui.run.plans import with_model
from lvwb_tui.run.queue import RunQueue


@dataclass
class ModelsChosen(Message):
    models: Sequence[FoundModel]


@dataclass
class PresetChosen(Message):
    plan: Plan


@dataclass
class RunsRequested(Message):
    plans: Sequence[tuple[str, Plan]]  # each with a name for the queue


if TYPE_CHECKING:
    from lvwb_tui.analysis.study import Study


@dataclass
class AppState:
    plan: Plan  # the settings in set-up, with the first chosen model
    queue: RunQueue
    models: list[FoundModel] = field(default_factory=list)  # chosen in the picker
    newest_result: Path | None = None  # the run that the leaderboard should point at next
    study: "Study | None" = None  # the one that Choose shows

    def choose(self, models: Sequence[FoundModel]) -> None:
        self.models = list(models)
        self.plan = with_model(self.plan, models[0].choice)

    @property
    def results_folder(self) -> Path:
        return results_folder(self.plan)
