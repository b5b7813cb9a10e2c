"""Measures how often the number of questions that a verdict suggests really settles a comparison.

Each trial draws two models' marks. If they are too close to call, it asks as many more questions
as lvwb suggests, and compares again.
"""

import argparse
import random
from statistics import median

from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, paired_gap, questions_to_settle
from lvwb_tui.metrics import RIGHT

# The true gap, and the share of the questions that only one of the models gets right.
CASES = [(0.0, 0.1), (0.0, 0.3), (0.02, 0.1), (0.03, 0.3), (0.06, 0.3), (0.1, 0.3)]


def trials(
    gap: float, differ: float, first: int, count: int, seed: int = 0
) -> list[tuple[int, bool]]:
    """Return the suggested number for `count` open comparisons, and whether it settled each."""
    rng = random.Random(seed)
    marks = [[(False, True)], [(True, False)], [(True, True)]]
    weights = [(differ + gap) / 2, (differ - gap) / 2, 1 - differ]
    found: list[tuple[int, bool]] = []
    while len(found) < count:
        asked = rng.choices(marks, weights, k=first)
        before = paired_gap(asked, DEFAULT_MARGIN)
        if before.verdict == "not enough evidence" and (more := questions_to_settle(before, RIGHT)):
            after = paired_gap(asked + rng.choices(marks, weights, k=more), DEFAULT_MARGIN)
            found.append((more, after.verdict != "not enough evidence"))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    count = parser.parse_args().trials
    print("| First questions | True gap | Answers that differ | Median suggested | Settled |")
    print("|---|---|---|---|---|")
    shares = []
    for first in (40, 160):
        for gap, differ in CASES:
            more, settled = zip(*trials(gap, differ, first, count), strict=True)
            shares.append(sum(settled) / count)
            cells = [first, f"{100 * gap:.0f} points", f"{differ:.0%}", f"{median(more):,.0f}"]
            print("|", " | ".join(map(str, cells)), f"| {shares[-1]:.0%} |", flush=True)
    print(f"\nSettled in {sum(shares) / len(shares):.0%} of all trials.")


if __name__ == "__main__":
    main()
