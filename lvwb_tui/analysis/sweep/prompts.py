"""The prompts of a sweep that compares wordings or shot counts: their texts and their lengths."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from lvwb_tui.analysis.wordings import shown, title, value_names, without_wording
from lvwb_tui.exchange import Decide, Generate, Message, Request, ScoreText
from lvwb_tui.formatting import counted
from lvwb_tui.plan import WORDING, Plan
from lvwb_tui.progress import Progress
from lvwb_tui.run.plans import load_workload, suite_plan
from lvwb_tui.suites.base import Task
from lvwb_tui.suites.picking import spread

_MEASURED_ROWS = 200


@dataclass(frozen=True)
class Prompts:
    """`row` is a place among the sweep's plans."""

    wordings: Sequence[Mapping[str, Any]]  # by row, with the files read
    lengths: Sequence[int]  # by row: the mean number of characters
    legend: Sequence[str]  # what each name of a wording stands for
    one_model: bool

    def costs(self, rows: Sequence[int], sizes: Sequence[int]) -> list[int]:
        """Rank these rows by the size of their model, and then by the length of their prompt."""
        pairs = [(size or math.inf, self.lengths[r]) for r, size in zip(rows, sizes, strict=True)]
        ranked = sorted(set(pairs))
        return [ranked.index(pair) + 1 for pair in pairs]

    def described(self, row: int) -> str:
        """Put a row's wording into words that follow "has"."""
        wording = self.wordings[row]
        texts = [
            f"the {title(option)} {shown(text)}"
            for option, text in wording.items()
            if text and option != "shots"
        ]
        shots = counted(wording["shots"], "shot") if wording["shots"] else "no shots"
        return f"{', '.join(texts) or 'the usual wording'} and {shots}"

    @property
    def notes(self) -> list[str]:
        length = "Length is the mean number of characters in a prompt."
        order = " Cheaper means a smaller model, and then a shorter prompt."
        return [length if self.one_model else length + order, *self.legend]

    def json_of(self, row: int) -> dict[str, object]:
        return {**self.wordings[row], "prompt_characters": self.lengths[row]}


def read_prompts(plans: Sequence[Plan], progress: Progress) -> Prompts:
    """Build every prompt, which also finds a faulty one before any model runs."""
    asked = list(map(suite_plan, plans))
    tasks: dict[Plan, dict[str, Task]] = {}
    for plan, wording in zip(plans, asked, strict=True):
        if wording not in tasks:
            track = load_workload(plan, progress).tracks[0]
            tasks[wording] = {task.content_hash: task for task in track.tasks}
    shared = [key for key in tasks[asked[0]] if all(key in own for own in tasks.values())]
    lengths = {
        wording: round(fmean(_length(own[k]) for k in spread(shared or list(own), _MEASURED_ROWS)))
        for wording, own in tasks.items()
    }
    legend = []
    for option, names in value_names(plans).items():
        texts = {getattr(p, option): getattr(a, option) for p, a in zip(plans, asked, strict=True)}
        if option != "shots":
            legend += [f"{name}: {shown(texts[value])}" for value, name in names.items() if value]
    return Prompts(
        wordings=[{option: getattr(plan, option) for option in WORDING} for plan in asked],
        lengths=[lengths[wording] for wording in asked],
        legend=legend,
        one_model=len(set(map(without_wording, plans))) == 1,
    )


def _length(task: Task) -> int:
    """Count the characters of a task's first prompt, which are the same for every model."""
    requests: Sequence[Request] = next(task.attempt(), ())
    match requests[0] if requests else None:
        case Generate() as request:
            return _characters(request.messages) + len(request.prefill)
        case Decide(native=True) as request:
            return len(str(request.questions[0].instructions)) + len(str(request.state))
        case Decide() as request:
            first = request.questions[0]
            return _characters(first.messages) + sum(map(len, (*first.menu, first.closing)))
        case ScoreText() as request:
            return _characters(request.messages) + len(request.pairs[0][0])
    return 0


def _characters(messages: Sequence[Message]) -> int:
    return sum(len(message.content) for message in messages)
