from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Item:
    """A generated item. Two with the same `task` count as repeats, however they are worded."""

    task: Hashable
    prompt: str
    answer_type: str
    answer: str = ""
    choices: tuple[str, ...] = ()
    meta: Mapping[str, Any] = field(default_factory=dict)
