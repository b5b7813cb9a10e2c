"""Matches two runs' predictions, measures the gap between them, and gives it a verdict."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from lvwb_scorer import differences, power
from lvwb_tui import official
from lvwb_tui.analysis.marks import ALPHA, weighted_values
from lvwb_tui.errors import LvwbError
from lvwb_tui.metrics import Interval, Metric
from lvwb_tui.records import Prediction, Result
from lvwb_tui.suites.base import Contrast

Verdict = Literal["better", "worse", "equivalent", "not enough evidence", "no verdict"]
DEFAULT_MARGIN = 3.0  # points
_MOST_STEPS = 24  # the test needs whole numbers, and is exact for rounded shares too

_LEAST_PROBABILITY = 1e-9  # as in the benchmark's own KL

Pair = tuple[Prediction, Prediction]
Marks = Sequence[tuple[bool, bool]]
"""Whether A and B were right, for each answer of one item or case."""


class Gap(Struct, frozen=True, kw_only=True):
    """B less A, in the metric's units. The verdict is about B."""

    n: int  # items or cases; if not paired, those of the smaller run
    a: float
    b: float
    difference: float
    interval: tuple[float, float]
    p_value: float
    verdict: Verdict
    only_a: int | None = None  # answers that only A got right, if paired
    only_b: int | None = None
    spread: float | None = None  # the standard deviation of the paired differences, if they give it


def check_margin(points: float) -> None:
    if not 0 <= points < 100:
        raise LvwbError(f"--margin cannot be {points:g}.", "Give it in points, from 0 to 99.")


def parse_margin(typed: str) -> float:
    try:
        margin = float(typed.replace(",", "."))
    except ValueError:
        raise LvwbError(f"{typed!r} is not a number.", "Give it in points.") from None
    check_margin(margin)
    return margin


def paired_gap(units: Sequence[Marks], margin: float, alpha: float = ALPHA) -> Gap:
    """Compare right and wrong marks. Each unit counts once, however many answers it holds."""
    shares = [fmean(b - a for a, b in marks) for marks in units]
    steps = min(math.lcm(*{len(marks) for marks in units}), _MOST_STEPS)
    interval = differences.paired_interval(shares, alpha)
    p_value = differences.paired_p_value([round(share * steps) for share in shares])
    return Gap(
        n=len(units),
        a=fmean(fmean(a for a, _ in marks) for marks in units),
        b=fmean(fmean(b for _, b in marks) for marks in units),
        difference=fmean(shares),
        interval=interval,
        p_value=p_value,
        verdict=_verdict(interval, p_value < alpha, margin),
        only_a=sum(a and not b for marks in units for a, b in marks),
        only_b=sum(b and not a for marks in units for a, b in marks),
        spread=pstdev(shares),
    )


def by_own_score(gap: Gap, own: Contrast, metric: Metric, margin: float) -> Gap:
    """Put a suite's own scores and interval in place of the usual ones."""
    p_value = gap.p_value if own.p_value is None else own.p_value
    return replace(
        gap,
        a=own.a,
        b=own.b,
        difference=own.b - own.a,
        interval=own.interval,
        spread=None,
        p_value=p_value,
        verdict=_verdict(_gain(own.interval, metric, own.a, own.b), p_value < ALPHA, margin),
    )


def value_gap(
    units: Sequence[Sequence[Pair]],
    metric: Metric,
    margin: float,
    weight: Callable[[Prediction], float] = lambda _: 1,
) -> Gap | None:
    """Compare the weighted means of the predictions' own values, such as losses."""
    valued = ([pair for pair in unit if all(p.value is not None for p in pair)] for unit in units)
    if len(kept := [unit for unit in valued if unit]) < 2:
        return None
    ours, theirs = (weighted_values(own, weight) for own in sides(kept))
    return mean_gap(ours, theirs, metric, margin)


def grade_gap(
    units: Sequence[Sequence[Pair]],
    metric: Metric,
    margin: float,
    grade: Callable[[Prediction], float],
) -> Gap | None:
    """Compare the means of the predictions' grades, such as their chrF."""
    ours, theirs = ([fmean(map(grade, unit)) for unit in own] for own in sides(units))
    return mean_gap(ours, theirs, metric, margin) if len(units) > 1 else None


def mean_gap(
    ours: Sequence[float],
    theirs: Sequence[float],
    metric: Metric,
    margin: float,
    alpha: float = ALPHA,
) -> Gap:
    """Compare the means of two runs' values by a paired t-test."""
    gaps = [b - a for a, b in zip(ours, theirs, strict=True)]
    a, b = fmean(ours), fmean(theirs)
    interval, p_value = differences.mean_interval(gaps, alpha), differences.mean_p_value(gaps)
    verdict = _verdict(_gain(interval, metric, a, b), p_value < alpha, margin)
    return Gap(
        n=len(gaps),
        a=a,
        b=b,
        difference=b - a,
        interval=interval,
        p_value=p_value,
        verdict=verdict,
        spread=pstdev(gaps),
    )


def unpaired_gap(a: tuple[float, int], b: tuple[float, int], margin: float) -> Gap:
    """Compare two runs, each given as its accuracy and its count of items or cases."""
    counts = [(round(share * n), n) for share, n in (a, b)]
    rounding = (b[0] - a[0]) - (counts[1][0] / b[1] - counts[0][0] / a[1])
    low, high = differences.unpaired_interval(*counts)
    interval = max(-1, low + rounding), min(1, high + rounding)
    p_value = differences.unpaired_p_value(*counts)
    return Gap(
        n=min(a[1], b[1]),
        a=a[0],
        b=b[0],
        difference=b[0] - a[0],
        interval=interval,
        p_value=p_value,
        verdict=_verdict(interval, p_value < ALPHA, margin),
    )


