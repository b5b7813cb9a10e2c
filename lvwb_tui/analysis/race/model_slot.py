"""Holds one of a race's models in memory at a time."""

import dataclasses
from dataclasses import dataclass, field

from msgspec.structs import replace

from lvwb_tui.analysis.race.rules import CandidateState
from lvwb_tui.analysis.study import Study
from lvwb_tui.engines.base import Engine, EngineInfo
from lvwb_tui.engines.registry import Opener
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.locate import locate_offline
from lvwb_tui.models.reference import resolve
from lvwb_tui.records import ModelRecord, Prediction
from lvwb_tui.run.events import Preparing
from lvwb_tui.run.plan import Plan, model_choice
from lvwb_tui.run.progress_state import preparing_line


@dataclass(eq=False)
class Candidate:
    name: str
    plan: Plan
    state: CandidateState = field(default_factory=CandidateState)
    model: ModelRecord | None = None  # both are known once it has been opened
    info: EngineInfo | None = None
    run_id: str = ""
    predictions: list[Prediction] = field(default_factory=list)
    error: LvwbError | None = None


class ModelSlot:
    def __init__(self, opener: Opener, study: Study) -> None:
        self._opener = opener
        self._study = study
        self._loaded: tuple[Candidate, Engine] | None = None

    def engine(self, candidate: Candidate) -> Engine:
        if self._loaded and self._loaded[0] is candidate:
            return self._loaded[1]
        self.close()
        plan = _on_this_disk(candidate.plan, candidate.model) if candidate.model else candidate.plan
        model, engine = self._opener(plan, self.progress, lambda _line: None)
        self._loaded = candidate, engine
        self._study.control.watch(engine)
        if not candidate.info:
            candidate.model, candidate.info = model, engine.info
        elif candidate.info.identity != engine.info.identity:
            raise LvwbError("Its weights changed during the race.", "Race a copy of them.")
        return engine

    def close(self) -> None:
        if self._loaded:
            (_, engine), self._loaded = self._loaded, None
            self._study.control.watch(None)
            engine.close()

    def progress(self, activity: str, done: int, total: int) -> None:
        self._study.control.checkpoint()
        self._study.progress = preparing_line(Preparing(activity, done, total))


def _on_this_disk(plan: Plan, model: ModelRecord) -> Plan:
    """The files that a Hub reference led to, so that no later round asks the Hub again."""
    if not (model.repo and model.sha):
        return plan
    stored_as_gguf = model.format == "gguf" and model.converted_from != "safetensors"
    kind = "gguf" if stored_as_gguf else "safetensors"
    target = resolve(model_choice(plan))
    found = locate_offline(dataclasses.replace(target, revision=model.sha, format=kind))
    if not found:
        return plan
    return replace(plan, model=str(found.path), file="", subfolder="", revision="", format="")
