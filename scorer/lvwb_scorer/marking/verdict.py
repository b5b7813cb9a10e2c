"""What the careful rules make of a reply."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["right", "wrong", "unparsed", "out_of_budget", "error"]


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    why: str
    extracted: str = ""


def no_answer(cut_off: bool, why: str) -> Verdict:
    if cut_off:
        return Verdict("out_of_budget", "The reply was cut off before it gave an answer.")
    return Verdict("unparsed", why)
