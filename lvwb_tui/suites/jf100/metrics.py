"""The figures of one condition, by upstream's definitions."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from lvwb_tui.suites.jf100.items import SEEDS, Item
from lvwb_tui.suites.picking import grouped

BOOTSTRAP_SEED, DRAWS = 92026, 5000
PairValues = Mapping[str, Mapping[str, float]]  # by domain, then by pair in order of appearance


@dataclass(frozen=True, kw_only=True)
class Record:
    item: Item
    trial: int
    status: str
    answer: str | None
    ms: float | None
    confidence: float | None

    @property
    def correct(self) -> bool:
        return self.status == "ok" and self.answer == self.item.gold(self.trial)


def condition_metrics(records: Sequence[Record], items_in_file: int) -> dict[str, Any]:
    valid = [record for record in records if record.status == "ok"]
    cells = grouped(records, lambda record: f"{record.trial} {record.item.pair_id}").values()
    trials = grouped(valid, lambda record: record.item.id).values()
    eligible = [rows for rows in trials if len(rows) == len(SEEDS)]
    confidences = [(r.confidence, r.correct) for r in valid if r.confidence is not None]
    confidences = [pair for pair in confidences if 0 <= pair[0] <= 1]
    times = [record.ms for record in records if record.ms is not None]
    complete = len(records) == items_in_file * len(SEEDS)
    return {
        "records": len(records),
        "complete": complete,
        "accuracy": _mean(record.correct for record in records),
        "interval": list(bootstrap(pair_values(records))) if complete else None,
        "by_domain": _accuracy_by(records, lambda record: record.item.domain),
        "by_difficulty": _accuracy_by(records, lambda record: record.item.difficulty),
        "valid_completion_rate": len(valid) / len(records),
        "accuracy_among_valid": _mean(record.correct for record in valid),
        "latency_median_ms": median(times) if times else None,
        "pair_joint_accuracy": _mean(all(r.correct for r in c) for c in cells if len(c) == 2),
        "consistency_eligible_items": len(eligible),
        "semantic_consistency": _mean(len(set(map(_chosen_text, rows))) == 1 for rows in eligible),
        "eligible_valid_answers": len(confidences),
        "brier_as_correctness_proxy": _mean((c - correct) ** 2 for c, correct in confidences),
        "reliability_bins": _reliability(confidences),
    }


def pair_values(records: Sequence[Record]) -> PairValues:
    def value(pair: Sequence[Record]) -> float:
        items = grouped(pair, lambda record: record.item.id).values()
        return fmean(fmean(record.correct for record in trials) for trials in items)

    return {
        domain: {key: value(pair) for key, pair in grouped(rows, lambda r: r.item.pair_id).items()}
        for domain, rows in grouped(records, lambda record: record.item.domain).items()
    }


def minus(x: PairValues, y: PairValues) -> PairValues:
    return {d: {pair: value - y[d][pair] for pair, value in x[d].items()} for d in x}


def can_resample(values: PairValues) -> bool:
    """Return whether every domain has several pairs. With one, resamples would never vary."""
    return all(len(pairs) > 1 for pairs in values.values())


def bootstrap(values: PairValues) -> tuple[float, float]:
    """Return the paired-template bootstrap's 95% interval. The protocol fixes the draw order."""
    rng = random.Random(BOOTSTRAP_SEED)
    domains = [list(values[domain].values()) for domain in sorted(values)]
    means = sorted(
        fmean([value for pairs in domains for value in rng.choices(pairs, k=len(pairs))])
        for _ in range(DRAWS)
    )

    def quantile(share: float) -> float:
        below, part = divmod((DRAWS - 1) * share, 1)
        return means[int(below)] + part * (means[int(below) + 1] - means[int(below)])

    return quantile(0.025), quantile(0.975)


def _chosen_text(record: Record) -> str:
    return record.item.shown(record.trial)[record.answer or ""]


def _accuracy_by(records: Sequence[Record], key: Callable[[Record], str]) -> dict[str, float]:
    return {name: fmean(r.correct for r in rows) for name, rows in grouped(records, key).items()}


def _reliability(confidences: Sequence[tuple[float, bool]]) -> list[dict[str, float]]:
    bins = grouped(sorted(confidences), lambda pair: str(min(int(10 * pair[0]), 9)))
    return [
        {
            "bin": int(name),
            "n": len(rows),
            "mean_confidence": fmean(confidence for confidence, _ in rows),
            "accuracy": fmean(correct for _, correct in rows),
        }
        for name, rows in bins.items()
    ]


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
