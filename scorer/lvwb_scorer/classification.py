"""Scores of a classifier, and the confidence threshold that keeps a target precision."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile
from statistics import fmean

import numpy as np

RISK = 0.05  # that a threshold falls short of its target on new rows
_MOST_STARTS = 5
_STEPS = 200
_MOST_ROWS = 100_000  # that an estimate of the rows to label may ask for

Confusion = Mapping[str, Mapping[str, int]]
"""The number of rows for each gold class and each predicted class."""


@dataclass(frozen=True)
class ClassFigures:
    support: int  # rows whose gold is this class
    predicted: int
    precision: float  # 0 if it was never predicted
    recall: float  # 0 if no row has it
    f1: float


@dataclass(frozen=True)
class Threshold:
    confidence: float  # the rows above it are handled
    rows: int
    right: int


def confusion_matrix(
    pairs: Iterable[tuple[str, str]], classes: Sequence[str]
) -> dict[str, dict[str, int]]:
    """Count (gold, predicted) pairs. A prediction that is no class gets a column of its own."""
    pairs = list(pairs)
    columns = dict.fromkeys([*classes, *(predicted for _, predicted in pairs)], 0)
    matrix = {name: dict(columns) for name in classes}
    for gold, predicted in pairs:
        matrix[gold][predicted] += 1
    return matrix


def class_figures(matrix: Confusion) -> dict[str, ClassFigures]:
    figures = {}
    for name, row in matrix.items():
        right, support = row[name], sum(row.values())
        predicted = sum(other[name] for other in matrix.values())
        figures[name] = ClassFigures(
            support=support,
            predicted=predicted,
            precision=right / (predicted or 1),
            recall=right / (support or 1),
            f1=2 * right / (support + predicted or 1),
        )
    return figures


def macro_f1(figures: Iterable[ClassFigures]) -> float:
    """Return the mean F1 of the classes that are some row's gold or prediction."""
    return fmean(one.f1 for one in figures if one.support or one.predicted)


def rows_needed(target: float, risk: float = RISK) -> int:
    """Return the fewest rows that show a precision of `target`, if all of them are right."""
    return math.ceil(math.log(risk) / math.log(target))


def precision_threshold(rows: Sequence[tuple[float, bool]], target: float) -> Threshold | None:
    """Return the lowest threshold shown to keep `target` on new rows, or None if none is.

    Each row is a confidence and whether its answer is right. The k most confident rows get an
    exact binomial test. From each of a few starting values, k grows until a test fails, and the
    starts share `RISK`: fixed-sequence testing, as in Angelopoulos and others' "Learn then Test".
    """
    if (total := len(rows)) < rows_needed(target):
        return None
    ranked = sorted(rows, key=lambda row: -row[0])
    confidences = np.array([confidence for confidence, _ in ranked])
    right = np.cumsum([0, *(is_right for _, is_right in ranked)])
    starts = min(_MOST_STARTS, 1 + int(math.log2(total / rows_needed(target))))
    risk = RISK / starts

    def without_split_ties(size: int) -> int:
        return size if size == total else int((confidences > confidences[size]).sum())

    def is_shown(size: int) -> bool:
        return _binomial_tail(size - int(right[size]), size, 1 - target) <= risk

    best = 0
    for start in np.geomspace(rows_needed(target, risk), total, starts):
        sizes = [*range(round(start), total, math.ceil(total / _STEPS)), total]
        best = max([best, *takewhile(is_shown, filter(None, map(without_split_ties, sizes)))])
    if not best:
        return None
    level = 0.0 if best == total else _round_between(ranked[best][0], ranked[best - 1][0])
    return Threshold(level, best, int(right[best]))


def surest_groups(rows: Sequence[tuple[float, bool]], least: int) -> list[tuple[int, int]]:
    """Return how many rows each threshold keeps, from `least` up to all, and how many are right."""
    ranked = sorted(rows, key=lambda row: -row[0])
    return [
        (size, right)
        for size, right in enumerate(accumulate(int(is_right) for _, is_right in ranked), 1)
        if size == len(ranked) or (size >= least and ranked[size - 1][0] > ranked[size][0])
    ]


def rows_to_show(target: float, surest: tuple[int, int], whole: tuple[int, int]) -> int | None:
    """Estimate how many rows would give a threshold, or return None if over `_MOST_ROWS` would.

    Each pair is a number of rows and how many are right. The search runs on ever larger files in
    which the surest rows keep their share, and both they and the others keep their precision.
    """
    (size, right), (total, all_right) = surest, whole
    trial = total
    while (trial := int(float(f"{trial * 1.25 + 1:.2g}"))) <= _MOST_ROWS:
        top = round(trial * size / total)
        marks = _spread(top, right, size) + _spread(trial - top, all_right - right, total - size)
        if precision_threshold([(1 - n / trial, mark) for n, mark in enumerate(marks)], target):
            return trial
    return None


def _spread(count: int, right: int, among: int) -> list[bool]:
    """Return marks of which `right` in every `among` are right, evenly spaced."""
    return [(n + 1) * right // among > n * right // among for n in range(count)]


def _binomial_tail(most: int, trials: int, chance: float) -> float:
    """Return the probability of at most `most` successes."""
    counts = np.arange(1, most + 1)
    ratios = np.log((trials - counts + 1) / counts * chance / (1 - chance))
    return float(np.exp(trials * math.log1p(-chance) + np.cumsum([0.0, *ratios])).sum())


def _round_between(low: float, high: float) -> float:
    """Return the number with the fewest decimals that lies between two others."""
    rounded = (round((low + high) / 2, digits) for digits in range(1, 18))
    return next((number for number in rounded if low < number < high), low)
