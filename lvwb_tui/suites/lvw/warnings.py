"""Warnings that a score reflects the harness or the budget more than the model."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.records import Prediction, TrackResult

LOW_LABEL_MASS = 0.5
NOTABLE_SHARE = 0.2
ENOUGH_DECISIONS = 10


def decide_warnings(track: TrackResult, predictions: Sequence[Prediction]) -> Iterator[str]:
    yield from _failures(track)
    yield from _below_chance("Accuracy", [(p, len(p.probabilities)) for p in predictions])
    if track.label_mass is not None and track.label_mass < LOW_LABEL_MASS:
        yield (
            f"Only {track.label_mass:.0%} of the first-token probability is on the labels: "
            "the model mostly wants to reply in another form."
        )
    if unanswered := track.outcomes["unparsed"]:
        yield f"{unanswered} of {track.n} decisions had no label and are scored as uniform."
    answered = [list(p.probabilities.values()) for p in predictions if not p.unanswered]
    positions = {shares.index(max(shares)) for shares in answered}
    if len(answered) >= ENOUGH_DECISIONS and len(positions) == 1:
        yield f"Every decision went to option {positions.pop() + 1}, whatever the state."


def reply_warnings(track: TrackResult, predictions: Sequence[Prediction]) -> Iterator[str]:
    yield from _failures(track)
    choices = [(p, len(p.item["choices"])) for p in predictions if p.item["choices"]]
    yield from _below_chance("Multiple-choice accuracy", choices)
    cut_off = sum(p.finish != "stop" for p in predictions)
    if cut_off > NOTABLE_SHARE * track.n:
        loops = f", {track.looped} of them in a loop" if track.looped else ""
        stopped = any(p.finish == "loop" for p in predictions)
        cause = "the token budget or a check for loops" if stopped else "the token budget"
        yield f"{cut_off} of {track.n} replies were cut off by {cause}{loops}."
    if short := sum(p.finish == "context" for p in predictions):
        yield f"{short} of {track.n} replies ran out of the model's context before their budget."
    if (unparsed := track.outcomes["unparsed"]) > NOTABLE_SHARE * track.n:
        yield f"{unparsed} of {track.n} replies state no answer."
    thought = sum(p.thought != "none" and bool(p.reasoning.strip()) for p in predictions)
    if thought and predictions[0].track in ("answer", "think@0"):
        yield f"The model thought in {thought} of {track.n} replies although thinking was off."


def _failures(track: TrackResult) -> Iterator[str]:
    if failed := track.outcomes["error"]:
        yield f"{failed} of {track.n} failed with an error and count as not right."


def _below_chance(what: str, menus: Sequence[tuple[Prediction, int]]) -> Iterator[str]:
    if not menus:
        return
    chance = fmean(1 / options for _, options in menus)
    right = sum(prediction.outcome == "right" for prediction, _ in menus)
    if wilson_interval(right, len(menus))[1] < chance:
        yield f"{what} is {right / len(menus):.0%}, clearly below the {chance:.0%} of guessing."
