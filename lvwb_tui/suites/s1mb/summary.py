"""Works out Task Avg and its parts, and the gap between two runs."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from lvwb_tui.metrics import BORDA, Column, Metric
from lvwb_tui.records import Score, TrackResult
from lvwb_tui.suites.base import Contrast, Predictions
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.s1mb import metrics
from lvwb_tui.suites.s1mb.asking import asked_in, judged
from lvwb_tui.suites.s1mb.catalogue import TASKS
from lvwb_tui.suites.s1mb.resampling import DRAWS, Scored, Sums, around, resampled, swapped
from lvwb_tui.suites.scoring import share_right, track_result

INCOMPLETE, NOT_ELIGIBLE = "incomplete", "no score"
TASK_AVG = Metric(key="headline", title="Task Avg", guess=0)  # it is measured from a baseline
_MOST_SET_COLUMNS = 3
_SET_COLUMNS = (
    Column(key="figures.baseline_adjusted_skill", title="Skill", format="number"),
    Column(key="figures.primary", title="Primary", format="number"),
    Column(key="accuracy", title="Top choice"),
)


def summarise(predictions: Predictions) -> TrackResult:
    own = grouped(predictions, lambda prediction: prediction.config)
    benchmarks = {name: asked_in(rows[0]).benchmark for name, rows in own.items()}
    sums = Sums(_answers(predictions))
    draws = sums.scores(sums.weighted(sums.weights(resampled)))

    def bounded(score: Score, value: float | None, names: Sequence[str]) -> Score:
        if value is None:
            return replace(score, unscored=NOT_ELIGIBLE)
        spread = sums.overall({name: draws[name] for name in names if name in draws})
        return replace(score, headline=value, bounds=around(value, spread, sums.groups_in(names)))

    sets = {name: _benchmark_score(rows) for name, rows in own.items()}
    sets = {name: bounded(s, s.figures[metrics.ADJUSTED], [name]) for name, s in sets.items()}
    complete = len(sets) == next(iter(benchmarks.values())).category_size and all(
        sum(not prediction.error for prediction in own[name]) == benchmark.definition.decision_count
        for name, benchmark in benchmarks.items()
    )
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
    runs = ours, theirs = Sums(_answers(a)), Sums(_answers(b))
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
    answers = [(asked.decision, shares) for asked, shares in _answers(predictions)]
    return metrics.benchmark_metrics(benchmark.definition.task, answers, benchmark.baselines)


def _answers(predictions: Predictions) -> list[Scored]:
    return [
        (asked_in(prediction), prediction.probabilities)
        for prediction in predictions
        if not prediction.error
    ]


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
