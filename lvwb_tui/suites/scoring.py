"""Builds predictions and track results for the suites that have one metric."""

from collections import Counter
from collections.abc import Callable, Iterator
from statistics import fmean

from msgspec.structs import asdict, replace

from lvwb_scorer.differences import mean_interval
from lvwb_scorer.statistics import round_half_away
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed, Generated
from lvwb_tui.metrics import Metric
from lvwb_tui.records import OUTCOMES, Outcome, Prediction, Score, TrackResult
from lvwb_tui.suites.base import Predictions, Report, StoredRun
from lvwb_tui.suites.picking import grouped

Scoring = Callable[[Predictions], Score]


def failed(prediction: Prediction, reply: Failed) -> Prediction:
    return replace(marked(prediction, "error", reply.message), error=reply.message)


def marked(prediction: Prediction, outcome: Outcome, why: str, read: str = "") -> Prediction:
    return replace(
        prediction,
        correct=outcome == "right",
        outcome=outcome,
        why=why,
        extracted=read,
        careful_extracted=read,
    )


def with_reply(prediction: Prediction, reply: Generated) -> Prediction:
    return replace(
        prediction,
        prompt=reply.prompt,
        output=reply.text,
        reasoning=reply.reasoning,
        ms=round(reply.ms, 1),
        output_tokens=reply.output_tokens,
        truncated=reply.finish != "stop",
        finish=reply.finish,
        thought=reply.thought,
        forced=reply.forced,
    )


def share_right(predictions: Predictions) -> Score:
    return Score(
        n=len(predictions), accuracy=round_half_away(fmean(p.correct for p in predictions), 4)
    )


def scores_by(
    predictions: Predictions, key: Callable[[Prediction], str], scoring: Scoring
) -> dict[str, Score]:
    return {name: scoring(group) for name, group in grouped(predictions, key).items()}


def by_difficulty(scores: dict[str, Score]) -> dict[str, Score]:
    """Put the usual difficulties first, from the easiest up."""
    usual = ("easy", "medium", "hard", "expert", "frontier")
    return {name: scores[name] for name in usual if name in scores} | scores


def mean_value(predictions: Predictions) -> Score:
    """Score predictions by the mean of their values, such as losses, with Student's interval."""
    values = [prediction.value for prediction in predictions if prediction.value is not None]
    if not values:
        return Score(n=len(predictions), accuracy=0, unscored="no score")
    bounds = mean_interval(values) if len(values) > 1 else None
    return Score(n=len(predictions), accuracy=0, headline=fmean(values), bounds=bounds)


def track_result(
    predictions: Predictions, metric: Metric, whole: Score, sets: Scoring = share_right
) -> TrackResult:
    """Build the result of a track that has one metric."""
    low, high = whole.interval(metric)
    outcomes = Counter(str(prediction.outcome) for prediction in predictions)
    usual = () if outcomes["measured"] else OUTCOMES
    tokens = [prediction.output_tokens for prediction in predictions if prediction.output_tokens]
    return TrackResult(
        **asdict(whole),
        stored_metrics=(metric,),
        score_title=metric.title,
        ci_low=round_half_away(low, 4),
        ci_high=round_half_away(high, 4),
        errors=len(
            {(prediction.config, prediction.id) for prediction in predictions if prediction.error}
        ),
        outcomes={outcome: outcomes[outcome] for outcome in (*usual, *outcomes)},
        per_config=scores_by(predictions, lambda prediction: prediction.config, sets),
        mean_output_tokens=round_half_away(fmean(tokens), 1) if tokens else None,
        truncation_rate=round_half_away(
            fmean(prediction.truncated for prediction in predictions), 4
        ),
        warnings=tuple(_warnings(predictions)),
    )


def _warnings(predictions: Predictions) -> Iterator[str]:
    if errors := [prediction.error for prediction in predictions if prediction.error]:
        count = f"{len(errors):,} of {len(predictions):,}"
        yield f"{count} failed with an error. The first: {errors[0]}"
    if (cut := sum(prediction.outcome == "out_of_budget" for prediction in predictions)) > len(
        predictions
    ) / 5:
        yield f"{cut:,} of {len(predictions):,} ran out of their budget."


def rescore_tracks(mark_again: Callable[[Predictions], TrackResult], run: StoredRun) -> Report:
    """Rescore a run with a function that marks one track's stored predictions again."""
    tracks = grouped(run.predictions(), lambda prediction: prediction.track)
    suites = {name.partition("@")[0] for name in tracks}
    report: Report = {}
    for name, predictions in tracks.items():
        distinct = {(p.config, p.id, p.question) for p in predictions}
        if len(suites) > 1 or len(distinct) < len(predictions):
            raise LvwbError(f"{run.path} holds lines of more than one run.", "Rescore each alone.")
        track = mark_again(predictions)
        report[name] = _figures(track, track.metric) | {
            "sets": {
                part: _figures(score, track.metric) for part, score in track.per_config.items()
            },
            "groups": {part: _figures(score, track.metric) for part, score in track.groups.items()},
        }
    for name, count in run.counts().items():
        if (missing := count - report.get(name, {}).get("n", 0)) > 0:
            report.setdefault(name, {})["missing"] = missing
    return report


def _figures(score: Score, metric: Metric) -> Report:
    return {
        "n": score.n,
        "score": score.value(metric),
        "interval": None if score.unscored else list(score.interval(metric)),
        "accuracy": score.accuracy,
        **score.figures,
    }
