"""Writes a comparison as table cells, sentences and JSON, for every place that shows one."""

import msgspec

from lvwb_tui.analysis.compare.comparison import Comparison, TrackComparison
from lvwb_tui.analysis.compare.paired import Gap, Pair, p_text
from lvwb_tui.analysis.compare.strict import objections, overall_verdict
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.formatting import NOTHING, counted, percent
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Prediction

GAP_TITLES = ("n", "A", "B", "B − A", "95%", "p", "Only A", "Only B", "Verdict on B")


def gap_cells(gap: Gap, metric: Metric) -> list[str]:
    return [
        f"{gap.n:,}",
        metric.show(gap.a),
        metric.show(gap.b),
        metric.show_gap(gap.difference),
        metric.show_gap_interval(gap.interval),
        p_text(gap.p_value),
        *(NOTHING if count is None else f"{count:,}" for count in (gap.only_a, gap.only_b)),
        gap.verdict,
    ]


def remarks(comparison: Comparison) -> list[str]:
    """Return the drift and the notes. One that several tracks share is said once."""
    tracks_of: dict[str, list[str]] = {}
    for track in comparison.tracks:
        for note in (*_drift_line(track), *track.notes):
            tracks_of.setdefault(note, []).append(track.track)
    by_track = [f"{', '.join(tracks)}: {note}" for note, tracks in tracks_of.items()]
    return [*comparison.notes, *by_track]


def item_name(prediction: Prediction) -> str:
    return f"{prediction.id} {prediction.question}".strip()


def given(prediction: Prediction) -> str:
    """Return the answer that a model gave, or why it gave none."""
    if prediction.careful_extracted or prediction.extracted:
        return prediction.careful_extracted or prediction.extracted
    if prediction.probabilities and not prediction.unanswered:
        return max(prediction.probabilities, key=prediction.probabilities.__getitem__)
    return f"({(prediction.outcome or '').replace('_', ' ')})"


def comparison_json(comparison: Comparison) -> dict[str, object]:
    return {
        "a": _run_json(comparison.a, comparison.names[0]),
        "b": _run_json(comparison.b, comparison.names[1]),
        "score": comparison.tracks[0].metric.name or comparison.score_title,
        "by": comparison.criterion.by if comparison.tracks[0].by_loss else _own_score(comparison),
        "margin": comparison.margin,
        "tracks": {track.track: _track_json(track) for track in comparison.tracks},
        "errors": {
            lost.track: {"a": lost.a._asdict(), "b": lost.b._asdict()} for lost in comparison.losses
        },
        "fails_gate": comparison.fails_gate,
        "verdict": overall_verdict(comparison),
        "as_good": not objections(comparison),
        "objections": objections(comparison),
        "notes": list(comparison.notes),
        "sentence": comparison.sentence,
    }


def gap_json(gap: Gap, metric: Metric) -> dict[str, object]:
    shares = {name: metric.rounded(getattr(gap, name)) for name in ("a", "b", "difference")}
    interval = list(map(metric.rounded, gap.interval))
    fields = msgspec.structs.asdict(gap)
    del fields["spread"]
    return fields | shares | {"interval": interval}


def _own_score(comparison: Comparison) -> str:
    return "accuracy" if comparison.tracks[0].metric.counts_right else "score"


def _drift_line(track: TrackComparison) -> list[str]:
    if not (drift := track.drift):
        return []
    return [
        f"The top choice is the same in {percent(drift.agreement)} of "
        f"{counted(drift.decisions, 'decision')}, and the mean KL of B from A is "
        f"{drift.mean_kl:.4f}."
    ]


def _run_json(run: LoadedRun, name: str) -> dict[str, object]:
    file = str(run.path) if run.path else None
    result = run.result
    return {"name": name, "model": result.model.label, "run_id": result.run_id, "file": file}


def _track_json(track: TrackComparison) -> dict[str, object]:
    return {
        "score": track.metric.name or track.metric.phrase,
        "paired": track.paired,
        "unit": track.unit,
        "lower_is_better": track.metric.lower_is_better,
        **gap_json(track.overall, track.metric),
        "chance": None if track.chance is None else track.metric.rounded(track.chance),
        "sets": {name: gap_json(gap, track.metric) for name, gap in track.sets.items()},
        "drift": msgspec.to_builtins(track.drift),
        "flips": {
            "only_a": [_flip_json(pair) for pair in track.only_a],
            "only_b": [_flip_json(pair) for pair in track.only_b],
        },
        "notes": track.notes,
    }


def _flip_json(pair: Pair) -> dict[str, str]:
    a, b = pair
    place = {"config": a.config, "id": a.id, "question": a.question}
    return place | {"expected": a.expected or b.expected, "a": given(a), "b": given(b)}
