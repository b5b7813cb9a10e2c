"""Scores beyond right and wrong: chrF for free text, the fields of JSON, and the gold's loss."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from lvwb_scorer.differences import mean_interval
from lvwb_scorer.items import Item
from lvwb_scorer.marking import gold_json, is_free_text, match_json, visible_text
from lvwb_scorer.statistics import round_half_away
from lvwb_tui.exchange import Likelihood
from lvwb_tui.metrics import Column, Metric
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.suites.base import Loss, Predictions
from lvwb_tui.suites.picking import grouped

if TYPE_CHECKING:
    from sacrebleu.metrics.chrf import CHRF as Chrf

CHRF = Metric(key="headline", title="chrF", name="chrF")
LOSS = Metric(
    key="figures.bits_per_byte",
    title="Bits/byte",
    format="number",
    lower_is_better=True,
    name="bits_per_byte",
)
GOLD_LOSS = Loss(
    metric=LOSS,
    weight=lambda prediction: prediction.details.get("gold_bytes", 0),
    only_for="a fine-tuning file, on the answer track and an engine that can score text",
)
_COLUMNS = (
    Column(key="figures.chrf", title="chrF"),
    Column(key="figures.json_valid", title="Valid JSON"),
    Column(key="figures.field_accuracy", title="Fields"),
    Column(key=LOSS.key, title=LOSS.title, format=LOSS.format),
)
_MOST_FIELDS = 50  # the keys of some objects are data, and differ from row to row
_GRADES = ("chrF", "JSON fields")


def measures_loss(items: Sequence[Item]) -> bool:
    """Tell whether these are the rows of a fine-tuning file."""
    whole = [i.meta.get("verbatim") or is_free_text(i) or _is_object(i) for i in items]
    return _mostly(whole)


def led_by_chrf(items: Sequence[Item]) -> bool:
    return _mostly(list(map(is_free_text, items)))


def with_grades(prediction: Prediction, item: Item) -> Prediction:
    """Add a marked reply's chrF, or how its JSON compares. A failed one scores nothing."""
    text, details = visible_text(prediction.output), dict(prediction.details)
    sections = [section for section in prediction.sections if section[0] not in _GRADES]
    if is_free_text(item):
        golds = [item.answer, *(item.meta.get("accept") or ())]
        score = 100 if prediction.outcome == "right" else _chrf().sentence_score(text, golds).score
        details["chrf"] = round_half_away(score / 100, 4)
        sections.append(("chrF", f"{score:.1f} of 100, by the runs of characters in both texts."))
    elif match := match_json(item, text):
        details |= {"json_valid": bool(match.found), "fields": match.fields}
        lines = [f"{path}: {'right' if ok else 'wrong'}" for path, ok in match.fields.items()]
        sections += [("JSON fields", "\n".join(lines))] if lines else []
    return replace(prediction, details=details, sections=tuple(sections))


def with_loss(prediction: Prediction, gold: str, likelihood: Likelihood) -> Prediction:
    size = len(gold.encode())
    value = -likelihood.logprob / math.log(2) / size
    return replace(
        prediction,
        value=value,
        details=prediction.details | {"gold_bytes": size},
        sections=(*prediction.sections, ("Loss on the gold", f"{value:.3f} bits per byte.")),
    )


def with_graded_scores(track: TrackResult, predictions: Predictions) -> TrackResult:
    """Add the figures that the predictions have. chrF leads if half or more are free text."""
    if not (figures := _figures(predictions)):
        return track
    leads = _mostly(["chrf" in prediction.details for prediction in predictions])
    columns = tuple(c for c in _COLUMNS[leads:] if c.key.removeprefix("figures.") in figures)
    sets = grouped(predictions, lambda prediction: prediction.config)
    track = replace(
        track,
        **_graded(predictions, leads),
        per_config={
            name: replace(score, **_graded(sets[name], leads))
            for name, score in track.per_config.items()
        },
        groups=_field_scores(predictions),
        columns=(*columns, *track.columns),
        set_columns=columns,
    )
    if not leads:
        return track
    return replace(track, stored_metrics=(CHRF, *track.metrics), score_title=CHRF.title)


def grade(prediction: Prediction) -> float:
    """Return the chrF of free text, and 1 or 0 for any other reply that is right or not."""
    return float(prediction.details.get("chrf", prediction.outcome == "right"))


@cache
def _chrf() -> "Chrf":
    from sacrebleu.metrics.chrf import CHRF  # slow to import, and few runs need it

    return CHRF()


def _is_object(item: Item) -> bool:
    return isinstance(gold_json(item), dict)


def _mostly(marks: Sequence[object]) -> bool:
    return 2 * sum(map(bool, marks)) >= len(marks) > 0


def _graded(predictions: Predictions, leads: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"figures": _figures(predictions)}
    if leads:
        grades = list(map(grade, predictions))
        low, high = mean_interval(grades) if len(grades) > 1 else (0, 1)
        fields["headline"] = round_half_away(fmean(grades), 4)
        fields["bounds"] = round_half_away(max(0, low), 4), round_half_away(min(1, high), 4)
    return fields


def _figures(predictions: Predictions) -> dict[str, float | None]:
    details = [prediction.details for prediction in predictions]
    shares = {key: [one[key] for one in details if key in one] for key in ("chrf", "json_valid")}
    shares["field_accuracy"] = [ok for one in details for ok in one.get("fields", {}).values()]
    figures: dict[str, float | None] = {
        key: round_half_away(fmean(values), 4) for key, values in shares.items() if values
    }
    if scored := [prediction for prediction in predictions if prediction.value is not None]:
        losses, sizes = [p.value or 0 for p in scored], list(map(GOLD_LOSS.weight, scored))
        figures["bits_per_byte"] = LOSS.rounded(fmean(losses, sizes))
    return figures


def _field_scores(predictions: Predictions) -> dict[str, Score]:
    marks = defaultdict(list)
    for prediction in predictions:
        for path, right in prediction.details.get("fields", {}).items():
            marks[path].append(right)
    commonest = sorted(marks, key=lambda path: -len(marks[path]))[:_MOST_FIELDS]
    shares = {path: round_half_away(fmean(marks[path]), 4) for path in commonest}
    return {
        f"field {path}": Score(n=len(marks[path]), accuracy=share, careful_accuracy=share)
        for path, share in shares.items()
    }
