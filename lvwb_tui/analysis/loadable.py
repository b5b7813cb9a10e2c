"""One of a study's models, which take turns in one slot and are loaded again as needed."""

import dataclasses
from dataclasses import dataclass

from msgspec.structs import replace

from lvwb_tui.engines.base import Engine, EngineInfo
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.locate import locate_offline
from lvwb_tui.models.reference import resolve
from lvwb_tui.plan import Plan
from lvwb_tui.records import ModelRecord
from lvwb_tui.run.model_slot import ModelSlot
from lvwb_tui.run.plans import model_choice


@dataclass(eq=False)
class Loadable:
    name: str
    plan: Plan
    model: ModelRecord | None = None  # both are known once it has been opened
    info: EngineInfo | None = None
    error: LvwbError | None = None

    def load(self, slot: ModelSlot) -> Engine:
        """Put this model in the slot, unless it is there already."""
        if (
            self.info
            and slot.engine
            and slot.engine.info.whole_identity == self.info.whole_identity
        ):
            return slot.engine
        model, engine = slot.open(_on_this_disk(self.plan, self.model) if self.model else self.plan)
        if self.info and (
            self.info.whole_identity != engine.info.whole_identity
            or self.info.weights_facts != engine.info.weights_facts
        ):
            raise LvwbError("Its weights changed while it was measured.", "Use a copy of them.")
        self.model, self.info = self.model or model, engine.info
        return engine


def _on_this_disk(plan: Plan, model: ModelRecord) -> Plan:
    """Name the files that a Hub reference led to, so that no later turn asks the Hub again."""
    if model.projector or not (model.repo and model.sha):  # the Hub chose the projector too
        return plan
    stored_as_gguf = model.format == "gguf" and model.converted_from != "safetensors"
    kind = "gguf" if stored_as_gguf else "safetensors"
    target = resolve(model_choice(plan))
    found = locate_offline(dataclasses.replace(target, revision=model.sha, format=kind))
    if not found:
        return plan
    return replace(plan, model=str(found.path), file="", subfolder="", revision="", format="")
