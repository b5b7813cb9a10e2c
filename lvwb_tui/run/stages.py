"""Follows a run through downloading, converting, loading and running, for a checklist."""

from typing import Literal

from lvwb_tui.run.events import Preparing

Stage = Literal["download", "convert", "load", "run", "judge"]
StageState = Literal["to do", "active", "done", "not needed"]

# By the first words of a preparation's activity. Others, such as hashing, belong to no stage.
_FIRST_WORDS: dict[Stage, tuple[str, ...]] = {
    "download": ("Downloading",),
    "convert": (
        "Starting the conversion",
        "Converting",
        "Quantising",
        "Checking the tokenizer",
        "Checking the result",
    ),
    "load": ("Loading", "Starting llama-server", "Reaching", "Trying"),
    "run": (),
    "judge": (),
}


class Stages:
    def __init__(self) -> None:
        self.active: Stage | None = None
        self._begun: set[Stage] = set()

    def prepare(self, step: Preparing) -> None:
        stages = (stage for stage, words in _FIRST_WORDS.items() if step.activity.startswith(words))
        self.begin(next(stages, None))
        if step.total and step.done == step.total:
            self.active = None

    def begin(self, stage: Stage | None) -> None:
        self.active = stage
        if stage:
            self._begun.add(stage)

    def states(self) -> dict[Stage, StageState]:
        order = [stage for stage in _FIRST_WORDS if stage != "judge" or stage in self._begun]
        reached = max(map(order.index, self._begun), default=0)
        states: dict[Stage, StageState] = {}
        for place, stage in enumerate(order):
            if stage in self._begun:
                states[stage] = "active" if stage == self.active else "done"
            else:
                states[stage] = "not needed" if place < reached else "to do"
        return states
