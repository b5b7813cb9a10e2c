"""How often a sweep misleads, and how often it decides: `python -m benchmarks.sweep_simulations`.

Seeded marks go through the sweep's own rules. It exits with 1 if a figure misses its bound.
"""

import argparse
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN
from lvwb_tui.analysis.sweep.choice import choose, pareto_front, safe_choice
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.analysis.sweep.pool import Pool
from lvwb_tui.suites.guessing import Guess, levels

SIZES = (40, 100, 200, 500, 1143)
BOUND = 0.05
ACCURACY = 0.6  # of the original model, where guessing scores 25%
ANY_MARGIN = 99.0  # with it, only the test against guessing keeps a guesser out
_OPTIONS = (0, 4, 10, 5, 0)  # of five sets like the public ones. The last has rules to follow.
_TRIVIAL_PASSES = 0.175  # the share of those rules that any letter follows

Quant = tuple[float, float]
"""The shares of all items that a quant loses and gains against its original."""


def _evidence(marks: np.ndarray, chance: Sequence[float], margin: float) -> Evidence:
    return Evidence(Pool(["answer"], "item", marks[..., None].tolist(), chance), margin)


def _sizes(evidence: Evidence) -> range:
    """Return sizes that fall from the first model to the last."""
    return range(len(evidence.runs), 0, -1)


def _named(evidence: Evidence) -> int | None:
    """Return the only model that the sweep may recommend, or else offer as the safe choice."""
    return safe_choice(evidence, _sizes(evidence))


def guesser_named(n: int, models: int, margin: float, draws: int) -> float:
    """Return the share of sweeps that name one of some models which reply with random letters."""
    random, sets, named = np.random.RandomState(n + models), np.arange(n) % len(_OPTIONS), []
    options = np.take(_OPTIONS, sets)
    for _ in range(draws):
        gold = random.randint(np.maximum(options, 1))
        passes = (sets == len(_OPTIONS) - 1) & (random.rand(n) < _TRIVIAL_PASSES)
        guesses = [
            Guess(str(part), 1 / count, [str(right)]) if count else Guess(str(part), float(passed))
            for part, count, right, passed in zip(sets, options, gold, passes, strict=True)
        ]
        replies = random.randint(np.maximum(options, 1), size=(models, n))
        marks = np.where(options > 0, replies == gold, passes)
        named.append(_named(_evidence(marks, levels(guesses), margin)) is not None)
    return fmean(named)


def sweeps_of(quants: Sequence[Quant], n: int, draws: int) -> list[Evidence]:
    """Draw sweeps of an original, which is model 0, and of its ever smaller quants."""
    random, sweeps = np.random.RandomState(n + len(quants)), []
    for _ in range(draws):
        original = random.rand(n) < ACCURACY
        flips = (np.where(original, down / ACCURACY, up / (1 - ACCURACY)) for down, up in quants)
        marks = np.array([original, *(original ^ (random.rand(n) < flip) for flip in flips)])
        sweeps.append(_evidence(marks, [0.25] * n, DEFAULT_MARGIN))
    return sweeps


def quant_named(quants: Sequence[Quant], n: int, draws: int) -> float:
    """Return the share of sweeps that name any quant, as the pick or as the safe choice."""
    return fmean(_named(sweep) not in (None, 0) for sweep in sweeps_of(quants, n, draws))


def recommended(model: int, quants: Sequence[Quant], n: int, draws: int) -> float:
    return fmean(
        choose(sweep, _sizes(sweep)).pick == model for sweep in sweeps_of(quants, n, draws)
    )


def larger_on_front(n: int, draws: int) -> float:
    """Return the share of sweeps of four equal models whose front holds any but the smallest."""
    sweeps = sweeps_of([(0.1, 0.1)] * 3, n, draws)
    return fmean(bool(pareto_front(sweep, {0: 4, 1: 3, 2: 2, 3: 1}) - {3}) for sweep in sweeps)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    draws = parser.parse_args().draws
    few = max(1, draws // 10)  # a whole choice is slow, and these figures have no bound to meet
    wrong = {
        "A guesser alone": lambda n: guesser_named(n, 1, DEFAULT_MARGIN, draws),
        "One of 2 guessers": lambda n: guesser_named(n, 2, DEFAULT_MARGIN, draws),
        "One of 2 guessers, any margin": lambda n: guesser_named(n, 2, ANY_MARGIN, draws),
        "A quant 4 points worse, 30% differ": lambda n: quant_named([(0.17, 0.13)], n, draws),
        "A quant 3.1 points worse, 10% differ": lambda n: quant_named([(0.0655, 0.0345)], n, draws),
        "A quant that only loses 3.1 points": lambda n: quant_named([(0.031, 0)], n, draws),
        "One of 3 that are 3.1 worse": lambda n: quant_named([(0.0655, 0.0345)] * 3, n, draws),
        "A larger equal on the front": lambda n: larger_on_front(n, draws),
    }
    right = {
        "The original, over a quant 20 worse": lambda n: recommended(0, [(0.22, 0.02)], n, few),
        "An equal quant, 2% differ": lambda n: recommended(1, [(0.01, 0.01)], n, few),
        "An equal quant, 10% differ": lambda n: recommended(1, [(0.05, 0.05)], n, few),
        "2% differ, beside one 20 worse": lambda n: recommended(
            1, [(0.01, 0.01), (0.22, 0.02)], n, few
        ),
    }
    sound = True
    for title, rates in (("Wrongly named", wrong), ("Rightly recommended", right)):
        print(f"{title:<40}" + "".join(f"{n:>8}" for n in SIZES))
        for name, rate in rates.items():
            row = list(map(rate, SIZES))
            print(f"  {name:<38}" + "".join(f"{share:>8.1%}" for share in row), flush=True)
            sound &= rates is right or max(row) <= BOUND
    return 0 if sound else 1


if __name__ == "__main__":
    raise SystemExit(main())
