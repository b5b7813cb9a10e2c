"""The messages that screens send to the app."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.message import Message

from lvwb_tui.models.describe import FoundModel
from lvwb_tui.plan import Plan


@dataclass
class ModelsChosen(Message):
    models: Sequence[FoundModel]


@dataclass
class PresetChosen(Message):
    plan: Plan


@dataclass
class RunsRequested(Message):
    plans: Sequence[tuple[str, Plan]]  # each with a name for the queue
