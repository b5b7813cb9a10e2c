"""One benchmark's metrics and a category's Task Avg, by upstream's definitions.

Each decision adds a few terms to some sums, and every metric follows from the sums. Resampling
can therefore reweight the decisions without scoring them again.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median

from lvwb_tui.suites.boxes import GOOD_IOU, Box, iou
from lvwb_tui.suites.s1mb.cases import Decision
from lvwb_tui.suites.s1mb.catalogue import TASKS

Shares = Mapping[str, float]  # for a Box, its edges
Answer = tuple[Decision, Shares | None]  # None: the model abstained
Metrics = dict[str, float | None]
ADJUSTED = "baseline_adjusted_score"
SMALLEST_DENOMINATOR = 1e-12


def baselines(task: str, decisions: Sequence[Decision]) -> dict[str, float]:
    """Compute a benchmark's baselines. Pass all its decisions, even if only some were asked."""
    if task == "box":
        return {}
    if task == "noul":
        truths = [decision.target["true"] for decision in decisions]
        prevalence = fmean(truths)
        return {
            "positive_prevalence": prevalence,
            "majority_accuracy_baseline": max(prevalence, 1 - prevalence),
            "constant_brier_baseline": fmean((truth - prevalence) ** 2 for truth in truths),
        }
    if task == "score":
        levels = [expected_level(decision, decision.target) for decision in decisions]
        constant = median(levels)
        return {
            "constant_score_baseline": constant,
            "constant_mae_baseline": fmean(abs(level - constant) for level in levels),
        }
    uniform = fmean(1 / len(decision.target) for decision in decisions)
    gains: dict[str | int, list[float]] = defaultdict(list)  # over 1/K, by id and by position
    for decision in decisions:
        for position, (option, share) in enumerate(decision.target.items()):
            for key in (option, position):
                gains[key].append(share - 1 / len(decision.target))
    best = max(0, *map(math.fsum, gains.values())) / len(decisions)
    return {"uniform_accuracy_baseline": uniform, "fixed_answer_accuracy_baseline": uniform + best}


def pick(decision: Decision, shares: Shares) -> str:
    if decision.type == "noul":
        return "true" if shares["true"] >= 0.5 else "false"
    return max(decision.target, key=shares.__getitem__)


def expected_level(decision: Decision, shares: Shares) -> float:
    low, high = min(decision.values.values()), max(decision.values.values())
    return math.fsum(shares[key] * (v - low) for key, v in decision.values.items()) / (high - low)


def terms(decision: Decision, shares: Shares | None) -> tuple[float, ...]:
    """Return a decision's terms: 1, the primary metric, then those that its task adds.

    Score adds the squared error, Noul adds TP, FP, FN and TN, and Box adds whether it is a hit.
    """
    target = decision.target
    if decision.type == "box":
        overlap = 0 if shares is None else iou(Box(**shares), Box(**target))
        return 1, overlap, overlap >= GOOD_IOU, 0, 0, 0
    if decision.type == "choice":
        return 1, 0 if shares is None else target[pick(decision, shares)], 0, 0, 0, 0
    if decision.type == "score":
        values, error = decision.values, 1.0
        if shares is not None:
            error = math.fsum(v * (shares[key] - target[key]) for key, v in values.items())
            error /= max(values.values()) - min(values.values())
        return 1, abs(error), error**2, 0, 0, 0
    true, false = target["true"], target["false"]
    if shares is None:
        return 1, 1, 0, false, true, 0
    counts = (true, false, 0, 0) if pick(decision, shares) == "true" else (0, 0, true, false)
    return 1, (shares["true"] - true) ** 2, *counts


def benchmark_metrics(task: str, answers: Iterable[Answer], base: Mapping[str, float]) -> Metrics:
    """Compute one benchmark's metrics. Leave errors out of `answers`."""
    rows = [(0,) * 6, *(terms(*answer) for answer in answers)]
    return from_sums(task, [math.fsum(column) for column in zip(*rows, strict=True)], base)


def from_sums(task: str, sums: Sequence[float], base: Mapping[str, float]) -> Metrics:
    count, total, *rest = sums
    primary = _ratio(total, count)
    if task == "box":
        return {"mean_iou": primary, "accuracy_at_iou_0_5": _ratio(rest[0], count)}
    extra: Metrics = {}
    skill = None
    if task == "noul":
        extra = _confusion(count, *rest)
        extra["brier_skill"] = _skill(primary, base["constant_brier_baseline"])
        skill = None if extra["balanced_accuracy"] is None else 2 * extra["balanced_accuracy"] - 1
    elif task == "score":
        extra["normalized_score_rmse"] = math.sqrt(rest[0] / count) if count else None
        skill = _skill(primary, base["constant_mae_baseline"])
    elif primary is not None:
        fixed = base["fixed_answer_accuracy_baseline"]
        skill = _ratio(primary - fixed, 1 - fixed)
    clipped = None if skill is None else min(1.0, max(0.0, skill))
    return {
        TASKS[task]: primary,
        **extra,
        **base,
        "baseline_adjusted_skill": skill,
        ADJUSTED: clipped,
    }


def task_scores(benchmarks: Iterable[tuple[str, float | None]]) -> dict[str, float]:
    """Return each task's mean score from (task, adjusted score) pairs, skipping None scores."""
    eligible = defaultdict(list)
    for task, score in benchmarks:
        if score is not None:
            eligible[task].append(score)
    return {task: fmean(eligible[task]) for task in TASKS if task in eligible}


def task_average(scores: Mapping[str, float]) -> float | None:
    return fmean(scores.values()) if len(scores) == len(TASKS) else None


def as_box(edges: object) -> Box | None:
    """Return the box that an object of a file holds, or None if it breaks upstream's rules."""
    if not isinstance(edges, dict) or edges.keys() != set(Box._fields):
        return None
    if any(type(edge) not in (int, float) for edge in edges.values()):
        return None
    box = Box(**edges)
    return box if 0 <= box.left <= box.right <= 1 and 0 <= box.top <= box.bottom <= 1 else None


def _confusion(count: float, tp: float, fp: float, fn: float, tn: float) -> Metrics:
    recall, specificity = _ratio(tp, tp + fn), _ratio(tn, tn + fp)
    balanced = None if recall is None or specificity is None else (recall + specificity) / 2
    return {
        "true_positive": tp,
        "false_positive": fp,
        "false_negative": fn,
        "true_negative": tn,
        "accuracy": _ratio(tp + tn, count),
        "positive_recall": recall,
        "specificity": specificity,
        "precision": _ratio(tp, tp + fp),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "balanced_accuracy": balanced,
    }


def _skill(error: float | None, baseline: float) -> float | None:
    ratio = None if error is None else _ratio(error, baseline)
    return None if ratio is None else 1 - ratio


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator > SMALLEST_DENOMINATOR else None
