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
class RivalWanted(Message):
    """Opens Models, so that the next model chosen is asked this plan's questions."""

    plan: Plan


@dataclass
class StudyWanted(Message):
    """Opens the screen of races, sweeps and drift, ready to start this method on these plans."""

    method: str  # "race", "sweep", "drift" or "speed"
    plans: Sequence[Plan] = ()  # none means the chosen models, with the settings of set-up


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
    found_models: list[FoundModel] = field(default_factory=list)  # on this disk and on servers
    newest_result: Path | None = None  # the run that the leaderboard should point at next
    study: "Study | None" = None  # the one that Choose shows
    study_wanted: StudyWanted | None = None  # until that screen takes it
    rival_of: Plan | None = None  # the run that Models is choosing a rival for

    def choose(self, models: Sequence[FoundModel]) -> None:
        self.models = list(models)
        self.plan = with_model(self.plan, models[0].choice)

    @property
    def results_folder(self) -> Path:
        return results_folder(self.plan)
