"""Scores a condition's predictions, and sets them beside other conditions and published figures."""

from collections.abc import Mapping
from statistics import fmean

import msgspec
from msgspec.structs import replace

from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.formatting import points, points_range
from lvwb_tui.metrics import Column, Metric
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.suites.base import Contrast, Predictions
from lvwb_tui.suites.guessing import Guess, levels, mean_level
from lvwb_tui.suites.jf100 import metrics
from lvwb_tui.suites.jf100.items import LETTERS, Item
from lvwb_tui.suites.jf100.trials import graded
from lvwb_tui.suites.option_bias import Pick, bias_warnings
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.scoring import (
    by_difficulty,
    scores_by,
    share_right,
    track_result,
)

_RECORDS = 300
# System, budget, correct, 95% interval, pair joint, consistency, Brier proxy.
_ROWS = (
    ("Jev 1.13.0", None, 231, (0.703, 0.837), 0.673, 0.85, 0.0838),
    ("Qwen3.5 0.8B", 0, 114, (0.320, 0.440), 0.187, 0.18, 0.2046),
    ("Qwen3.5 0.8B", 512, 117, (0.337, 0.443), 0.180, 0.14, 0.1822),
    ("Qwen3.5 0.8B", 2048, 162, (0.473, 0.607), 0.380, 0.34, 0.1381),
    ("Qwen3.5 2B", 0, 144, (0.420, 0.537), 0.247, 0.32, 0.2016),
    ("Qwen3.5 2B", 512, 179, (0.523, 0.667), 0.420, 0.38, 0.1232),
    ("Qwen3.5 2B", 2048, 246, (0.767, 0.867), 0.727, 0.68, 0.0622),
    ("Qwen3.5 4B", 0, 168, (0.493, 0.627), 0.347, 0.48, 0.1799),
    ("Qwen3.5 4B", 512, 235, (0.713, 0.850), 0.673, 0.65, 0.0784),
    ("Qwen3.5 4B", 2048, 290, (0.933, 0.993), 0.947, 0.94, 0.0164),
)
_STATUSES = {
    "error": "service_error",
    "out_of_budget": "generation_limit",
    "unparsed": "invalid_output",
}
_FIGURES = (
    "pair_joint_accuracy",
    "semantic_consistency",
    "consistency_eligible_items",
    "valid_completion_rate",
    "accuracy_among_valid",
    "brier_as_correctness_proxy",
    "eligible_valid_answers",
)

_COLUMNS = (
    Column(key="figures.pair_joint_accuracy", title="Pair joint"),
    Column(key="figures.semantic_consistency", title="Consistency"),
    Column(key="figures.valid_completion_rate", title="Valid"),
    Column(key="figures.brier_as_correctness_proxy", title="Brier proxy", format="number"),
    *(Column(key=f"groups.{name}", title=name) for name in ("easy", "medium", "hard")),
    Column(key="mean_output_tokens", title="Tok/answer", format="count"),
    Column(key="adapter", title="Adapter", format="text"),
)


def published(budget: int | None = None) -> dict[str, Score]:
    """Return the published scores: all of them, or Jev's and those at one thinking budget."""
    return {
        f"{system}{'' if row_budget is None else f' @{row_budget}'} (published)": Score(
            n=_RECORDS,
            accuracy=round(correct / _RECORDS, 4),
            bounds=bounds,
            figures={
                "pair_joint_accuracy": joint,
                "semantic_consistency": consistency,
                "valid_completion_rate": 1.0,
                "brier_as_correctness_proxy": brier,
            },
        )
        for system, row_budget, correct, bounds, joint, consistency, brier in _ROWS
        if budget is None or row_budget in (None, budget)
    }


def record_of(prediction: Prediction) -> metrics.Record:
    return metrics.Record(
        item=msgspec.convert(prediction.item, Item),
        trial=prediction.details["trial"],
        status=_STATUSES.get(prediction.outcome or "", "ok"),
        answer=prediction.extracted or None,
        ms=prediction.ms,
        confidence=prediction.confidence,
    )


def summarise(
    predictions: Predictions, reference: Mapping[str, Score] | None = None
) -> TrackResult:
    records = list(map(record_of, predictions))
    found = metrics.condition_metrics(records, predictions[0].details["items_in_file"])
    low, high = found["interval"] or (None, None)
    whole = _by_item(predictions)
    figures = {name: found[name] for name in _FIGURES}
    whole = replace(whole, figures=figures | {"bootstrap_low": low, "bootstrap_high": high})
    if low != high and metrics.can_resample(metrics.pair_values(records)):
        whole = replace(whole, bounds=(low, high))
    groups = scores_by(predictions, lambda prediction: prediction.type, _by_item)
    metric = Metric(key="accuracy", title="Accuracy", guess=mean_level(chance(predictions)))
    track = track_result(predictions, metric, whole, _by_item)
    picks = [_pick(record, record.answer) for record in records if record.answer]
    return replace(
        track,
        warnings=(*track.warnings, *bias_warnings(picks)),
        groups=by_difficulty(groups),
        adapter="systemone" if predictions[0].details["native"] else "schema",
        thinking_budget=budget_of(predictions[0]),
        native_thinking=any(prediction.thought != "none" for prediction in predictions),
        baselines=dict(reference or {}),
        columns=_COLUMNS,
    )


def chance(predictions: Predictions) -> list[float]:
    golds = ((record.item, record.trial) for record in map(record_of, predictions))
    return levels([Guess("", 1 / len(LETTERS), [item.gold(trial)]) for item, trial in golds])


def rescore(predictions: Predictions) -> TrackResult:
    return summarise(list(map(graded, predictions)))


def budget_of(prediction: Prediction) -> int:
    return int(prediction.track.partition("@")[2])


def contrast(a: Predictions, b: Predictions) -> Contrast | None:
    ours, theirs = (
        metrics.pair_values(list(map(record_of, predictions))) for predictions in (a, b)
    )
    if {d: set(pairs) for d, pairs in ours.items()} != {d: set(p) for d, p in theirs.items()}:
        return None
    gaps = metrics.minus(theirs, ours)
    if len(gaps) < 2 or not metrics.can_resample(gaps):
        return None
    low, high = metrics.bootstrap(gaps)
    x, y = (fmean(v for pairs in run.values() for v in pairs.values()) for run in (ours, theirs))
    return Contrast(a=x, b=y, interval=(low, high)) if low < high else None


def thinking_gains(predictions: Predictions) -> list[str]:
    (least, plain), *others = grouped(predictions, lambda prediction: prediction.track).items()
    return [
        f"{name} minus {least}: {points(gap.b - gap.a)} points (95% {points_range(gap.interval)})."
        for name, own in others
        if (gap := contrast(plain, own))
    ]


def _pick(record: metrics.Record, answer: str) -> Pick:
    item, trial = record.item, record.trial
    texts = list(item.shown(trial).values())
    return Pick(item.domain, texts, LETTERS.index(answer), [LETTERS.index(item.gold(trial))])


def _by_item(predictions: Predictions) -> Score:
    """Score the trials, with an interval that counts each item once."""
    score, items = share_right(predictions), len({prediction.id for prediction in predictions})
    return replace(score, bounds=wilson_interval(score.accuracy * items, items))
