"""How often the statistics mislead: `python -m benchmarks.simulations`.

Races run through the real rules, on seeded marks in place of models. It exits with 1 if a figure
misses its bound.
"""

import argparse
import functools
import math
from collections.abc import Iterator
from statistics import fmean, median

import numpy as np

from lvwb_scorer.differences import paired_interval
from lvwb_tui.analysis.race.rules import CandidateState, Race

ITEMS = 1143
SIZES = (40, 60, 100, 200, 500, ITEMS)
ACCURACIES = ((0.01, 0.02), (0.02, 0.1), (0.1, 0.1), (0.2, 0.35), (0.5, 0.5), (0.5, 0.9))
TOO_UNLIKELY = 1e-7  # outcomes that the exact sum leaves out, and so counts as not covered


def race_of(marks: np.ndarray) -> Race:
    """Run a race on `marks`, which has a row for each model."""
    rows = {CandidateState(): row for row in marks.tolist()}
    race = Race(list(rows), marks.shape[1])
    for _ in race.rounds(lambda state, places: rows[state][places.start : places.stop]):
        pass
    return race


def equal_races(models: int, accuracy: float, draws: int) -> tuple[float, float]:
    """Return the shares of races that name a winner, and that drop any model."""
    random = np.random.RandomState(models)
    races = (race_of(random.binomial(1, accuracy, (models, ITEMS))) for _ in range(draws))
    ends = [(race.winner is not None, len(race.running) < models) for race in races]
    return fmean(won for won, _ in ends), fmean(dropped for _, dropped in ends)


def items_to_find_the_gap(draws: int) -> list[float]:
    """14 points apart, with 30% of the items in disagreement. Infinite unless the better wins."""
    random, needed = np.random.RandomState(14), []
    for _ in range(draws):
        kind = random.choice(4, ITEMS, p=[0.22, 0.08, 0.2, 0.5])  # first, second, both, neither
        race = race_of(np.array([np.isin(kind, (0, 2)), np.isin(kind, (1, 2))], dtype=int))
        needed.append(race.asked if race.winner is race.states[0] else math.inf)
    return needed


@functools.cache
def _interval(counts: tuple[int, ...]) -> tuple[float, float]:
    """Return the interval for counts of evenly spaced differences, from -1 to 1."""
    return paired_interval(np.repeat(np.linspace(-1, 1, len(counts)), counts).tolist())


def _trinomial(n: int, down: float, up: float) -> Iterator[tuple[tuple[int, ...], float]]:
    for downs in range(n + 1):
        for ups in range(n + 1 - downs):
            counts = downs, n - downs - ups, ups
            logs = (
                count * math.log(share) - math.lgamma(count + 1)
                for count, share in zip(counts, (down, 1 - down - up, up), strict=True)
            )
            if (chance := math.exp(math.lgamma(n + 1) + sum(logs))) > TOO_UNLIKELY:
                yield counts, chance


def item_coverage(n: int, a: float, b: float, draws: int) -> float:
    """Return the coverage for models with independent errors. It is exact up to 60 items."""
    down, up = a * (1 - b), b * (1 - a)
    if n <= 60:
        outcomes = list(_trinomial(n, down, up))
    else:
        drawn = np.random.RandomState(n).multinomial(n, [down, 1 - down - up, up], draws)
        outcomes = [(tuple(counts), 1 / draws) for counts in drawn.tolist()]
    return sum(chance for counts, chance in outcomes if _covers(counts, b - a))


def case_coverage(n: int, a: float, b: float, draws: int) -> float:
    """Return the coverage for cases of three decisions, whose chance is drawn from a beta."""
    random = np.random.RandomState(n)
    first, second = (random.binomial(3, random.beta(p, 1 - p, (draws, n))) for p in (a, b))
    tallies = (np.bincount(gains + 3, minlength=7) for gains in second - first)
    return fmean(_covers(tuple(counts.tolist()), b - a) for counts in tallies)


def _covers(counts: tuple[int, ...], truth: float) -> bool:
    low, high = _interval(counts)
    return low <= truth <= high


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    draws, sound = parser.parse_args().draws, True
    print(f"Races of equally good models, {draws:,} each: a winner named / any model dropped")
    for models in (2, 3, 5):
        shares = {accuracy: equal_races(models, accuracy, draws) for accuracy in (0.1, 0.5)}
        cells = (f"at {a:.0%}: {won:.1%} / {dropped:.1%}" for a, (won, dropped) in shares.items())
        print(f"  {models} models  {'   '.join(cells)}", flush=True)
        sound &= max(map(max, shares.values())) <= 0.05
    needed = sorted(items_to_find_the_gap(draws))
    print(
        f"A 14-point gap: median {median(needed):.0f} items, 90% within "
        f"{needed[len(needed) * 9 // 10]}, found in {fmean(map(math.isfinite, needed)):.1%}"
    )
    sound &= median(needed) <= 150
    for unit, coverage in (("items", item_coverage), ("cases", case_coverage)):
        print(f"Coverage of the 95% paired interval, by {unit} and the two accuracies")
        print(" " * 7 + "".join(f"{f'{a:.0%}/{b:.0%}':>9}" for a, b in ACCURACIES))
        for n in SIZES:
            row = [coverage(n, a, b, draws) for a, b in ACCURACIES]
            print(f"{n:>7}" + "".join(f"{share:>9.1%}" for share in row), flush=True)
            sound &= min(row) >= 0.93
    return 0 if sound else 1


if __name__ == "__main__":
    raise SystemExit(main())
