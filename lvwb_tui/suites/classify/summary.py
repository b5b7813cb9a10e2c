"""Scores the track's predictions class by class, and says what they show."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from msgspec.structs import replace

from lvwb_scorer import classification
from lvwb_scorer.differences import beats_guessing
from lvwb_scorer.statistics import round_half_away, wilson_interval
from lvwb_tui.formatting import counted, percent
from lvwb_tui.metrics import Column, Metric
from lvwb_tui.records import NO_CLASS, ClassScore, Threshold, TrackResult
from lvwb_tui.suites.base import Predictions
from lvwb_tui.suites.option_bias import Pick, bias_warnings
from lvwb_tui.suites.scoring import share_right, track_result

_COLUMNS = (
    Column(key="macro_f1", title="Macro F1"),
    Column(key="figures.majority_accuracy", title="Majority class"),
)
_FEWEST_SUREST = 10  # rows. The precision of fewer says too little to be quoted.
_UNCORRECTED = Column(key="figures.uncorrected_accuracy", title="Uncorrected")


def summarise(predictions: Predictions) -> TrackResult:
    answered = [p for p in predictions if p.probabilities]
    offered = answered[0].probabilities if answered else {}
    classes = list(dict.fromkeys([*offered, *(p.expected for p in predictions)]))
    pairs = ((p.expected, p.extracted or NO_CLASS) for p in predictions)
    confusion = classification.confusion_matrix(pairs, classes)
    by_class = classification.class_figures(confusion)
    majority = _rounded(fmean(chance(predictions)))
    figures: dict[str, float | None] = {"majority_accuracy": majority}
    if corrected := any("uncorrected" in p.details for p in answered):
        hits = (p.details.get("uncorrected") == p.expected for p in predictions)
        figures["uncorrected_accuracy"] = _rounded(fmean(hits))
    metric = Metric(key="accuracy", title="Accuracy", guess=majority)
    track = track_result(predictions, metric, replace(share_right(predictions), figures=figures))
    target = predictions[0].details.get("target_precision")
    return replace(
        track,
        adapter=predictions[0].details.get("adapter", ""),
        macro_f1=_rounded(classification.macro_f1(by_class.values())),
        per_class={name: _class_score(one) for name, one in by_class.items()},
        confusion=confusion,
        threshold=_threshold(predictions, target) if target else None,
        columns=(*_COLUMNS, _UNCORRECTED) if corrected else _COLUMNS,
        warnings=(*track.warnings, *_warnings(track, answered, classes)),
    )


def rescore(predictions: Predictions) -> TrackResult:
    return summarise([replace(p, correct=p.extracted == p.expected) for p in predictions])


def chance(predictions: Predictions) -> list[float]:
    """Return what always answering the commonest class scores on each row."""
    majority = _majority(predictions) if predictions else ""
    return [float(prediction.expected == majority) for prediction in predictions]


def conclude(predictions: Predictions) -> list[str]:
    track = summarise(predictions)
    level = track.metric.guess or 0
    if beats_guessing([float(p.correct) for p in predictions], chance(predictions)):
        verdict = "The model beats that."
    elif track.accuracy > level:
        verdict = "The model scores higher, but is not shown to beat that: it may be luck."
    else:
        verdict = "The model does not beat that."
    majority = f'Always answering "{_majority(predictions)}" scores {percent(level)}. {verdict}'
    return [majority, *([track.threshold.verdict] if track.threshold else [])]


def _class_score(one: classification.ClassFigures) -> ClassScore:
    return ClassScore(
        precision=_rounded(one.precision),
        recall=_rounded(one.recall),
        f1=_rounded(one.f1),
        support=one.support,
        predicted=one.predicted,
    )


def _majority(predictions: Predictions) -> str:
    counts = Counter(prediction.expected for prediction in predictions)
    return max(sorted(counts), key=counts.__getitem__)


def _threshold(predictions: Predictions, target: float) -> Threshold:
    rows = [(p.confidence, p.correct) for p in predictions if p.confidence is not None]
    wanted = f"a precision of {100 * target:g}%"
    if not (found := classification.precision_threshold(rows, target)):
        return Threshold(
            target=target, confidence=None, share=0, verdict=_why_none(rows, target, wanted)
        )
    share, precision = found.rows / len(predictions), found.right / found.rows
    which = f"when its confidence is above {found.confidence}" if found.confidence else "always"
    return Threshold(
        target=target,
        confidence=found.confidence,
        share=_rounded(share),
        precision=_rounded(precision),
        verdict=f"For {wanted}, trust the model {which}. It then handles {percent(share)} of the "
        f"rows, and was right on {found.right:,} of those {found.rows:,}. The target holds on new "
        "rows of the same kind, with 95% certainty.",
    )


def _why_none(rows: list[tuple[float, bool]], target: float, wanted: str) -> str:
    """Say whether the rows are too few, the model is not precise enough, or that is open."""
    too_few = f"There are too few rows to promise {wanted}"
    needed = classification.rows_needed(target)
    at_least = (
        f"{too_few}: that takes at least {needed:,} even if all are right, and the model "
        f"answered {len(rows):,}."
    )
    if len(rows) < needed and all(right for _, right in rows):
        return at_least
    groups = classification.surest_groups(rows, _FEWEST_SUREST)
    size, right = max(groups, key=lambda group: (group[1] - target * group[0]) / group[0] ** 0.5)
    if right / size >= target:
        outlook = "no practical number of rows would show it, so lower the target"
        if more := classification.rows_to_show(target, (size, right), groups[-1]):
            outlook = f"about {more:,} labelled rows in all would show it"
        return (
            f"{too_few}. The model {_record(size, right)}, which meets the target but may be "
            f"luck. At that rate, {outlook}."
        )
    size, right = classification.surest_groups(rows, max(needed, 2 * _FEWEST_SUREST))[0]
    if wilson_interval(right, size)[1] < target:
        return (
            f"The model cannot be trusted at {wanted}. It {_record(size, right)}, which is clearly "
            "below the target. Try another model or instruction, or lower the target."
        )
    if len(rows) < needed:
        return f"{at_least} It {_record(size, right)}, which is below the target."
    return (
        f"No threshold gives {wanted}. The model {_record(size, right)}, which is below the "
        "target, though not clearly. More rows will help only if it does better on them."
    )


def _record(size: int, right: int) -> str:
    rows = counted(size, "row")
    return f"was right on {right:,} of the {rows} of which it was surest ({percent(right / size)})"


def _warnings(track: TrackResult, answered: Predictions, classes: list[str]) -> Iterator[str]:
    places = {name: place for place, name in enumerate(classes)}
    picks = [Pick(p.config, classes, places[p.extracted], [places[p.expected]]) for p in answered]
    yield from bias_warnings(picks)
    if (uncorrected := track.figures.get("uncorrected_accuracy") or 0) > track.ci_high:
        yield (
            f"The model scores {percent(uncorrected)} without the correction of its bias. "
            "--bias-correction none turns that off."
        )


def _rounded(share: float) -> float:
    return round_half_away(share, 4)
