"""Marks the answers about pictures, and scores the track."""

from statistics import fmean

from msgspec.structs import replace

from lvwb_scorer.differences import mean_interval
from lvwb_scorer.items import Item
from lvwb_scorer.marking import mark_reply, visible_text
from lvwb_scorer.statistics import round_half_away, wilson_interval
from lvwb_tui.metrics import Column, Metric
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.suites.base import Predictions
from lvwb_tui.suites.boxes import GOOD_IOU, Box, box_text, iou, parse_box
from lvwb_tui.suites.guessing import mean_level
from lvwb_tui.suites.option_bias import Pick, bias_warnings
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.pictures.generator import LETTERS
from lvwb_tui.suites.scoring import marked, share_right, track_result

TRACK = "pictures"
BOX_CHANCE = 0.03  # no fixed box is right more often; a test measures it
_IOU = Column(key="figures.mean_iou", title="Box IoU")


def mark(p: Prediction) -> Prediction:
    """Mark a prediction from its stored item and reply."""
    if p.error:
        return p
    if p.type == "box":
        return _mark_box(p)
    if not p.probabilities:
        return _mark_written(p)
    chosen = max(p.probabilities, key=p.probabilities.__getitem__)
    why = (
        f"The model favours {chosen} ({p.probabilities[chosen]:.0%}); "
        f"the expected answer is {p.expected}."
    )
    return marked(p, "right" if chosen == p.expected else "wrong", why, chosen)


def _mark_written(p: Prediction) -> Prediction:
    options = dict(zip(LETTERS, p.item["choices"], strict=True))
    letter = LETTERS[p.item["choices"].index(p.expected)]
    item = Item(p.id, p.config, p.item["prompt"], tuple(options.values()), letter, "mc")
    found = mark_reply(item, p.output, cut_off=p.truncated)
    return marked(p, found.outcome, found.why, options.get(found.careful_extracted, ""))


def _mark_box(p: Prediction) -> Prediction:
    try:
        box = parse_box(visible_text(p.output))
    except ValueError as error:
        p = replace(p, details=p.details | {"iou": 0.0})
        return marked(p, "out_of_budget" if p.truncated else "unparsed", str(error))
    overlap = iou(box, Box(*p.item["box"]))
    why = f"The two boxes share {overlap:.1%} of their area (IoU); {GOOD_IOU:.0%} is needed."
    p = replace(p, details=p.details | {"iou": round_half_away(overlap, 4)})
    return marked(p, "right" if overlap >= GOOD_IOU else "wrong", why, box_text(box))


def chance(predictions: Predictions) -> list[float]:
    return [BOX_CHANCE if p.type == "box" else 1 / len(LETTERS) for p in predictions]


def summarise(predictions: Predictions) -> TrackResult:
    metric = Metric(key="accuracy", title="Right", guess=mean_level(chance(predictions)))
    whole = _score(predictions)
    track = track_result(predictions, metric, whole, _score)
    picks = [
        Pick(p.config, options, options.index(p.extracted), [options.index(p.expected)])
        for p in predictions
        if p.extracted in (options := p.item.get("choices", ()))
    ]
    return replace(
        track,
        adapter=predictions[0].details["adapter"],
        columns=(_IOU,) if whole.figures else (),
        warnings=(*track.warnings, *bias_warnings(picks)),
    )


def rescore(predictions: Predictions) -> TrackResult:
    return summarise(list(map(mark, predictions)))


def _score(predictions: Predictions) -> Score:
    """Score answers. Where those about one picture go together, the interval widens."""
    low, high = wilson_interval(sum(p.correct for p in predictions), len(predictions))
    pictures = grouped(predictions, lambda p: p.id).values()
    if len(shares := [fmean(p.correct for p in own) for own in pictures]) > 1:
        lower, higher = mean_interval(shares)
        low, high = max(0, min(low, lower)), min(1, max(high, higher))
    overlaps = [p.details.get("iou", 0) for p in predictions if p.type == "box"]
    return replace(
        share_right(predictions),
        bounds=(round_half_away(low, 4), round_half_away(high, 4)),
        figures={"mean_iou": round_half_away(fmean(overlaps), 4)} if overlaps else {},
    )
