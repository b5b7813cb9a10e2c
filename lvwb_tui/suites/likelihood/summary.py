"""Scores a track's predictions, under lm-eval's names."""

import math
import sys
from collections.abc import Sequence
from statistics import fmean, stdev

from msgspec.structs import replace

from lvwb_scorer.clustered import linearised
from lvwb_scorer.differences import mean_interval
from lvwb_tui.metrics import Column, Metric
from lvwb_tui.records import Score, TrackResult
from lvwb_tui.suites.base import Loss, Predictions
from lvwb_tui.suites.guessing import Guess, levels, mean_level
from lvwb_tui.suites.likelihood.catalogue import LOSS_TRACK
from lvwb_tui.suites.likelihood.marking import Details, details_of, marked_again
from lvwb_tui.suites.scoring import scores_by, share_right, track_result

LOSS = Metric(
    key="headline", title="Bits/byte", format="number", lower_is_better=True, name="bits_per_byte"
)
GOLD_LOSS = Loss(
    metric=LOSS,
    weight=lambda prediction: details_of(prediction).bytes,
)
_COLUMNS = (
    Column(key="figures.acc", title="acc"),
    Column(key="figures.acc_norm", title="acc_norm"),
    Column(key="figures.perplexity", title="perplexity", format="significant"),
    Column(key="figures.bits_per_byte", title="bits_per_byte", format="number"),
    Column(key="figures.word_perplexity", title="word_perplexity", format="significant"),
    Column(key="figures.byte_perplexity", title="byte_perplexity", format="number"),
)


def summarise(predictions: Predictions) -> TrackResult:
    if predictions[0].track == LOSS_TRACK:
        track = track_result(predictions, LOSS, _by_loss(predictions), _by_loss)
    else:
        metric = Metric(key="accuracy", title="Accuracy", guess=mean_level(chance(predictions)))
        track = track_result(predictions, metric, _by_accuracy(predictions), _by_accuracy)
        subjects = [prediction for prediction in predictions if prediction.question]
        parts = scores_by(subjects, lambda p: f"{p.config}/{p.question}", _by_accuracy)
        track = replace(track, per_question=parts)
    names = {name for score in track.per_config.values() for name in score.figures}
    figures = tuple(column for column in _COLUMNS if column.title in names)
    overall = [column for column in figures if column.title in track.figures]
    sets = [Column(key=f"per_config.{name}", title=name) for name in track.per_config]
    if track.metric == LOSS:
        overall = [column for column in overall if column.title != LOSS.name]
        sets = [replace(column, format=LOSS.format) for column in sets]
    return replace(track, set_columns=figures, columns=(*overall, *(sets if sets[1:] else ())))


def rescore(predictions: Predictions) -> TrackResult:
    return summarise(list(map(marked_again, predictions)))


def chance(predictions: Predictions) -> list[float]:
    """Return what a trivial reply scores on each item: a random option, or one such as "yes"."""
    guesses = []
    for prediction in predictions:
        item = details_of(prediction)
        # By their text, since a model never sees that SciQ's gold is always the last option.
        right = [item.options[place] for place in item.gold]
        guesses.append(Guess(prediction.config, len(right) / (len(item.options) or 1), right))
    return levels(guesses)


def _by_accuracy(predictions: Predictions) -> Score:
    return replace(share_right(predictions), figures=_figures(list(map(details_of, predictions))))


def _by_loss(predictions: Predictions) -> Score:
    scored = [details_of(prediction) for prediction in predictions if not prediction.error]
    if not scored:
        return Score(n=len(predictions), accuracy=0, unscored="no score")
    figures, bounds = _figures(scored), None
    if len(scored) > 1:
        low, high = mean_interval(_losses(scored))
        bounds = max(0.0, low), high
    headline = figures["bits_per_byte"]
    return Score(n=len(predictions), accuracy=0, headline=headline, bounds=bounds, figures=figures)


def _losses(scored: Sequence[Details]) -> list[float]:
    """Return a value for each item, whose mean is the pooled bits per byte."""
    return linearised([one.bits for one in scored], [one.bytes for one in scored])


def _figures(items: Sequence[Details]) -> dict[str, float | None]:
    """Work out the metrics that all these items have. A failed item is wrong, and has no loss."""
    names = {name for name in items[0].metrics if all(name in one.metrics for one in items)}
    figures: dict[str, float | None] = {}
    for name, mark in (("acc", Details.acc), ("acc_norm", Details.acc_norm)):
        if name in names:
            marks = [float(mark(one)) for one in items]
            error = stdev(marks) / math.sqrt(len(marks)) if len(marks) > 1 else None
            figures |= {name: fmean(marks), f"{name}_stderr": error}
    if not (scored := [one for one in items if one.logprob is not None]):
        return figures
    nats, size = -sum(one.logprob or 0 for one in scored), sum(one.bytes for one in scored)
    units = {
        "perplexity": len(scored),
        "word_perplexity": sum(one.words for one in scored),
        "byte_perplexity": size,
    }
    figures |= {name: _perplexity(nats, count) for name, count in units.items() if name in names}
    return figures | {"bits_per_byte": nats / size / math.log(2)}


def _perplexity(nats: float, count: int) -> float | None:
    """Return None where no float holds it, as for the "words" of a text without spaces."""
    return math.exp(nats / count) if nats < count * math.log(sys.float_info.max) else None
