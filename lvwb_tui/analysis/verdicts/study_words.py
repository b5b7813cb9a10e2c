"""Words that the verdicts of races and sweeps share."""

from collections.abc import Sequence
from typing import NamedTuple

from lvwb_tui.analysis.compare.losses import unit_noun
from lvwb_tui.analysis.compare.paired import Gap, p_text
from lvwb_tui.formatting import counted, percent
from lvwb_tui.metrics import Metric

FEW = 100  # on fewer questions, a model that scores above guessing may yet be shown to beat it
_VERY_FEW = 20  # on fewer, even a score below guessing says nothing
_NUMBERS = {3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight", 9: "nine"}


class Words(NamedTuple):
    """What a verdict calls the things that it chooses among, and those that cost less."""

    noun: str
    smaller: str
    smallest: str


MODELS = Words("model", "smaller", "smallest")
PROMPTS = Words("prompt", "shorter", "shortest")
BOTH = Words("candidate", "cheaper", "cheapest")


def questions(count: int, unit: str) -> str:
    return counted(count, unit_noun(unit))


def joined(words: Sequence[str]) -> str:
    """Join names with commas and "and". A long list is cut short."""
    *first, last = words if len(words) <= 4 else [*words[:3], f"{len(words) - 3} more"]
    return f"{', '.join(first)} and {last}" if first else last


def are(names: Sequence[str]) -> str:
    return f"{joined(names)} {'is' if len(names) == 1 else 'are'}"


def score_text(metric: Metric, value: float | None) -> str:
    """Write a score, with its name unless it is the share of right answers."""
    return metric.show(value) + ("" if metric.counts_right else f" {metric.phrase}")


def scores_text(metric: Metric, first: float | None, second: float | None) -> str:
    return f"{metric.show(first)} to {score_text(metric, second)}"


def roughly(count: int) -> int:
    """Round an estimate up to two significant digits."""
    step: int = 10 ** max(0, len(str(count)) - 2)
    return -(-count // step) * step


def luck_line(gap: Gap, unit: str) -> str:
    """Say why a gap is too close to call, if its likely range seems to say otherwise."""
    low, high = gap.interval
    if gap.verdict != "not enough evidence" or low <= 0 <= high:
        return ""
    return (
        f"The likely range leaves out zero, but the two differ on too few {unit_noun(unit)}s to "
        f"rule out luck (an exact test gives p = {p_text(gap.p_value)})."
    )


def guessing_line(name: str, metric: Metric, score: float | None, level: float, why: str) -> str:
    """Say that the best is not shown to beat guessing. `why` may say what makes the test strict."""
    if not score:
        return "No answer was right."
    return (
        f"{name} scores {score_text(metric, score)}, and is not shown to beat the "
        f"{percent(level)} that guessing scores{why and f': {why}'}."
    )


def all_guess(count: int, asked: int, unit: str, *, above: bool) -> tuple[str, str]:
    """Return the lead and the reason when none beats guessing. `above`: the best scores more."""
    number = _NUMBERS.get(count, str(count))
    if asked < (FEW if above else _VERY_FEW):
        who = "Neither" if count == 2 else f"None of the {number}"
        lead = f"{who} is shown to beat guessing yet."
    else:
        who = "Both" if count == 2 else f"All {number}"
        lead = f"{who} are no better than guessing here."
    these = "this" if asked == 1 else "these"
    return lead, f"So {these} {questions(asked, unit)} cannot rank them."
