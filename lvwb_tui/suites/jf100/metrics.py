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
    eligible = [own for own in trials if len(own) == len(SEEDS)]
    stated = [(r.confidence, r.correct) for r in valid if r.confidence is not None]
    stated = [pair for pair in stated if 0 <= pair[0] <= 1]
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
        "semantic_consistency": _mean(len(set(map(_chosen_text, own))) == 1 for own in eligible),
        "eligible_valid_answers": len(stated),
        "brier_as_correctness_proxy": _mean((c - correct) ** 2 for c, correct in stated),
        "reliability_bins": _reliability(stated),
    }


def pair_values(records: Sequence[Record]) -> PairValues:
    def value(pair: Sequence[Record]) -> float:
        items = grouped(pair, lambda record: record.item.id).values()
        return fmean(fmean(record.correct for record in trials) for trials in items)

    return {
        domain: {name: value(pair) for name, pair in grouped(own, lambda r: r.item.pair_id).items()}
        for domain, own in grouped(records, lambda record: record.item.domain).items()
    }


def minus(x: PairValues, y: PairValues) -> PairValues:
    return {d: {pair: value - y[d][pair] for pair, value in x[d].items()} for d in x}


def can_resample(values: PairValues) -> bool:
    """A domain with one pair never varies, which would pass for certainty."""
    return all(len(pairs) > 1 for pairs in values.values())


def bootstrap(values: PairValues) -> tuple[float, float]:
    """The paired-template bootstrap. The order of the draws is part of the protocol."""
    stream = random.Random(BOOTSTRAP_SEED)
    domains = [list(values[domain].values()) for domain in sorted(values)]
    means = sorted(
        fmean([value for pairs in domains for value in stream.choices(pairs, k=len(pairs))])
        for _ in range(DRAWS)
    )

    def quantile(share: float) -> float:
        below, part = divmod((DRAWS - 1) * share, 1)
        return means[int(below)] + part * (means[int(below) + 1] - means[int(below)])

    return quantile(0.025), quantile(0.975)


def _chosen_text(record: Record) -> str:
    return record.item.shown(record.trial)[record.answer or ""]


def _accuracy_by(records: Sequence[Record], key: Callable[[Record], str]) -> dict[str, float]:
    return {name: fmean(r.correct for r in own) for name, own in grouped(records, key).items()}


def _reliability(stated: Sequence[tuple[float, bool]]) -> list[dict[str, float]]:
    bins = grouped(sorted(stated), lambda pair: str(min(int(10 * pair[0]), 9)))
    return [
        {
            "bin": int(name),
            "n": len(own),
            "mean_confidence": fmean(confidence for confidence, _ in own),
            "accuracy": fmean(correct for _, correct in own),
        }
        for name, own in bins.items()
    ]


def _mean(values: Iterable[float]) -> float | None:
    held = list(values)
    return fmean(held) if held else None
