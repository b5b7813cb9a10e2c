"""Matches two runs' predictions by what was asked."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from msgspec import Struct

from lvwb_tui import official
from lvwb_tui.records import Prediction, Result

Pair = tuple[Prediction, Prediction]
_LEAST_PROBABILITY = 1e-9  # as in the benchmark's own KL


@dataclass(frozen=True)
class Matched:
    units: list[list[Pair]]  # an item, or the decisions of one case
    unshared: tuple[int, int]  # units that only A, and only B, was asked
    failed: int  # shared, but left out for an error in either run


class Drift(Struct, frozen=True, kw_only=True):
    decisions: int
    mean_kl: float  # of B from A
    agreement: float  # the share with the same top choice


def can_match(a: Result, b: Result) -> bool:
    """Upstream's lines have no hashes, and their ids mean the same only in the official data."""
    if a.format_version and b.format_version:
        return True
    seeds = {0 if result.seed in official.PUBLISHED_SEEDS else result.seed for result in (a, b)}
    same_draw = seeds == {0} or (len(seeds) == 1 and not (a.format_version or b.format_version))
    return same_draw and all(has_official_items(result) for result in (a, b))


def has_official_items(result: Result) -> bool:
    return result.data.source == "official" if result.data else result.bench == official.BENCH


def match(
    a: Sequence[Prediction], b: Sequence[Prediction], *, keep_errors: bool = False
) -> Matched:
    by_content = all(line.item_hash for line in (*a, *b))
    ours, theirs = _units(a, by_content), _units(b, by_content)
    shared = [
        [(line, theirs[key][question]) for question, line in lines.items()]
        for key, lines in ours.items()
        if lines.keys() == theirs.get(key, {}).keys()
    ]
    sound = [unit for unit in shared if keep_errors or not any(x.error or y.error for x, y in unit)]
    unshared = len(ours) - len(shared), len(theirs) - len(shared)
    return Matched(sound, unshared, len(shared) - len(sound))


def drift(pairs: Sequence[Pair]) -> Drift | None:
    """Over the decisions that both models answered."""
    both = [(a, b) for a, b in pairs if a.probabilities and not (a.unanswered or b.unanswered)]
    if not both:
        return None
    # The top-20 cut gives exact zeros, which would swamp the mean.
    full = all(sum(line.full_probabilities.values()) > 0 for pair in both for line in pair)
    shares = [(_shares(a, full), _shares(b, full)) for a, b in both]
    return Drift(
        decisions=len(both),
        mean_kl=fmean(_kl(a, b) for a, b in shares),
        agreement=fmean(_top(a.probabilities, a) == _top(b.probabilities, a) for a, b in both),
    )


def _units(
    lines: Sequence[Prediction], by_content: bool
) -> dict[tuple[str, int], dict[str, Prediction]]:
    """An item that a file holds twice is two units."""
    units: dict[tuple[str, int], dict[str, Prediction]] = {}
    seen = Counter[tuple[str, str]]()
    for line in lines:
        name = line.item_hash if by_content else f"{line.config}/{line.id}"
        units.setdefault((name, seen[name, line.question]), {})[line.question] = line
        seen[name, line.question] += 1
    return units


def _top(shares: dict[str, float], order: Prediction) -> str:
    return max(order.probabilities, key=lambda option: shares.get(option, 0))


def _shares(line: Prediction, full: bool) -> dict[str, float]:
    shares = line.full_probabilities if full else line.probabilities
    total = sum(shares.values()) or 1
    return {option: share / total for option, share in shares.items()}


def _kl(a: dict[str, float], b: dict[str, float]) -> float:
    terms = (p * math.log(p / max(b.get(key, 0), _LEAST_PROBABILITY)) for key, p in a.items() if p)
    return max(0.0, sum(terms))
