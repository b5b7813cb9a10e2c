"""How often a race or a sweep by loss misleads: `python -m benchmarks.loss_simulations`.

Both run through the real rules, on seeded losses in place of models. It exits with 1 if a figure
misses its bound.
"""

import argparse
import math
from statistics import fmean, median

import numpy as np

from lvwb_scorer.clustered import linearised
from lvwb_tui.analysis.race.rules import CandidateState, LossRule, Race
from lvwb_tui.analysis.sweep.choice import safe_choice
from lvwb_tui.analysis.sweep.evidence import LossEvidence
from lvwb_tui.analysis.sweep.pool import Pool
from lvwb_tui.suites.likelihood.summary import LOSS

USUAL_LOSS, NOISE = 1.4, 0.1  # bits per byte; the noise is one model's deviation on an item


def drawn(
    random: np.random.RandomState, models: int, items: int, skewed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the losses of equally good models, and the items' bytes.

    If skewed, the first model is a little better on most items and far worse on a few.
    """
    sizes = np.ceil(random.lognormal(3, 0.8, items))
    noise = random.standard_normal((models, items))
    if skewed:
        noise[0] = 2 * (random.exponential(1, items) - 1)
    return USUAL_LOSS * random.gamma(9, 1 / 9, items) + NOISE * noise, sizes


def race_by_loss(losses: np.ndarray, sizes: np.ndarray) -> Race:
    rows = {CandidateState(): row for row in losses.tolist()}

    def ask(state: CandidateState, places: range) -> list[float]:
        state.weights += sizes[places.start : places.stop].tolist()
        return list(rows[state][places.start : places.stop])

    race = Race(list(rows), len(sizes), LossRule(len(rows), len(sizes)))
    for _ in race.rounds(ask):
        pass
    return race


def wrong_drops(models: int, items: int, skewed: bool, draws: int) -> float:
    """Return the share of races of equally good models that drop any of them."""
    random = np.random.RandomState(models * items)
    races = (race_by_loss(*drawn(random, models, items, skewed)) for _ in range(draws))
    return fmean(len(race.running) < models for race in races)


def items_to_find(gap: float, draws: int) -> list[float]:
    """Return the items that each race took, or infinity unless the better model won."""
    random, needed = np.random.RandomState(1), []
    for _ in range(draws):
        losses, sizes = drawn(random, 2, 300, skewed=False)
        losses[1] += gap * USUAL_LOSS
        race = race_by_loss(losses, sizes)
        needed.append(race.asked if race.winner is race.states[0] else math.inf)
    return needed


def smaller_named(gap: float, items: int, skewed: bool, draws: int) -> float:
    """Return the share of sweeps that name a smaller file whose loss is higher by this share."""
    random, named = np.random.RandomState(items), []
    for _ in range(draws):
        losses, sizes = drawn(random, 2, items, skewed)
        losses[0] += gap * USUAL_LOSS
        values = [linearised((row * sizes).tolist(), sizes.tolist()) for row in losses]
        pool = Pool(["loss"], "item", [[[False]] * items] * 2, [0] * items, [0, 0], losses=values)
        named.append(safe_choice(LossEvidence(pool, 3, LOSS), [1, 2]) == 0)
    return fmean(named)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    draws, sizes, rates = parser.parse_args().draws, (40, 100, 300), []

    def show(title: str, row: list[float]) -> list[float]:
        print(f"{title:<52}" + "".join(f"{share:>8.1%}" for share in row), flush=True)
        return row

    print(
        f"{f'{draws:,} draws each, by the number of items':<52}" + "".join(f"{n:>8}" for n in sizes)
    )
    for skewed, kind in ((False, "even"), (True, "skewed")):
        for models in (2, 3):
            row = [wrong_drops(models, n, skewed, draws) for n in sizes]
            rates += show(f"A race drops one of {models} equal models, {kind}", row)
        row = [smaller_named(0.031, n, skewed, draws) for n in sizes]
        rates += show(f"A sweep names a file that is 3.1% worse, {kind}", row)
    show("A sweep names an equally good file", [smaller_named(0, n, False, draws) for n in sizes])
    needed = items_to_find(0.05, draws)
    found = fmean(map(math.isfinite, needed))
    print(f"A race finds a 5% gap in {found:.1%}, after a median of {median(needed):.0f} items")
    return 0 if max(rates) <= 0.05 else 1


if __name__ == "__main__":
    raise SystemExit(main())