def questions_to_settle(gap: Gap, metric: Metric, margin: float = DEFAULT_MARGIN) -> int | None:
    """Return how many further units would probably give a paired gap a verdict.

    That is None if no practical number would, as with a level score and a margin of zero.
    """
    spread = gap.spread
    if spread is None:  # a suite's own score, such as macro-F1, has only its interval
        spread = power.spread_of(gap.interval, gap.n)
    within = margin / 100 * margin_unit(metric, gap.a, gap.b)
    return power.questions_to_settle(
        gap.n, gap.difference, spread, within, marks=metric.counts_right
    )


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def margin_unit(metric: Metric, a: float, b: float) -> float:
    """Return what a margin is a percentage of: 1 for a share, and else the better score."""
    better = min(a, b) if metric.lower_is_better else max(a, b)
    return 1 if metric.is_share else abs(better) or _LEAST_PROBABILITY


def _gain(interval: Interval, metric: Metric, a: float, b: float) -> Interval:
    """Turn the interval of B less A into B's gain: in points, or relative to the better score."""
    unit = margin_unit(metric, a, b)
    low, high = sorted(metric.sign * end / unit for end in interval)
    return low, high


def _verdict(interval: tuple[float, float], significant: bool, margin: float) -> Verdict:
    """Judge B's gain. A gap that is real but surely within the margin counts as equivalent."""
    low, high = (100 * end for end in interval)
    if -margin < low and high < margin:
        return "equivalent"
    if significant and (low > 0 or high < 0):
        return "better" if low > 0 else "worse"
    return "not enough evidence"


@dataclass(frozen=True)
class Matched:
    units: list[list[Pair]]  # an item, or the decisions of one case
    unshared: tuple[int, int]  # units that only A, and only B, was asked


class Drift(Struct, frozen=True, kw_only=True):
    decisions: int
    mean_kl: float  # of B from A
    agreement: float  # the share with the same top choice


def can_match(a: Result, b: Result) -> bool:
    """Tell whether the runs' predictions can be paired."""
    if a.format_version and b.format_version:
        return True
    # Upstream's have no hashes, and their ids mean the same only in the official data.
    seeds = {0 if result.seed in official.PUBLISHED_SEEDS else result.seed for result in (a, b)}
    same_draw = seeds == {0} or (len(seeds) == 1 and not (a.format_version or b.format_version))
    return same_draw and all(has_official_items(result) for result in (a, b))


def has_official_items(result: Result) -> bool:
    return result.data.source == "official" if result.data else result.bench == official.BENCH


def match(a: Sequence[Prediction], b: Sequence[Prediction]) -> Matched:
    by_content = all(prediction.item_hash for prediction in (*a, *b))
    ours, theirs = _units(a, by_content), _units(b, by_content)
    shared = [
        [(prediction, theirs[key][question]) for question, prediction in predictions.items()]
        for key, predictions in ours.items()
        if predictions.keys() == theirs.get(key, {}).keys()
    ]
    return Matched(shared, (len(ours) - len(shared), len(theirs) - len(shared)))


def sides(units: Sequence[Sequence[Pair]]) -> list[list[list[Prediction]]]:
    """Split paired units into A's and B's."""
    return [[[pair[side] for pair in pairs] for pairs in units] for side in (0, 1)]


def drift(pairs: Sequence[Pair]) -> Drift | None:
    """Measure how far B's probabilities are from A's, on the decisions that both answered."""
    both = [(a, b) for a, b in pairs if a.probabilities and not (a.unanswered or b.unanswered)]
    if not both:
        return None
    # The top-20 cut gives exact zeros, which would swamp the mean.
    full = all(
        sum(prediction.full_probabilities.values()) > 0 for pair in both for prediction in pair
    )
    shares = [(_shares(a, full), _shares(b, full)) for a, b in both]
    return Drift(
        decisions=len(both),
        mean_kl=fmean(_kl(a, b) for a, b in shares),
        agreement=fmean(_top(a.probabilities, a) == _top(b.probabilities, a) for a, b in both),
    )


def _units(
    predictions: Sequence[Prediction], by_content: bool
) -> dict[tuple[str, int], dict[str, Prediction]]:
    """Group predictions by item or case. An item that a file holds twice is two units."""
    units: dict[tuple[str, int], dict[str, Prediction]] = {}
    seen = Counter[tuple[str, str]]()
    for prediction in predictions:
        name = prediction.item_hash if by_content else f"{prediction.config}/{prediction.id}"
        units.setdefault((name, seen[name, prediction.question]), {})[prediction.question] = (
            prediction
        )
        seen[name, prediction.question] += 1
    return units


def _top(shares: dict[str, float], order: Prediction) -> str:
    return max(order.probabilities, key=lambda option: shares.get(option, 0))


def _shares(prediction: Prediction, full: bool) -> dict[str, float]:
    shares = prediction.full_probabilities if full else prediction.probabilities
    total = sum(shares.values()) or 1
    return {option: share / total for option, share in shares.items()}


def _kl(a: dict[str, float], b: dict[str, float]) -> float:
    terms = (p * math.log(p / max(b.get(key, 0), _LEAST_PROBABILITY)) for key, p in a.items() if p)
    return max(0.0, sum(terms))
