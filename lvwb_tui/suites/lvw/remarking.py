"""Marks a saved run's replies again, by today's careful rules."""

from msgspec.structs import replace

from lvwb_scorer.items import Item
from lvwb_tui import official
from lvwb_tui.errors import scorer_errors
from lvwb_tui.records import Prediction, Result, TrackResult
from lvwb_tui.suites.base import Predictions
from lvwb_tui.suites.lvw.answering import with_marks
from lvwb_tui.suites.lvw.formulas import check_can_mark
from lvwb_tui.suites.lvw.summary import summarise_replies
from lvwb_tui.suites.picking import grouped

_NOT_FROM_MARKS = ("p50_ms", "wall_seconds", "tokens_per_second", "reused", "thinking_budget")


def mark_again(result: Result, predictions: Predictions) -> tuple[Result, Predictions]:
    with scorer_errors():
        marked = [_marked_again(prediction) for prediction in predictions]
    tracks = result.tracks | {
        name: _summarised_again(result.tracks[name], lines)
        for name, lines in grouped(marked, lambda prediction: prediction.track).items()
        if name not in official.DECIDING_TRACKS
    }
    curve_moved = any(
        track.thinking_budget is not None and track.per_config != result.tracks[name].per_config
        for name, track in tracks.items()
    )
    findings = () if curve_moved else result.findings  # they quote the curve's scores
    return replace(result, tracks=tracks, findings=findings), marked


def _marked_again(prediction: Prediction) -> Prediction:
    if prediction.error or prediction.track in official.DECIDING_TRACKS:
        return prediction
    check_can_mark(item := Item.from_row(prediction.item))
    return with_marks(prediction, item)


def _summarised_again(track: TrackResult, predictions: Predictions) -> TrackResult:
    kept = {name: getattr(track, name) for name in _NOT_FROM_MARKS}
    return replace(summarise_replies(predictions), board=track.board, **kept)
