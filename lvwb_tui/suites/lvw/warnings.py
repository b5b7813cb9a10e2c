"""Warnings that a score reflects the harness or the budget more than the model."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from string import ascii_uppercase

from lvwb_scorer.decisions import gold_tops
from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.records import Prediction, TrackResult
from lvwb_tui.suites.option_bias import Pick, bias_warnings

LOW_LABEL_MASS = 0.5
NOTABLE_SHARE = 0.2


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
    yield from bias_warnings([_decided(p) for p in predictions if not p.unanswered])


def reply_warnings(track: TrackResult, predictions: Sequence[Prediction]) -> Iterator[str]:
    yield from _failures(track)
    choices = [(p, len(p.item["choices"])) for p in predictions if p.item["choices"]]
    yield from _below_chance("Multiple-choice accuracy", choices)
    yield from bias_warnings([pick for p, _ in choices if (pick := _picked(p))])
    cut_off = sum(p.finish != "stop" for p in predictions)
    if cut_off > NOTABLE_SHARE * track.n:
        loops = f", {track.looped} of them in a loop" if track.looped else ""
        stopped = any(p.finish == "loop" for p in predictions)
        cause = "the token budget or a check for loops" if stopped else "the token budget"
        unfinished = sum(p.finish != "stop" and p.outcome == "out_of_budget" for p in predictions)
        said = f"{cut_off} of {track.n} replies were cut off by {cause}{loops}."
        if unfinished < cut_off:
            said += (
                f' Only those with no finished answer count as "out of budget" ({unfinished}). '
                f"The rest ({cut_off - unfinished}) are marked by what they had written."
            )
        yield said
    if short := sum(p.finish == "context" for p in predictions):
        yield f"{short} of {track.n} replies ran out of the model's context before their budget."
    if (unparsed := track.outcomes["unparsed"]) > NOTABLE_SHARE * track.n:
        yield f"{unparsed} of {track.n} replies state no answer."
    thought = sum(p.thought != "none" and bool(p.reasoning.strip()) for p in predictions)
    if thought and predictions[0].track in ("answer", "think@0"):
        yield f"The model thought in {thought} of {track.n} replies although thinking was off."


def _decided(prediction: Prediction) -> Pick:
    question, options = prediction.item["question"], list(prediction.gold)
    criteria = question["criteria"]
    meanings = criteria if isinstance(criteria, list) else map(criteria.get, options)
    texts = [
        f"{option}: {meaning}" if meaning and meaning != option else option
        for option, meaning in zip(options, meanings, strict=True)
    ]
    chosen, right = options.index(prediction.careful_extracted), [*prediction.gold.values()]
    return Pick(f"{prediction.config}/{prediction.question}", texts, chosen, gold_tops(right))


def _picked(prediction: Prediction) -> Pick | None:
    texts, given = prediction.item["choices"], prediction.careful_extracted
    places = {letter: place for place, letter in enumerate(ascii_uppercase[: len(texts)])}
    if given not in places or prediction.item["answer"] not in places:
        return None
    return Pick(prediction.config, texts, places[given], [places[prediction.item["answer"]]])


def _failures(track: TrackResult) -> Iterator[str]:
    if failed := track.outcomes["error"]:
        yield f"{failed} of {track.n} failed with an error and count as not right."


def _below_chance(what: str, menus: Sequence[tuple[Prediction, int]]) -> Iterator[str]:
    if not menus:
        return
    chance = fmean(1 / options for _, options in menus)
    right = sum(prediction.outcome == "right" for prediction, _ in menus)
    if wilson_interval(right, len(menus))[1] < chance:
        share = right / len(menus)
        yield f"{what} is {share:.0%}, clearly below the {chance:.0%} of picking at random."
