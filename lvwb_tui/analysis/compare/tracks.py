"""Compares two runs on one track: the gap, its sets, the flipped answers and the cautions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from msgspec.structs import replace

from lvwb_scorer.differences import beats_guessing
from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.analysis.compare import paired
from lvwb_tui.analysis.compare.losses import Losses, Lost, paired_losses, unit_noun, unpaired_losses
from lvwb_tui.analysis.compare.paired import (
    Drift,
    Gap,
    Pair,
)
from lvwb_tui.analysis.criterion import Criterion, holds_loss
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.marks import (
    counts_errors,
    guessing_levels,
    is_lost,
    is_right,
    share_right,
)
from lvwb_tui.formatting import counted, percent
from lvwb_tui.metrics import Interval, Metric
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.naming import track_title
from lvwb_tui.records import Result, TrackResult
from lvwb_tui.store.leaderboard import board_metrics
from lvwb_tui.suites.base import Loss
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.registry import suite_of

BATCHING_NOTE = (
    "Some of this drift may come from batching, which changes a quantised model's probabilities "
    "a little. Run both with --parallel 1 to rule that out."
)


@dataclass(frozen=True, kw_only=True)
class TrackComparison:
    track: str
    unit: str  # item or case
    metric: Metric
    intervals: tuple[Interval, Interval]  # of each run's own score on the shared items
    by_loss: bool = False  # the metric is the suite's loss
    metrics: Sequence[Metric] = ()  # all that both runs have, if they are paired
    paired: bool
    overall: Gap
    sets: dict[str, Gap]
    only_a: Sequence[Pair] = ()  # A was right and B was not
    only_b: Sequence[Pair] = ()
    drift: Drift | None = None
    chance: float | None = None  # what a trivial reply scores on these items, if that is known
    beat_guessing: tuple[bool, bool] | None = None  # whether A and B are shown to, if known
    partial: bool = False  # a run has no score of its own
    unshared: tuple[int, int] = (0, 0)  # units that only A, and only B, was asked
    notes: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return " → ".join(map(track_title, self.track.split(" → ")))

    @property
    def noun(self) -> str:
        """What sentences call one unit."""
        return unit_noun(self.unit)

    @property
    def leader(self) -> int:
        """The side with the better score: 0 for A and 1 for B."""
        return int(self.metric.sign * self.overall.difference >= 0)

    @property
    def winner(self) -> int | None:
        """The side that is shown to be better, if either is."""
        return {"worse": 0, "better": 1}.get(self.overall.verdict)

    @property
    def is_open(self) -> bool:
        return self.overall.verdict == "not enough evidence"

    @property
    def both_guess(self) -> bool:
        return self.beat_guessing == (False, False)


@dataclass(frozen=True)
class Side:
    """One track of one run."""

    run: LoadedRun
    name: str
    label: str  # what sentences call the run

    @property
    def track(self) -> TrackResult:
        return self.run.result.tracks[self.name]

    @property
    def lost(self) -> Lost:
        count = suite_of(self.run.result).hooks().count_units
        units = sum(count(self.track, name) for name in self.track.per_config)
        return Lost(self.track.errors, max(units, self.track.errors))


def compare_track(
    name: str, a: Side, b: Side, margin: float, criterion: Criterion
) -> tuple[TrackComparison | None, Losses]:
    metric = board_metrics([a.track, b.track], official=False)[0]
    unit = suite_of(a.run.result).unit_of(a.name)
    predictions = a.run.predictions_of(a.name), b.run.predictions_of(b.name)
    if not (all(predictions) and paired.can_match(a.run.result, b.run.result)):
        return _unpaired(name, a, b, metric, margin), unpaired_losses(name, unit, a.lost, b.lost)
    matched = paired.match(*predictions)
    losses = paired_losses(name, unit, matched.units, metric)
    return _paired(name, a, b, metric, margin, matched, criterion), losses


def _paired(
    name: str,
    a: Side,
    b: Side,
    usual_metric: Metric,
    margin: float,
    matched: paired.Matched,
    criterion: Criterion,
) -> TrackComparison | None:
    suite = suite_of(a.run.result)
    contrast, unit = suite.hooks().contrast, suite.unit_of(a.name)
    loss = _loss_of(a, b, usual_metric, criterion)
    metric = loss.metric if loss else usual_metric
    grade = None if loss or metric.counts_right else suite.hooks().grade
    answered = [pairs for pairs in matched.units if not any(map(is_lost, pairs))]
    kept = matched.units if counts_errors(metric) or grade else answered
    pairs = [pair for unit_pairs in kept for pair in unit_pairs]
    measured = any(ours.outcome == "measured" for ours, _ in pairs)

    def marks(pair: Pair) -> tuple[bool, bool]:
        return is_right(pair[0], usual_metric), is_right(pair[1], usual_metric)

    def gap(units: Sequence[Sequence[Pair]]) -> Gap | None:
        if loss:
            found = paired.value_gap(units, metric, margin, loss.weight)
            if found and usual_metric.counts_right:
                flips = [marks(pair) for pairs in units for pair in pairs]
                only_a, only_b = flips.count((True, False)), flips.count((False, True))
                found = replace(found, only_a=only_a, only_b=only_b)
            judged = criterion.by == "loss"
            return replace(found, verdict="no verdict") if found and not judged else found
        if measured or grade:
            usual = (
                paired.grade_gap(units, metric, margin, grade)
                if grade
                else paired.value_gap(units, metric, margin)
            )
        else:
            usual = paired.paired_gap([list(map(marks, pairs)) for pairs in units], margin)
        ours, theirs = zip(*(pair for pairs in units for pair in pairs), strict=True)
        own = contrast(ours, theirs) if contrast else None
        return paired.by_own_score(usual, own, metric, margin) if usual and own else usual

    if not (kept and (overall := gap(kept))):
        return None
    notes = list(
        _matching_notes(matched, unit_noun(unit), a.label, b.label, own_score=bool(contrast))
    )
    if len(kept) < len(matched.units):
        left_out = counted(len(matched.units) - len(kept), unit_noun(unit))
        notes.append(f"Left out: {left_out} that failed with an error, and so cannot be scored.")
    elif len(answered) < len(kept):
        notes.append("Errors count as not right, as they do in each run's own score.")
    if loss and usual_metric.counts_right:
        shares = paired.paired_gap([list(map(marks, pairs)) for pairs in matched.units], margin)
        notes.append(
            f"Accuracy is {percent(shares.a)} for {a.label} and {percent(shares.b)} for {b.label}. "
            f"The gap's likely range is {usual_metric.show_gap_interval(shares.interval)} points."
        )
    chance, beat_guessing = _against_guessing(a.run, kept, metric)
    if partial := bool(a.track.unscored or b.track.unscored):
        notes.append("A run has no score of its own, so these are scores on the shared part only.")
    drift = paired.drift(pairs)
    if drift and any(_batched_and_quantised(side.run.result) for side in (a, b)):
        notes.append(BATCHING_NOTE)
    by_set = grouped(kept, lambda unit_pairs: unit_pairs[0][0].config)
    return TrackComparison(
        track=name,
        unit=unit,
        metric=metric,
        intervals=(
            _interval(a, metric, overall.a, overall),
            _interval(b, metric, overall.b, overall),
        ),
        by_loss=bool(loss),
        metrics=tuple(m for m in a.track.metrics if any(m.key == o.key for o in b.track.metrics)),
        paired=True,
        overall=overall,
        sets={config: found for config, units in by_set.items() if (found := gap(units))},
        only_a=[pair for pair in pairs if marks(pair) == (True, False)],
        only_b=[pair for pair in pairs if marks(pair) == (False, True)],
        drift=drift,
        chance=chance,
        beat_guessing=beat_guessing,
        partial=partial,
        unshared=matched.unshared,
        notes=notes,
    )


def _loss_of(a: Side, b: Side, usual_metric: Metric, criterion: Criterion) -> Loss | None:
    """Return the loss that a track is compared by, if any."""
    loss = suite_of(a.run.result).hooks().loss
    if loss and usual_metric == loss.metric:
        return loss  # a track that has nothing else shows it, even where it gives no verdict
    if loss and loss.only_for and not all(holds_loss(s.run.predictions_of(s.name)) for s in (a, b)):
        return None
    return criterion.loss


def _against_guessing(
    run: LoadedRun, units: Sequence[Sequence[Pair]], metric: Metric
) -> tuple[float | None, tuple[bool, bool] | None]:
    """Return the level for guessing, and whether each run, alone, is shown to beat it."""
    sides = paired.sides(units)
    if not (metric.counts_right and (levels := guessing_levels(run, sides[0]))):
        return None, None
    a, b = (beats_guessing([share_right(u, metric) for u in own], levels) for own in sides)
    return fmean(levels), (a, b)


def _interval(side: Side, metric: Metric, score: float, gap: Gap) -> Interval:
    """Return a run's own interval, if it is about this score, and else one for the shared part."""
    own = side.track.value(metric)
    if own is not None and math.isclose(own, score, abs_tol=1e-4):
        return side.track.interval(metric)
    return wilson_interval(score * gap.n, gap.n) if metric.counts_right else (score, score)


