"""A confidence sequence for a mean difference: it stays valid however often it is looked at.

A gambler bets that the mean is above a candidate. If it is not, the chance that the stake ever
grows 1/alpha times is at most alpha (Ville's inequality; Waudby-Smith and Ramdas, 2024). The units
count as draws from a population, so using up the items proves nothing by itself.
"""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from lvwb_scorer.differences import edge

RISK = 0.05
FIRST_ROUND = 20
# The stake is split evenly among these shares of wealth to bet: small ones find small gaps.
_BETS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


def pair_risk(models: int) -> float:
    """Return the error rate allowed for each ordered pair of models, for 5% in all."""
    return RISK / (models * (models - 1))


def is_ahead(differences: Sequence[float], risk: float) -> bool:
    """Return whether the mean of differences in [-1, 1] is shown to be above zero."""
    return _log_wealth(Counter(differences), 0) >= -math.log(risk)


def betting_interval(differences: Sequence[float], risk: float) -> tuple[float, float]:
    """Return an interval that agrees with `is_ahead`. Each end has an error rate of `risk`."""
    return _lower_end(differences, risk), -_lower_end([-d for d in differences], risk)


def round_ends(units: int) -> list[int]:
    """Return the units done after each round. Rounds grow, since each reloads every model."""
    ends = [min(units, FIRST_ROUND)]
    while ends[-1] < units:
        ends.append(min(units, ends[-1] + max(FIRST_ROUND, ends[-1] // 6)))
    return ends


def _lower_end(differences: Sequence[float], risk: float) -> float:
    counts = Counter(differences)
    return edge(lambda mean: _log_wealth(counts, mean) < -math.log(risk), fmean(differences), -1)


def _log_wealth(counts: Counter[float], mean: float) -> float:
    logs = [
        sum(n * math.log1p(bet * (d - mean) / (1 + mean)) for d, n in counts.items())
        for bet in _BETS
    ]
    largest = max(logs)
    return largest + math.log(fmean(math.exp(log - largest) for log in logs))
