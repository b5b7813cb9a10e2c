"""What the suites with one score share, from a reply's outcome to a track's result."""

from collections import Counter
from collections.abc import Callable, Iterator
from statistics import fmean

from msgspec.structs import asdict, replace

from lvwb_scorer.statistics import round_half_away
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Failed, Generated
from lvwb_tui.records import OUTCOMES, Outcome, Prediction, Score, TrackResult
from lvwb_tui.suites.base import Predictions, Report, StoredRun
from lvwb_tui.suites.picking import grouped

Scoring = Callable[[Predictions], Score]


def failed(line: Prediction, reply: Failed) -> Prediction:
    return replace(marked(line, "error", reply.message), error=reply.message)


def marked(line: Prediction, outcome: Outcome, why: str, read: str = "") -> Prediction:
    return replace(
        line,
        correct=outcome == "right",
        outcome=outcome,
        why=why,
        extracted=read,
        careful_extracted=read,
    )


def with_reply(line: Prediction, reply: Generated) -> Prediction:
    return replace(
        line,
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


def share_right(lines: Predictions) -> Score:
    return Score(n=len(lines), accuracy=round_half_away(fmean(p.correct for p in lines), 4))


def scores_by(
    lines: Predictions, key: Callable[[Prediction], str], scoring: Scoring
) -> dict[str, Score]:
    return {name: scoring(group) for name, group in grouped(lines, key).items()}


def track_result(
    lines: Predictions, title: str, whole: Score, sets: Scoring = share_right
) -> TrackResult:
    low, high = whole.interval(careful=True)
    outcomes = Counter(line.outcome for line in lines)
    tokens = [line.output_tokens for line in lines if line.output_tokens]
    return TrackResult(
        **asdict(whole),
        score_title=title,
        ci_low=round_half_away(low, 4),
        ci_high=round_half_away(high, 4),
        errors=len({(line.config, line.id) for line in lines if line.error}),
        outcomes={outcome: outcomes[outcome] for outcome in OUTCOMES},
        per_config=scores_by(lines, lambda line: line.config, sets),
        mean_output_tokens=round_half_away(fmean(tokens), 1) if tokens else None,
        truncation_rate=round_half_away(fmean(line.truncated for line in lines), 4),
        warnings=tuple(_warnings(lines)),
    )


def _warnings(lines: Predictions) -> Iterator[str]:
    if errors := [line.error for line in lines if line.error]:
        yield f"{len(errors):,} of {len(lines):,} failed with an error. The first: {errors[0]}"
    if (cut := sum(line.outcome == "out_of_budget" for line in lines)) > len(lines) / 5:
        yield f"{cut:,} of {len(lines):,} ran out of their budget."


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
        report[name] = _figures(track) | {
            "sets": {part: _figures(score) for part, score in track.per_config.items()},
            "groups": {part: _figures(score) for part, score in track.groups.items()},
        }
    for name, count in run.counts().items():
        if (missing := count - report.get(name, {}).get("n", 0)) > 0:
            report.setdefault(name, {})["missing"] = missing
    return report


def _figures(score: Score) -> Report:
    return {
        "n": score.n,
        "score": score.ranked_score(),
        "interval": None if score.unscored else list(score.interval(careful=True)),
        "accuracy": score.accuracy,
        **score.figures,
    }
