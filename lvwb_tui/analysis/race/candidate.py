"""One model of a race, and how to load it again for each round."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from lvwb_tui.analysis.race.rules import CandidateState
from lvwb_tui.engines.base import Engine, EngineInfo
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.locate import locate_offline
from lvwb_tui.models.reference import resolve
from lvwb_tui.plan import Plan
from lvwb_tui.records import ModelRecord, Prediction
from lvwb_tui.run.model_slot import ModelSlot
from lvwb_tui.run.plans import model_choice


@dataclass(eq=False)
class Candidate:
    name: str
    plan: Plan
    state: CandidateState = field(default_factory=CandidateState)
    model: ModelRecord | None = None  # both are known once it has been opened
    info: EngineInfo | None = None
    answers: list[Sequence[Prediction]] = field(default_factory=list)  # by item or case
    error: LvwbError | None = None

    def load(self, slot: ModelSlot) -> Engine:
        """Put this model in the slot, unless it is there already."""
        if self.info and slot.engine and slot.engine.info.identity == self.info.identity:
            return slot.engine
        model, engine = slot.open(_on_this_disk(self.plan, self.model) if self.model else self.plan)
        if self.info and (
            self.info.identity != engine.info.identity
            or self.info.weights_facts != engine.info.weights_facts
        ):
            raise LvwbError("Its weights changed during the race.", "Race a copy of them.")
        self.model, self.info = self.model or model, engine.info
        return engine


def _on_this_disk(plan: Plan, model: ModelRecord) -> Plan:
    """Name the files that a Hub reference led to, so that no later round asks the Hub again."""
    if not (model.repo and model.sha):
        return plan
    stored_as_gguf = model.format == "gguf" and model.converted_from != "safetensors"
    kind = "gguf" if stored_as_gguf else "safetensors"
    target = resolve(model_choice(plan))
    found = locate_offline(dataclasses.replace(target, revision=model.sha, format=kind))
    if not found:
        return plan
    return replace(plan, model=str(found.path), file="", subfolder="", revision="", format="")
