"""Describes a run option. `Plan` declares each one once, and everything else reads that."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum
from typing import Literal

from lvwb_tui.errors import LvwbError

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_DECIMAL = re.compile(r"[-+]?\d{1,30}(\.\d{0,30})?(e\+?\d\d?)?", re.IGNORECASE)
_ONE_OR_A_THOUSAND = re.compile(r"[-+]?\d{1,3}\.000")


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


def whole_number(flag: str, text: str) -> int:
    """Read a whole number, such as `12`, `12.0`, `1e3` or `1,000`. A fraction is never rounded."""
    written = text.strip()
    if _THOUSANDS.fullmatch(written):
        written = written.replace(",", "")
    if _DECIMAL.fullmatch(written) and not _ONE_OR_A_THOUSAND.fullmatch(written):
        numerator, denominator = Decimal(written).as_integer_ratio()
        if denominator == 1:
            return numerator
    with suppress(ValueError):
        return int(written, 0)  # such as 0x10 or 1_000
    raise LvwbError(
        f"{flag} {text!r} is not a whole number.", "Write it in plain digits, such as 10."
    )


def share(flag: str, text: str) -> float:
    """Read a share, such as `0.9`, `0,9` or `90%`."""
    written = text.strip().replace(",", ".")
    number = written.removesuffix("%").rstrip()
    if not _DECIMAL.fullmatch(f"0{number}" if number.startswith(".") else number):
        raise LvwbError(f"{flag} {text!r} is not a share.", "Write it like 0.9 or 90%.")
    return float(Decimal(number) / (1 if number == written else 100))


def whole_numbers(flag: str, text: str) -> tuple[int, ...]:
    """Read whole numbers that have commas or spaces between them."""
    # `2,048` would otherwise be taken for 2 and 48.
    if not re.search(r"\d,0\d\d\b", text):
        with suppress(LvwbError):
            return tuple(whole_number(flag, word) for word in text.replace(",", " ").split())
    raise LvwbError(
        f"{flag} {text!r} is not a list of whole numbers.",
        "Write them in plain digits, with commas only between them, such as 128,512,2048.",
    )
