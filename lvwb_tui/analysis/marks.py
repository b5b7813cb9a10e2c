"""The rule for errors and the level for guessing that compare, race, sweep and report share.

An answer that failed with an error is not right, and stays in the count, as it does on the board.
Only a score that counts no right answers, such as a loss, must leave it out: it has no value.
"""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from lvwb_scorer.clustered import linearised
from lvwb_scorer.differences import mean_interval
from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.errors import scorer_errors
from lvwb_tui.formatting import counted
from lvwb_tui.metrics import Interval, Metric
from lvwb_tui.records import Prediction
from lvwb_tui.store.results import stored_items
from lvwb_tui.suites.registry import suite_of

ALPHA = 0.05
MOST_UNITS = 100_000  # beyond this, "more questions" is no advice


def is_lost(unit: Iterable[Prediction]) -> bool:
    """Tell whether any answer of an item or a case failed with an error."""
    return any(prediction.error for prediction in unit)


def counts_errors(metric: Metric) -> bool:
    """Tell whether a lost item stays in a comparison, as one that is not right."""
    return metric.counts_right


def is_right(prediction: Prediction, metric: Metric) -> bool:
    # The 0.1.0 rules alone would credit a failed decision whose first option is right.
    return not prediction.error and prediction.is_right(metric)


def share_right(unit: Iterable[Prediction], metric: Metric) -> float:
    return fmean(is_right(prediction, metric) for prediction in unit)


def share_interval(shares: Sequence[float]) -> Interval:
    """Return the 95% interval of the mean of marks, each of which lies from 0 to 1."""
    if len(shares) < 2 or set(shares) <= {0, 1}:
        return wilson_interval(sum(shares), len(shares))
    low, high = mean_interval(shares)
    return max(0, low), min(1, high)


def unit_value(
    unit: Sequence[Prediction], weight: Callable[[Prediction], float]
) -> tuple[float, float]:
    """Return the value of an item or a case, and its weight, which is 0 if it failed."""
    if is_lost(unit):
        return 0, 0
    return fmean(prediction.value or 0 for prediction in unit), fmean(map(weight, unit))


def weighted_values(
    units: Sequence[Sequence[Prediction]], weight: Callable[[Prediction], float]
) -> list[float]:
    """Return a number for each unit. They have the weighted mean of the values, and its error."""
    values = [unit_value(unit, weight) for unit in units]
    return linearised([value * size for value, size in values], [size for _, size in values])


def lost_note(name: str, lost: int, total: int, unit: str, metric: Metric) -> str:
    fate = "count as not right" if metric.is_share else "are left out of the loss"
    return f"{name} lost {lost:,} of {counted(total, unit)} to errors, which {fate}."


def guessing_levels(run: LoadedRun, units: Sequence[Sequence[Prediction]]) -> list[float]:
    """Return what a trivial reply scores on each of a run's units, or [] if that is not known.

    It comes from the stored items, so it is the same whichever release saved the run.
    """
    answers = [prediction for unit in units for prediction in unit]
    suite = suite_of(run.result)
    if run.result.suite not in ("", suite.name) or not all(p.item or p.details for p in answers):
        return []  # a later release's suite, or one of upstream's files, which hold no items
    chance = suite.hooks().chance
    with stored_items(run.path), scorer_errors():
        by_track = {
            name: iter(chance([p for p in answers if p.track == name], run.result.tracks[name]))
            for name in {prediction.track for prediction in answers}
        }
    return [fmean(next(by_track[prediction.track]) for prediction in unit) for unit in units]


def stricter_test(count: int, noun: str) -> str:
    """Say why a score that beats guessing alone does not as one of several."""
    return (
        f"tested alone it would pass, but the test is stricter for {counted(count, noun)}, since "
        "one of several may score well by luck"
    )


def units_until(asked: int, settled: Callable[[int], bool]) -> int | None:
    """Estimate the items that a verdict needs, by repeating the evidence until it gives one."""
    copies = 2
    while (units := copies * asked) <= MOST_UNITS:
        if settled(copies):
            return int(float(f"{units:.2g}"))
        copies += max(1, copies // 4)
    return None
