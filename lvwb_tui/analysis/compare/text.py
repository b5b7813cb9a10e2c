"""Writes a comparison as table cells, sentences and JSON, for every place that shows one."""

import re
from collections.abc import Collection

import msgspec

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.paired import Gap, Pair, questions_to_settle
from lvwb_tui.analysis.compare.strict import objections, overall_verdict
from lvwb_tui.analysis.compare.tracks import BATCHING_NOTE, TrackComparison
from lvwb_tui.analysis.loaded_run import LoadedRun, distinct_names
from lvwb_tui.analysis.verdicts.pairs import comparison_sentence, comparison_verdict
from lvwb_tui.formatting import NOTHING, counted, percent
from lvwb_tui.metrics import Metric
from lvwb_tui.naming import short_name
from lvwb_tui.records import ModelRecord, Prediction

_LEAST_KL = 0.00005  # a smaller one is written as 0.0000
_UNDECIDED = {"equivalent": "as good", "not enough evidence": "too close", "no verdict": NOTHING}


def gap_titles(found: Comparison) -> list[str]:
    nouns = {track.noun for track in found.tracks}
    count = f"{nouns.pop().capitalize()}s" if len(nouns) == 1 else "Asked"
    return [count, *found.names, "Gap", "Likely range", "Better"]


def gap_cells(gap: Gap, metric: Metric, names: tuple[str, str]) -> list[str]:
    return [
        f"{gap.n:,}",
        metric.show(gap.a),
        metric.show(gap.b),
        metric.show_gap(gap.difference),
        metric.show_gap_interval(gap.interval),
        _UNDECIDED.get(gap.verdict) or names[gap.verdict == "better"],
    ]


def gap_legend(found: Comparison) -> str:
    """Say what the table's scores and gaps are."""
    a, b = found.names
    what = []
    for track in found.tracks:
        metric = track.metric
        score = "the share of right answers" if metric.counts_right else metric.phrase
        what.append(score + (", where lower is better" if metric.lower_is_better else ""))
    shared = " on the part that both ran" if any(track.partial for track in found.tracks) else ""
    legend = f"The score is {' or '.join(dict.fromkeys(what))}{shared}. The gap is {b} less {a}."
    if len({track.noun for track in found.tracks}) > 1:
        whole = [f"{t.title} counts {t.noun}s." for t in found.tracks if t.noun != "question"]
        return " ".join([legend, *whole])
    return legend


def flips_of(track: TrackComparison, config: str = "") -> list[tuple[int, Pair]]:
    """Return the answers that only one side got right, with that side. A's come first."""
    return [
        (side, pair)
        for side, pairs in enumerate((track.only_a, track.only_b))
        for pair in pairs
        if config in ("", pair[0].config)
    ]


def remarks(comparison: Comparison, said: Collection[str] = ()) -> list[str]:
    """Return the drift and the notes that are not in `said`.

    A note that several tracks share is given once.
    """
    tracks_of: dict[str, list[str]] = {}
    for track in comparison.tracks:
        drift = _drift_line(comparison, track)
        for note in (*drift, *(note for note in track.notes if drift or note != BATCHING_NOTE)):
            tracks_of.setdefault(note, []).append(track.title)
    by_track = [f"{', '.join(tracks)}: {note}" for note, tracks in tracks_of.items()]
    return [note for note in (*comparison.notes, *by_track) if note not in said]


def given(prediction: Prediction) -> str:
    """Return the answer that a model gave, or why it gave none."""
    if prediction.careful_extracted or prediction.extracted:
        return prediction.careful_extracted or prediction.extracted
    if prediction.probabilities and not prediction.unanswered:
        return max(prediction.probabilities, key=prediction.probabilities.__getitem__)
    return f"({(prediction.outcome or '').replace('_', ' ')})"


