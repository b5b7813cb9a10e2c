"""Turns a track's predictions into its scores. The runner adds the speed figures."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from msgspec.structs import replace

from lvwb_scorer.decisions import (
    DecisionScore,
    prior_scores,
    random_accuracy,
    score_decision,
    summarise_decisions,
    uniform_scores,
)
from lvwb_scorer.items import Case, Question
from lvwb_scorer.statistics import bootstrap_interval, round_half_away
from lvwb_tui import official
from lvwb_tui.metrics import CAREFUL, ORIGINAL, Metric
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.suites.guessing import mean_level
from lvwb_tui.suites.lvw.grading import with_graded_scores
from lvwb_tui.suites.lvw.guessing import chance
from lvwb_tui.suites.lvw.warnings import decide_warnings, reply_warnings
from lvwb_tui.suites.scoring import Scoring, scores_by, track_result


def summarise_decide(
    predictions: Sequence[Prediction], *, adapter: str, baselines: Mapping[str, Score]
) -> TrackResult:
    masses = [p.label_mass for p in predictions if p.label_mass is not None]
    track = replace(
        _track(predictions, _score_decide),
        coverage=_rounded(fmean(not p.unanswered for p in predictions)),
        adapter=adapter,
        label_mass=_rounded(fmean(masses)) if masses else None,
        per_question=scores_by(predictions, lambda p: f"{p.config}/{p.question}", _score_decide),
        baselines=dict(baselines),
    )
    return _completed(track, predictions, decide_warnings(track, predictions))


def summarise_replies(predictions: Sequence[Prediction]) -> TrackResult:
    tokens = [p.output_tokens for p in predictions if not p.error]
    thinking_share = fmean(p.thought != "none" for p in predictions)
    families = [p for p in predictions if _family(p)]
    track = replace(
        _track(predictions, _score_replies),
        mean_output_tokens=round_half_away(fmean(tokens), 1) if tokens else None,
        native_thinking=predictions[0].track not in ("answer", "think@0") and thinking_share > 0.25,
        looped=sum(p.looped for p in predictions),
        per_question=scores_by(families, lambda p: f"{p.config}/{_family(p)}", _score_replies),
    )
    track = _completed(track, predictions, reply_warnings(track, predictions))
    return with_graded_scores(track, predictions)


def baselines(train: Sequence[Case] | None, test: Sequence[Case]) -> dict[str, Score]:
    """Return what never reading the state scores on these very cases."""
    # Uniform favours no option, so its careful accuracy is that of a random pick.
    at_random = _rounded(random_accuracy(test))
    uniform = {"Uniform": replace(_pooled(uniform_scores(test)), careful_accuracy=at_random)}
    return {"Prior": _pooled(prior_scores(train, test))} | uniform if train else uniform


def count_units(track: TrackResult, config: str) -> int:
    """Count a set's items, or its cases, whose decisions depend on each other."""
    answers = track.per_config[config].n
    if track.kl_from_gold is None:
        return answers
    asked = [score.n for key, score in track.per_question.items() if key.startswith(f"{config}/")]
    return max(asked, default=max(1, answers // 3))  # upstream's cases hold three decisions


def _completed(
    track: TrackResult, predictions: Sequence[Prediction], warnings: Iterable[str]
) -> TrackResult:
    guess = mean_level(chance(predictions, track))
    metrics = replace(CAREFUL, guess=guess), replace(ORIGINAL, guess=guess)
    return replace(track, stored_metrics=metrics, warnings=tuple(warnings))


def _track(predictions: Sequence[Prediction], scoring: Scoring) -> TrackResult:
    score = scoring(predictions)
    low, high = bootstrap_interval([p.correct for p in predictions])
    track = track_result(predictions, ORIGINAL, score, scoring)
    return replace(
        track,
        score_title="",  # so that it stays in format version 1
        ci_low=_rounded(low),
        ci_high=_rounded(high),
        wilson=_rounded_interval(score, ORIGINAL),
        careful_wilson=_rounded_interval(score, CAREFUL),
        columns=official.columns(predictions[0].track, track.per_config),
    )


def _score_replies(predictions: Sequence[Prediction]) -> Score:
    return Score(
        n=len(predictions),
        accuracy=_rounded(fmean(p.correct for p in predictions)),
        careful_accuracy=_rounded(fmean(p.outcome == "right" for p in predictions)),
    )


def _score_decide(predictions: Sequence[Prediction]) -> Score:
    return _pooled(
        [
            score_decision(
                Question.from_row(p.item["question"]), {} if p.unanswered else p.probabilities
            )
            for p in predictions
        ]
    )


def _pooled(scores: Sequence[DecisionScore]) -> Score:
    summary = summarise_decisions(scores)
    return Score(
        n=summary.n,
        accuracy=_rounded(summary.accuracy),
        careful_accuracy=_rounded(summary.careful_accuracy),
        kl_from_gold=_rounded(summary.kl_from_gold),
        brier=_rounded(summary.brier),
        ece=_rounded(summary.ece),
    )


def _family(prediction: Prediction) -> str:
    return str(prediction.item["meta"].get("family", ""))


def _rounded_interval(score: Score, metric: Metric) -> tuple[float, float]:
    low, high = score.interval(metric)
    return _rounded(low), _rounded(high)


def _rounded(score: float) -> float:
    return round_half_away(score, 4)
