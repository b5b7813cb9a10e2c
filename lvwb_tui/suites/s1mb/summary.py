"""Works out Task Avg and the gap between two runs, with bootstrap intervals, which upstream lacks.

The unit is a group of related cases, which all the benchmarks of a subset share. Baselines stay
fixed.
"""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from lvwb_tui.metrics import BORDA, Column, Metric
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.suites.base import Contrast, Predictions
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.s1mb import metrics
from lvwb_tui.suites.s1mb.asking import Asked, asked_in, judged
from lvwb_tui.suites.s1mb.catalogue import TASKS
from lvwb_tui.suites.scoring import share_right, track_result

Array = NDArray[np.float64]
Scored = tuple[Asked, metrics.Shares]
DRAWS = 1000
_FEWEST_GROUPS = 20  # with fewer, a resample is too like the sample to show the uncertainty
INCOMPLETE, NOT_ELIGIBLE = "incomplete", "no score"
TASK_AVG = Metric(key="headline", title="Task Avg", guess=0)  # it is measured from a baseline
_MOST_SET_COLUMNS = 3
_SET_COLUMNS = (
    Column(key="figures.baseline_adjusted_skill", title="Skill", format="number"),
    Column(key="figures.primary", title="Primary", format="number"),
    Column(key="accuracy", title="Top choice"),
)


