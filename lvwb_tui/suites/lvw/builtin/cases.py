"""A decide case, and the gold distributions of its questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# Gold is kept in whole millionths, so that its six decimals add up to exactly 1.
WHOLE = 1_000_000
SHARP = 980_000
SOFT = 850_000
_DISTANT_LEVEL = 5_000


@dataclass(frozen=True)
class Question:
    type: str
    instructions: str
    criteria: Mapping[str, str] | Sequence[str]
    label: str
    millionths: Mapping[str, int]


@dataclass(frozen=True)
class Case:
    state: str | dict[str, Any]
    questions: Mapping[str, Question]
    factors: Mapping[str, Any]


def choice(instructions: str, options: Mapping[str, str], best: str) -> Question:
    share = (WHOLE - SOFT) // (len(options) - 1)
    millionths = dict.fromkeys(options, share)
    millionths[best] = WHOLE - share * (len(options) - 1)
    return Question("choice", instructions, options, best, millionths)


def score(instructions: str, levels: Sequence[str], level: int) -> Question:
    """Build a score question. Most of the gold that is off `level` goes to its neighbours."""
    gaps = [abs(other - level) for other in range(len(levels))]
    doubt = WHOLE - SOFT - _DISTANT_LEVEL * sum(gap > 1 for gap in gaps)
    by_gap = {0: SOFT, 1: doubt // gaps.count(1)}
    millionths = {str(other): by_gap.get(gap, _DISTANT_LEVEL) for other, gap in enumerate(gaps)}
    return Question("score", instructions, levels, str(level), millionths)


def noul(statement: str, holds: bool, *, true: str, false: str, certainty: int) -> Question:
    mass = certainty if holds else WHOLE - certainty
    return Question(
        "noul",
        statement,
        {"false": false, "true": true},
        "true" if holds else "false",
        {"false": WHOLE - mass, "true": mass},
    )
