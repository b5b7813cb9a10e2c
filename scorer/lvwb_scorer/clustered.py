"""Estimates over tokens, with 95% intervals over the documents that the tokens come from.

Tokens of one document are alike, so treating them as independent would give too narrow an interval.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from lvwb_scorer.differences import mean_interval

Documents = Sequence[Sequence[float]]
"""A value for each token of each of two or more documents."""

_RESAMPLES = 400


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def pooled_mean(documents: Documents) -> Estimate:
    """Return the mean over all tokens, with Student's interval for a ratio of two sums."""
    values = linearised(list(map(sum, documents)), list(map(len, documents)))
    return Estimate(fmean(values), *mean_interval(values))


def linearised(totals: Sequence[float], sizes: Sequence[float]) -> list[float]:
    """Return values whose mean is the ratio of the two sums, and whose spread gives its error."""
    usual = fmean(sizes)
    ratio = fmean(totals) / usual
    pairs = zip(totals, sizes, strict=True)
    return [ratio + (total - ratio * size) / usual for total, size in pairs]


def pooled_positive_mean(documents: Documents) -> Estimate:
    """Return the same for skewed values above zero, with an interval that is even in logarithms."""
    mean, _, high = pooled_mean(documents)
    factor = math.exp((high - mean) / mean) if mean > 0 else 1
    return Estimate(mean, mean / factor, mean * factor)


def pooled_quantile(documents: Documents, share: float) -> Estimate:
    """Return a quantile of all tokens, with a seeded bootstrap interval."""
    arrays = [np.asarray(values) for values in documents]

    def quantile(chosen: Sequence[int]) -> float:
        return float(np.quantile(np.concatenate([arrays[place] for place in chosen]), share))

    draws = np.random.default_rng(0).integers(len(arrays), size=(_RESAMPLES, len(arrays)))
    low, high = np.quantile([quantile(draw) for draw in draws], [0.025, 0.975])
    return Estimate(quantile(range(len(arrays))), float(low), float(high))