class Sums:
    """One run's terms, added up by benchmark and group."""

    def __init__(self, answers: Sequence[Scored]) -> None:
        by_benchmark = grouped(answers, lambda answer: answer[0].benchmark.definition.id)
        self.benchmarks = {name: rows[0][0].benchmark for name, rows in by_benchmark.items()}
        self._group_rows: dict[str, dict[str, int]] = {}  # by subset and group
        for asked, _ in answers:
            index = self._group_rows.setdefault(asked.benchmark.definition.subset, {})
            index.setdefault(asked.group, len(index))
        self.terms = {name: self._sum_by_group(rows) for name, rows in by_benchmark.items()}

    def weights(self, draw: Callable[[np.random.RandomState, int], Array]) -> dict[str, Array]:
        """Draw the groups' weights: for each benchmark, an array with a row for each draw."""
        rng = np.random.RandomState(1)  # its stream is the same in every NumPy version
        drawn = {subset: draw(rng, len(index)) for subset, index in self._group_rows.items()}
        return {name: drawn[b.definition.subset] for name, b in self.benchmarks.items()}

    def scores(self, sums: Mapping[str, Array]) -> dict[str, Array]:
        """Return each eligible benchmark's adjusted score, or mean IoU, in each draw."""
        found = {}
        for name, benchmark in self.benchmarks.items():
            task, base = benchmark.definition.task, benchmark.baselines
            rows = [self.terms[name].sum(axis=0).tolist(), *sums[name].tolist()]
            key = "mean_iou" if task == "box" else metrics.ADJUSTED
            whole, *drawn = (metrics.from_sums(task, row, base)[key] for row in rows)
            if whole is not None:
                found[name] = np.array([whole if score is None else score for score in drawn])
        return found

    def overall(self, scores: Mapping[str, Array]) -> Array:
        """Return each draw's mean over the tasks that are present."""
        tasks = grouped(scores, lambda name: self.benchmarks[name].definition.task).values()
        means = [np.mean([scores[name] for name in names], axis=0) for names in tasks]
        return np.asarray(np.mean(means, axis=0))

    def weighted(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        return {name: weights[name] @ terms for name, terms in self.terms.items()}

    def groups_in(self, names: Sequence[str]) -> int:
        subsets = {b.definition.subset for name, b in self.benchmarks.items() if name in names}
        return sum(len(self._group_rows[subset]) for subset in subsets)

    def _sum_by_group(self, rows: Sequence[Scored]) -> Array:
        index = self._group_rows[rows[0][0].benchmark.definition.subset]
        sums = np.zeros((len(index), 6))
        for asked, shares in rows:
            sums[index[asked.group]] += metrics.terms(asked.decision, shares)
        return sums


def resampled(rng: np.random.RandomState, groups: int) -> Array:
    return rng.multinomial(groups, np.full(groups, 1 / groups), DRAWS).astype(np.float64)


def swapped(rng: np.random.RandomState, groups: int) -> Array:
    return rng.randint(0, 2, (DRAWS, groups)).astype(np.float64)


def around(value: float, draws: Array, groups: int, floor: float = 0.0) -> tuple[float, float]:
    """Return a 95% interval: the spread of the draws, centred on `value`.

    Centring undoes the upward bias from clipping at zero. With few groups or nearly equal draws,
    the rule of three sets the least width.
    """
    low, high = np.quantile(draws, (0.025, 0.975)) - fmean(draws)
    least = 3 / groups if groups < _FEWEST_GROUPS or high - low < 3 / groups else 0.0
    low, high = value + min(low, -least), value + max(high, least)
    return round(max(floor, float(low)), 4), round(min(1.0, float(high)), 4)


def summarise(predictions: Predictions) -> TrackResult:
    own = grouped(predictions, lambda prediction: prediction.config)
    sums = Sums(answers(predictions))
    draws = sums.scores(sums.weighted(sums.weights(resampled)))

    def bounded(score: Score, value: float | None, names: Sequence[str]) -> Score:
        if value is None:
            return replace(score, unscored=NOT_ELIGIBLE)
        spread = sums.overall({name: draws[name] for name in names if name in draws})
        return replace(score, headline=value, bounds=around(value, spread, sums.groups_in(names)))

    sets = {name: _benchmark_score(rows) for name, rows in own.items()}
    sets = {name: bounded(s, s.figures[metrics.ADJUSTED], [name]) for name, s in sets.items()}
    size = asked_in(predictions[0]).benchmark.category_size
    complete = len(sets) == size and all(map(is_answered, own.values()))
    whole, groups = replace(share_right(predictions), unscored=INCOMPLETE), {}
    if complete:
        tasks = metrics.task_scores((own[name][0].type, s.headline) for name, s in sets.items())
        whole = bounded(share_right(predictions), metrics.task_average(tasks), list(sets))
        for task, value in tasks.items():
            names = [name for name in sets if own[name][0].type == task]
            part = share_right([prediction for name in names for prediction in own[name]])
            groups[task.capitalize()] = bounded(part, value, names)
    masses = [
        prediction.label_mass for prediction in predictions if prediction.label_mass is not None
    ]
    track = replace(
        track_result(predictions, TASK_AVG, whole),
        per_config=sets,
        groups=groups,
        adapter=predictions[0].details["adapter"],
        label_mass=round(fmean(masses), 4) if masses else None,
        columns=_columns(list(sets), complete),
        set_columns=_SET_COLUMNS,
    )
    return replace(track, warnings=(*track.warnings, *_warnings(track)))


def rescore(predictions: Predictions) -> TrackResult:
    return summarise(
        [judged(prediction, asked_in(prediction).decision) for prediction in predictions]
    )


def contrast(a: Predictions, b: Predictions) -> Contrast | None:
    """Compare two runs, by resampling groups of cases and by swapping the runs' answers."""
    shared = [pair for pair in zip(a, b, strict=True) if all(map(answer_in, pair))]
    runs = ours, theirs = [Sums(answers([pair[side] for pair in shared])) for side in (0, 1)]
    kept = ours.weights(lambda _, groups: np.ones((1, groups)))
    if not all(whole := [run.scores(run.weighted(kept)) for run in runs]):
        return Contrast(a=0, b=0, interval=(-1, 1), p_value=1)
    x, y = (float(ours.overall(scores)[0]) for scores in whole)
    drawn, swaps = ours.weights(resampled), ours.weights(swapped)
    drawn_x, drawn_y = (run.overall(run.scores(run.weighted(drawn))) for run in runs)
    moved = {name: swaps[name] @ (theirs.terms[name] - ours.terms[name]) for name in swaps}
    mixed_x, mixed_y = (
        run.overall(run.scores({n: run.terms[n].sum(axis=0) + sign * moved[n] for n in moved}))
        for run, sign in ((ours, 1), (theirs, -1))
    )
    as_far = int((abs(mixed_y - mixed_x) >= abs(y - x) - 1e-12).sum())
    interval = around(y - x, drawn_y - drawn_x, ours.groups_in(list(kept)), floor=-1)
    return Contrast(a=x, b=y, interval=interval, p_value=(as_far + 1) / (DRAWS + 1))


def benchmark_metrics(predictions: Predictions) -> metrics.Metrics:
    benchmark = asked_in(predictions[0]).benchmark
    given = [(asked.decision, shares) for asked, shares in answers(predictions)]
    return metrics.benchmark_metrics(benchmark.definition.task, given, benchmark.baselines)


def answer_in(prediction: Prediction) -> dict[str, float] | None:
    """Return a prediction's probabilities or its box, or None for what S1MB calls an error."""
    if prediction.error:
        return None
    return prediction.details.get("box") if prediction.type == "box" else prediction.probabilities


def answers(predictions: Predictions) -> list[Scored]:
    return [(asked_in(one), answer) for one in predictions if (answer := answer_in(one))]


def is_answered(predictions: Predictions) -> bool:
    """Tell whether one benchmark's predictions answer all of its decisions."""
    definition = asked_in(predictions[0]).benchmark.definition
    return sum(1 for one in predictions if answer_in(one)) == definition.decision_count


def _benchmark_score(predictions: Predictions) -> Score:
    found = benchmark_metrics(predictions)
    return replace(
        share_right(predictions), figures=found | {"primary": found[TASKS[predictions[0].type]]}
    )


def _columns(sets: Sequence[str], complete: bool) -> tuple[Column, ...]:
    few = len(sets) <= _MOST_SET_COLUMNS and not complete
    return (
        *(Column(key=f"groups.{task.capitalize()}", title=task.capitalize()) for task in TASKS),
        BORDA,
        *(Column(key=f"per_config.{name}", title=name) for name in sets if few),
        Column(key="p50_ms", title="p50/case", format="ms"),
        Column(key="adapter", title="Adapter", format="text"),
    )


def _warnings(track: TrackResult) -> list[str]:
    warnings = []
    if track.unscored == INCOMPLETE:
        warnings.append("A Task Avg needs an answer to every decision of the whole category.")
    elif track.unscored:
        warnings.append("A Task Avg needs an eligible Choice, Noul and Score benchmark.")
    if track.label_mass is not None and track.label_mass < 0.5:
        warnings.append(
            f"Only {track.label_mass:.0%} of the first token's probability is on the labels."
        )
    return warnings
