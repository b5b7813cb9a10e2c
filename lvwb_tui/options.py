"""Describes a run option. `Plan` declares each one once, and everything else reads that."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal


class Group(Enum):
    """The headings of `lvwb help run`, in order."""

    ITEMS = "What to ask"
    PROTOCOL = "How to ask"
    MODEL = "Which weights"
    ENGINE = "How to run"
    RECORD = "What to record"


@dataclass(frozen=True, eq=False)
class Option:
    """What the flag, the set-up row, the checks, the board and `compare` know of an option."""

    group: Group
    help: str
    title: str = ""  # of its row in set-up; without one it is only a flag
    unset: str = ""  # what an empty value or a zero means
    choices: Mapping[str, str] = field(default_factory=dict)  # each with a description
    range: tuple[int, int] | None = None
    flag: str = ""  # if it is not the field's name, which then stays as an alias
    requires: str = ""  # another option, without which set-up hides this one
    path: Literal["", "file", "file or text"] = ""
    per_suite: bool = False  # only the suites that name it in `Suite.takes` accept it
    recorded: bool = False  # a result's settings hold it
    protocol: bool = False  # it changes what a model is asked, so `compare` notes a difference
    # Words for the title of the board of its own that it gives a run. They are hashed into
    # board ids, so they never change.
    board: str = ""

    @property
    def description(self) -> str:
        return f"{self.help} The run gets a board of its own." if self.board else self.help
