"""What trivial replies score on LvW's items and decisions."""

from statistics import fmean

from lvwb_scorer.decisions import gold_tops
from lvwb_scorer.items import Item
from lvwb_scorer.marking import mark_reply
from lvwb_tui.records import Prediction, TrackResult
from lvwb_tui.suites.base import Predictions
from lvwb_tui.suites.guessing import TRIVIAL_REPLY, Guess, levels


def chance(predictions: Predictions, track: TrackResult) -> list[float]:
    """Return each answer's level for guessing. On decide, Prior is one of the trivial replies."""
    found = levels([_decision(p) if p.gold else _reply(p) for p in predictions])
    prior = track.baselines["Prior"].careful_accuracy if "Prior" in track.baselines else None
    return [prior] * len(found) if prior and prior > fmean(found) else found


def _decision(prediction: Prediction) -> Guess:
    options, tops = list(prediction.gold), gold_tops(list(prediction.gold.values()))
    replies = [reply for top in tops for reply in (f"place {top}", f"text {options[top]}")]
    return Guess(f"{prediction.config}/{prediction.question}", len(tops) / len(options), replies)


def _reply(prediction: Prediction) -> Guess:
    item = Item.from_row(prediction.item)
    if item.answer_type == "mc":
        text = item.choices[item.letters.index(item.answer)]
        return Guess(item.config, 1 / len(item.choices), (item.answer, f"text {text}"))
    if item.answer_type in ("number", "exact"):
        return Guess(item.config, 0.0, (f"text {item.answer.casefold()}",))
    passes = mark_reply(item, TRIVIAL_REPLY).careful
    return Guess(item.config, float(passes), (TRIVIAL_REPLY,) if passes else ())