def _unpaired(name: str, a: Side, b: Side, metric: Metric, margin: float) -> TrackComparison | None:
    """Compare two tracks by their sets' scores alone, which only shares of right answers allow."""
    suite = suite_of(a.run.result)
    shared = [config for config in a.track.per_config if config in b.track.per_config]
    if not (shared and metric.counts_right) or a.track.unscored or b.track.unscored:
        return None
    count = suite.hooks().count_units
    ours, theirs = (
        {c: (track.per_config[c].value(metric) or 0.0, count(track, c)) for c in shared}
        for track in (a.track, b.track)
    )
    weights = {config: min(ours[config][1], theirs[config][1]) for config in shared}
    notes = ["Unpaired: the runs' answers cannot be matched one by one."]
    same_items = a.track.board and a.track.board == b.track.board
    if not (same_items or all(paired.has_official_items(side.run.result) for side in (a, b))):
        notes.append(
            "The runs may have had different questions, which can explain a gap by itself."
        )
    if ours.keys() != {*a.track.per_config, *b.track.per_config}:
        notes.append(f"Compared on the sets that both ran: {', '.join(shared)}.")
    overall = paired.unpaired_gap(_weighted(ours, weights), _weighted(theirs, weights), margin)
    return TrackComparison(
        track=name,
        unit=suite.unit_of(a.name),
        metric=metric,
        paired=False,
        intervals=(
            _interval(a, metric, overall.a, overall),
            _interval(b, metric, overall.b, overall),
        ),
        overall=overall,
        sets={
            config: paired.unpaired_gap(ours[config], theirs[config], margin) for config in shared
        },
        notes=notes,
    )


def _weighted(sets: dict[str, tuple[float, int]], weights: dict[str, int]) -> tuple[float, int]:
    """Pool the sets in a given mix, so that a profile with more easy items does not win."""
    total = sum(weights.values())
    share = sum(weights[config] * accuracy for config, (accuracy, _) in sets.items()) / total
    return share, round(total**2 / sum(weights[config] ** 2 / n for config, (_, n) in sets.items()))


def _matching_notes(
    matched: paired.Matched, unit: str, a: str, b: str, *, own_score: bool
) -> Iterator[str]:
    if any(matched.unshared):
        yield (
            f"Compared on the {counted(len(matched.units), unit)} that both runs "
            f"had; {a} had {matched.unshared[0]:,} more and {b} {matched.unshared[1]:,}."
        )
    if len(set(map(len, matched.units))) > 1 and not own_score:
        yield "Cases differ in size. Each counts once here; a run's own score counts decisions."


def _batched_and_quantised(result: Result) -> bool:
    return result.model.quant not in ("", *UNQUANTISED) and result.settings.get("parallel") != 1
