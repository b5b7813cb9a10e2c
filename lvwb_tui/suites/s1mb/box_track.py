"""Asks and scores the Box benchmarks, on a track of their own since Task Avg leaves them out."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from msgspec.structs import replace

from lvwb_tui.exchange import Failed, Generate, Generated
from lvwb_tui.metrics import Column, Metric
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.suites import boxes
from lvwb_tui.suites.base import Attempt, Predictions
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.s1mb import asking, summary
from lvwb_tui.suites.s1mb.asking import Part, asked_in
from lvwb_tui.suites.s1mb.cases import Decision
from lvwb_tui.suites.s1mb.catalogue import BOX_TRACK, is_general
from lvwb_tui.suites.s1mb.preparing import in_source
from lvwb_tui.suites.scoring import failed, marked, share_right, track_result, with_reply

MEAN_IOU = Metric(key="headline", title="Box", name="mean IoU")
_GENERAL = "General Box"
_HITS = Column(key="accuracy", title="IoU ≥ 0.5")


def request_for(part: Part, decision: Decision) -> Generate:
    state, task = asking.as_text(part.case.state), asking.task_text(decision)
    message = asking.with_pictures(f"{state}\n\n{boxes.box_prompt(task)}", part.shown)
    return Generate((message,), boxes.BOX_TOKENS, json_schema=boxes.BOX_SCHEMA)


def attempt(parts: Sequence[Part]) -> Attempt:
    blanks = [(part, *pair) for part in parts for pair in asking.blank_predictions(part)]
    replies = yield [request_for(part, decision) for part, decision, _ in blanks]
    predictions = []
    for (_, decision, blank), reply in zip(blanks, replies, strict=True):
        blank = replace(blank, track=BOX_TRACK, expected=described(decision.target), gold={})
        if isinstance(reply, Generated) and reply.finish == "context":
            reply = Failed("The prompt and the reply do not fit the model's context.")
        if isinstance(reply, Failed):
            predictions.append(failed(blank, reply))
        else:
            assert isinstance(reply, Generated)
            predictions.append(judged(with_reply(blank, reply)))
    return predictions


def judged(prediction: Prediction) -> Prediction:
    """Read the box in a reply, and keep it in `details` as it lies on the original picture."""
    if prediction.error:
        return prediction
    asked = asked_in(prediction)
    try:
        sent = boxes.parse_box(prediction.output, may_be_empty=True)
    except ValueError as fault:
        return marked(replace(prediction, details={}, value=None), "unparsed", str(fault))
    box = in_source(sent, asked.receipts[0])
    overlap = boxes.iou(box, boxes.Box(**asked.decision.target))
    return marked(
        replace(prediction, details={"box": box._asdict()}, value=overlap),
        "right" if overlap >= boxes.GOOD_IOU else "wrong",
        f"Its IoU with the expected box is {overlap:.2f}; {boxes.GOOD_IOU} counts as right.",
        described(box._asdict()),
    )


def summarise(predictions: Predictions) -> TrackResult:
    own = grouped(predictions, lambda prediction: prediction.config)
    sums = summary.Sums(summary.answers(predictions))
    draws = sums.scores(sums.weighted(sums.weights(summary.resampled)))
    figures = {name: summary.benchmark_metrics(rows) for name, rows in own.items()}

    def mean_over(names: Sequence[str]) -> Score:
        score = share_right([prediction for name in names for prediction in own[name]])
        means = [mean for name in names if (mean := figures[name]["mean_iou"]) is not None]
        if len(means) < len(names):
            return replace(score, unscored=summary.NOT_ELIGIBLE)
        value, spread = fmean(means), sums.overall({name: draws[name] for name in names})
        bounds = summary.around(value, spread, sums.groups_in(names))
        return replace(score, headline=value, bounds=bounds)

    def if_complete(names: Sequence[str], size: int) -> Score:
        if len(names) == size and all(summary.is_answered(own[name]) for name in names):
            return mean_over(names)
        return replace(mean_over(names), headline=None, bounds=None, unscored=summary.INCOMPLETE)

    benchmark = asked_in(predictions[0]).benchmark
    general = [name for name in own if is_general(name)]
    track = replace(
        track_result(predictions, MEAN_IOU, if_complete(list(own), benchmark.category_size)),
        per_config={name: replace(mean_over([name]), figures=figures[name]) for name in own},
        groups={_GENERAL: if_complete(general, benchmark.general_size)} if general else {},
        columns=(Column(key=f"groups.{_GENERAL}", title=_GENERAL), _HITS),
        set_columns=(_HITS,),
    )
    return replace(track, warnings=(*track.warnings, *_warnings(track)))


def rescore(predictions: Predictions) -> TrackResult:
    return summarise(list(map(judged, predictions)))


def described(edges: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {edge:.3f}" for name, edge in edges.items())


def _warnings(track: TrackResult) -> list[str]:
    warnings = []
    if invalid := track.outcomes["unparsed"]:
        warnings.append(
            f"{invalid:,} of {track.n:,} replies held no valid box. S1MB counts those as errors, "
            "and leaves them out of a benchmark's mean."
        )
    if track.unscored:
        warnings.append("A Box score needs a valid box for every case of every Box benchmark.")
    return warnings
