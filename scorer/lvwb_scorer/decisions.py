"""Scores predicted distributions against the gold, and the two baselines."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lvwb_scorer.items import Case, Question, in_option_order

_BINS = 10
_KL_FLOOR = 1e-9


@dataclass(frozen=True)
class DecisionScore:
    probabilities: tuple[float, ...]
    answered: bool
    correct: bool
    careful: bool
    kl: float
    brier: float
    confidence: float


@dataclass(frozen=True)
class DecisionSummary:
    n: int
    accuracy: float
    careful_accuracy: float
    kl_from_gold: float
    brier: float
    ece: float
    coverage: float


def gold_tops(gold: Sequence[float]) -> list[int]:
    """Return the places of the options that the careful rules count as right."""
    most = max(gold)
    return [place for place, mass in enumerate(gold) if math.isclose(mass, most, abs_tol=1e-9)]


def score_decision(question: Question, probabilities: Mapping[str, float]) -> DecisionScore:
    """Score a distribution against the gold. One with no mass is unanswered, and uniform."""
    masses = in_option_order(question.type, question.options, probabilities)
    total = math.fsum(masses)
    if total == 0:
        predicted = (1 / len(masses),) * len(masses)
    elif abs(total - 1) < 1e-12:
        # Dividing again could move a saved prediction across a bin edge when it is rescored.
        predicted = masses
    else:
        predicted = tuple(mass / total for mass in masses)
    gold = question.gold
    top = predicted.index(max(predicted))
    pairs = list(zip(predicted, gold, strict=True))
    return DecisionScore(
        probabilities=predicted,
        answered=total > 0,
        correct=top == gold.index(max(gold)),
        careful=total > 0 and top in gold_tops(gold),
        kl=math.fsum(g * math.log(g / max(p, _KL_FLOOR)) for p, g in pairs if g > 0),
        brier=math.fsum((p - g) ** 2 for p, g in pairs),
        confidence=predicted[top],
    )


def reliability_bins(pairs: Iterable[tuple[float, bool]]) -> list[tuple[int, float, float]]:
    """Return (count, mean confidence, accuracy) for each of ten bins; zeros for an empty one."""
    bins: list[list[tuple[float, bool]]] = [[] for _ in range(_BINS)]
    for confidence, correct in pairs:
        bins[min(int(confidence * _BINS), _BINS - 1)].append((confidence, correct))
    return [
        (len(members), _mean([c for c, _ in members]), _mean([right for _, right in members]))
        for members in bins
    ]


def summarise_decisions(scores: Iterable[DecisionScore]) -> DecisionSummary:
    """Pool decision scores into unrounded figures that do not depend on their order."""
    pooled = list(scores)
    bins = reliability_bins((score.confidence, score.correct) for score in pooled)
    gaps = math.fsum(count * abs(accuracy - confidence) for count, confidence, accuracy in bins)
    return DecisionSummary(
        n=len(pooled),
        accuracy=_mean([score.correct for score in pooled]),
        careful_accuracy=_mean([score.careful for score in pooled]),
        kl_from_gold=_mean([score.kl for score in pooled]),
        brier=_mean([score.brier for score in pooled]),
        ece=gaps / len(pooled) if pooled else 0.0,
        coverage=_mean([score.answered for score in pooled]),
    )


def prior_scores(train: Sequence[Case], test: Sequence[Case]) -> list[DecisionScore]:
    """Score the Prior baseline: each question's mean gold over its workflow's train cases."""
    totals: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for case in train:
        for question in case.questions:
            for option, mass in zip(question.options, question.gold, strict=True):
                totals[case.workflow, question.id][option] += mass
    # Scoring normalises, so the sums stand for the means.
    return [score_decision(q, totals[case.workflow, q.id]) for case in test for q in case.questions]


def uniform_scores(test: Sequence[Case]) -> list[DecisionScore]:
    """Score the Uniform baseline: the first option by 0.1.0's rules, no answer by careful ones."""
    return [score_decision(question, {}) for case in test for question in case.questions]


def random_accuracy(test: Sequence[Case]) -> float:
    """Return the careful accuracy that picking options at random gets on average."""
    return _mean([len(gold_tops(q.gold)) / len(q.gold) for case in test for q in case.questions])


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values) if values else 0.0