def comparison_json(comparison: Comparison) -> dict[str, object]:
    names = distinct_names([comparison.a, comparison.b])
    return {
        "a": _run_json(comparison.a, names[0]),
        "b": _run_json(comparison.b, names[1]),
        "score": comparison.tracks[0].metric.name or comparison.score_title,
        "by": comparison.criterion.by if comparison.tracks[0].by_loss else _own_score(comparison),
        "margin": comparison.margin,
        "tracks": {
            track.track: _track_json(track, comparison.margin) for track in comparison.tracks
        },
        "errors": {
            lost.track: {"a": lost.a._asdict(), "b": lost.b._asdict()} for lost in comparison.losses
        },
        "fails_gate": comparison.fails_gate,
        "verdict": overall_verdict(comparison),
        "as_good": not objections(comparison),
        "objections": objections(comparison),
        "notes": list(comparison.notes),
        "sentence": comparison_sentence(comparison),
        "conclusion": comparison_verdict(comparison).as_json(),
    }


def gap_json(gap: Gap, metric: Metric) -> dict[str, object]:
    shares = {name: metric.rounded(getattr(gap, name)) for name in ("a", "b", "difference")}
    interval = list(map(metric.rounded, gap.interval))
    fields = msgspec.structs.asdict(gap)
    del fields["spread"]
    return fields | shares | {"interval": interval}


def _own_score(comparison: Comparison) -> str:
    return "accuracy" if comparison.tracks[0].metric.counts_right else "score"


def _drift_line(found: Comparison, track: TrackComparison) -> list[str]:
    """Describe the drift between two files or runs of one model. Other models always differ."""
    drift, names = track.drift, found.names
    one_model = _base_name(found.a.result.model) == _base_name(found.b.result.model)
    if not (drift and one_model and drift.mean_kl >= _LEAST_KL):
        return []
    return [
        f"The top choice is the same in {percent(drift.agreement)} of "
        f"{counted(drift.decisions, 'decision')}, and the mean KL of {names[1]} from "
        f"{names[0]} is {drift.mean_kl:.4f}."
    ]


def _base_name(model: ModelRecord) -> str:
    name = short_name(model.label).casefold().replace(model.quant.casefold(), "")
    return re.sub(r"[\W_]", "", name)


def _guessing_note(track: TrackComparison) -> list[str]:
    """Return the note that JSON has for what the verdict says elsewhere."""
    if track.chance is None or not track.beat_guessing or all(track.beat_guessing):
        return []
    a, b = track.beat_guessing
    who = f"{'B' if a else 'A'} is not" if a or b else "Neither run is"
    return [f"{who} shown to beat the {percent(track.chance)} that guessing scores."]


def _run_json(run: LoadedRun, name: str) -> dict[str, object]:
    file = str(run.path) if run.path else None
    result = run.result
    return {"name": name, "model": result.model.label, "run_id": result.run_id, "file": file}


def _track_json(track: TrackComparison, margin: float) -> dict[str, object]:
    is_open = track.is_open and track.paired
    return {
        "score": track.metric.name or track.metric.phrase,
        "paired": track.paired,
        "unit": track.unit,
        "lower_is_better": track.metric.lower_is_better,
        **gap_json(track.overall, track.metric),
        "more_needed": questions_to_settle(track.overall, track.metric, margin)
        if is_open
        else None,
        "chance": None if track.chance is None else track.metric.rounded(track.chance),
        "beats_guessing": track.beat_guessing and dict(zip("ab", track.beat_guessing, strict=True)),
        "sets": {name: gap_json(gap, track.metric) for name, gap in track.sets.items()},
        "drift": msgspec.to_builtins(track.drift),
        "flips": {
            "only_a": [_flip_json(pair) for pair in track.only_a],
            "only_b": [_flip_json(pair) for pair in track.only_b],
        },
        "notes": [*track.notes, *_guessing_note(track)],
    }


def _flip_json(pair: Pair) -> dict[str, str]:
    a, b = pair
    place = {"config": a.config, "id": a.id, "question": a.question}
    return place | {"expected": a.expected or b.expected, "a": given(a), "b": given(b)}
