"""Temperature scaling: one number that makes stated confidence fit the gold."""

import math
from collections.abc import Sequence

import numpy as np

from lvwb_scorer.differences import edge

COLDEST, HOTTEST = 0.05, 100.0
# For a label that a server's top list left out, and which no temperature could otherwise lift.
LEAST_SHARE = 1e-6

Shares = Sequence[float]


def tempered(shares: Shares, temperature: float) -> list[float]:
    logits = _log_shares(shares) / temperature
    weights = np.exp(logits - logits.max())
    return [float(weight) for weight in weights / weights.sum()]


def fit_temperature(examples: Sequence[tuple[Shares, Shares]]) -> float:
    """Return the temperature with the least KL on (prediction, gold) pairs, or 1 if none."""
    if not examples:
        return 1.0

    def too_cold(log_temperature: float) -> bool:
        """Return whether a higher temperature lowers the KL, which is convex in 1/T."""
        slope = 0.0
        for shares, gold in examples:
            expected = np.array(tempered(shares, math.exp(log_temperature))) * sum(gold)
            slope += float((expected - gold) @ _log_shares(shares))
        return slope > 0

    return math.exp(edge(too_cold, math.log(COLDEST), math.log(HOTTEST)))


def _log_shares(shares: Shares) -> np.ndarray:
    logs: np.ndarray = np.log(np.maximum(np.array(shares) / sum(shares), LEAST_SHARE))
    return logs
