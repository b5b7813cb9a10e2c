"""Works out whether run B is better than run A, track by track."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from msgspec.structs import replace

from lvwb_scorer.differences import beats_guessing
from lvwb_tui.analysis.compare import paired
from lvwb_tui.analysis.compare.losses import Losses, Lost, paired_losses, unpaired_losses
from lvwb_tui.analysis.compare.paired import (
    DEFAULT_MARGIN,
    Drift,
    Gap,
    Pair,
    check_margin,
)
from lvwb_tui.analysis.criterion import AUTO, Criterion, check_by, choose_criterion, holds_loss
from lvwb_tui.analysis.loaded_run import LoadedRun, distinct_names
from lvwb_tui.analysis.marks import (
    counts_errors,
    guessing_levels,
    is_lost,
    is_right,
    share_right,
)
from lvwb_tui.analysis.remarking import marked_alike, remarking_notes
from lvwb_tui.analysis.wordings import difference_notes
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.formatting import counted, percent
from lvwb_tui.metrics import Metric
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.plan import OPTIONS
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
    by_loss: bool = False  # the metric is the suite's loss
    metrics: Sequence[Metric] = ()  # all that both runs have, if they are paired
    paired: bool
    overall: Gap
    sets: dict[str, Gap]
    only_a: Sequence[Pair] = ()  # A was right and B was not
    only_b: Sequence[Pair] = ()
    drift: Drift | None = None
    chance: float | None = None  # what a trivial reply scores on these items, if that is known
    partial: bool = False  # a run has no score of its own
    unshared: tuple[int, int] = (0, 0)  # units that only A, and only B, was asked
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    a: LoadedRun
    b: LoadedRun
    names: tuple[str, str]
    margin: float  # points, or percent of the better score if the metric is no share
    tracks: Sequence[TrackComparison]
    notes: Sequence[str]
    losses: Sequence[Losses] = ()  # of the tracks on which a run lost items to errors
    criterion: Criterion = field(default_factory=Criterion)
    across: str = ""  # the one track of A and the one of B, if only those are compared

    @property
    def score_title(self) -> str:
        if any(track.partial for track in self.tracks):
            return "score on the shared part"
        return self.tracks[0].metric.phrase

    @property
    def worse(self) -> bool:
        return any(track.overall.verdict == "worse" for track in self.tracks)

    @property
    def lost_too_many(self) -> bool:
        return any(losses.exceed(self.margin) for losses in self.losses)

    @property
    def fails_gate(self) -> bool:
        return self.worse or self.lost_too_many

    @property
    def sentence(self) -> str:
        judged = [track for track in self.tracks if track.overall.verdict != "no verdict"]
        if judged:
            found = "is " + "; ".join(_clause(track, self.margin) for track in judged)
        else:
            found = "has " + "; ".join(map(_loss_clause, self.tracks))
        lost = [losses.sentence(self.names) for losses in self.losses]
        opening = f"Against {self.names[0]}, {self.names[1]} {found}."
        return " ".join(filter(None, [opening, *lost, self.criterion.closing]))


def compare(
    a: LoadedRun, b: LoadedRun, margin: float = DEFAULT_MARGIN, *, across: str = "", by: str = AUTO
) -> Comparison:
    """Compare two runs on each track that both have, or on the two that `across` names."""
    check_margin(margin)
    a, b = marked_alike([a, b])
    names = distinct_names([a, b])
    criterion = _criterion(a, b, by)
    notes = [*criterion.notes, *_protocol_notes(a.result, b.result), *remarking_notes([a, b])]
    pairs = [(name, name) for name in {**a.result.tracks, **b.result.tracks}]
    tracks, losses = [], []
    for ours, theirs in [_named_tracks(a.result, b.result, across)] if across else pairs:
        name = f"{ours} → {theirs}" if across else ours
        if ours not in a.result.tracks or theirs not in b.result.tracks:
            notes.append(f"Only {names[name in b.result.tracks]} ran {name}.")
            continue
        compared, lost = _compare_track(name, _Side(a, ours), _Side(b, theirs), margin, criterion)
        if lost.a.lost or lost.b.lost:
            losses.append(lost)
        if compared:
            tracks.append(compared)
        else:
            notes.append(f"The runs share no answered items on {name}.")
    if losses and not tracks:
        raise LvwbError(
            f"The runs share too few answered items. {losses[0].sentence(names)}",
            "Mend the cause of the errors, and run it again.",
        )
    if not tracks:
        raise LvwbError(
            f"{names[0]} and {names[1]} have no items in common.",
            "Run both on the same data, seed and tracks. A loss needs two shared items or more.",
        )
    return Comparison(
        a=a,
        b=b,
        names=(names[0], names[1]),
        margin=margin,
        tracks=tracks,
        notes=notes,
        losses=losses,
        criterion=criterion,
        across=across,
    )


def _criterion(a: LoadedRun, b: LoadedRun, by: str) -> Criterion:
    suite = suite_of(a.result)
    check_by(by, suite)
    shared = [name for name in a.result.tracks if name in b.result.tracks]
    if not (shared and (loss := suite.hooks().loss)):
        return Criterion()
    has_loss = any(all(holds_loss(run.predictions_of(name)) for run in (a, b)) for name in shared)
    if not loss.only_for and not all(run.predictions_of(name) for run in (a, b) for name in shared):
        cause = "A run lacks some of its predictions, which hold the loss of each item."
        if by == "loss":
            raise LvwbError(cause, "Put its predictions file beside it, or leave --by out.")
        return Criterion(why=f"{cause} So this goes by accuracy.")
    others = [m for name in shared if (m := a.result.tracks[name].metric) != loss.metric]
    return choose_criterion(
        by,
        suite,
        [a.result.model, b.result.model],
        has_accuracy=bool(others),
        has_loss=has_loss,
        score=others[0].phrase if others and not others[0].counts_right else "accuracy",
    )


@dataclass(frozen=True)
class _Side:
    """One track of one run."""

    run: LoadedRun
    name: str

    @property
    def track(self) -> TrackResult:
        return self.run.result.tracks[self.name]

    @property
    def lost(self) -> Lost:
        count = suite_of(self.run.result).hooks().count_units
        units = sum(count(self.track, name) for name in self.track.per_config)
        return Lost(self.track.errors, max(units, self.track.errors))


def _named_tracks(a: Result, b: Result, names: str) -> tuple[str, str]:
    match [name.strip() for name in names.split(",")]:
        case [ours, theirs]:
            check_choice(f"track of {a.title}", ours, a.tracks)
            check_choice(f"track of {b.title}", theirs, b.tracks)
            return ours, theirs
    raise LvwbError("--tracks takes one track of A and one of B.", "Write it like answer,reason.")


def _compare_track(
    name: str, a: _Side, b: _Side, margin: float, criterion: Criterion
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
    a: _Side,
    b: _Side,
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
    notes = list(_matching_notes(matched, unit, own_score=bool(contrast)))
    if len(kept) < len(matched.units):
        left_out = counted(len(matched.units) - len(kept), unit)
        notes.append(f"Left out: {left_out} that failed with an error, and so cannot be scored.")
    elif len(answered) < len(kept):
        notes.append("Errors count as not right, as they do in each run's own score.")
    if loss and usual_metric.counts_right:
        shares = paired.paired_gap([list(map(marks, pairs)) for pairs in matched.units], margin)
        notes.append(
            f"Accuracy is {percent(shares.a)} for A and {percent(shares.b)} for B "
            f"{_figures(shares, usual_metric, unit)}."
        )
    chance, guessing_notes = _against_guessing(a.run, kept, metric)
    notes += guessing_notes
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
        by_loss=bool(loss),
        metrics=tuple(m for m in a.track.metrics if any(m.key == o.key for o in b.track.metrics)),
        paired=True,
        overall=overall,
        sets={config: found for config, units in by_set.items() if (found := gap(units))},
        only_a=[pair for pair in pairs if marks(pair) == (True, False)],
        only_b=[pair for pair in pairs if marks(pair) == (False, True)],
        drift=drift,
        chance=chance,
        partial=partial,
        unshared=matched.unshared,
        notes=notes,
    )


def _loss_of(a: _Side, b: _Side, usual_metric: Metric, criterion: Criterion) -> Loss | None:
    """Return the loss that a track is compared by, if any."""
    loss = suite_of(a.run.result).hooks().loss
    if loss and usual_metric == loss.metric:
        return loss  # a track that has nothing else shows it, even where it gives no verdict
    if loss and loss.only_for and not all(holds_loss(s.run.predictions_of(s.name)) for s in (a, b)):
        return None
    return criterion.loss


def _against_guessing(
    run: LoadedRun, units: Sequence[Sequence[Pair]], metric: Metric
) -> tuple[float | None, list[str]]:
    """Return the level for guessing, and a note if either run, alone, is not shown to beat it."""
    sides = paired.sides(units)
    if not (metric.counts_right and (levels := guessing_levels(run, sides[0]))):
        return None, []
    level = fmean(levels)
    a, b = (beats_guessing([share_right(u, metric) for u in own], levels) for own in sides)
    if a and b:
        return level, []
    who = f"{'B' if a else 'A'} is not" if a or b else "Neither run is"
    return level, [f"{who} shown to beat the {percent(level)} that guessing scores."]


def _unpaired(
    name: str, a: _Side, b: _Side, metric: Metric, margin: float
) -> TrackComparison | None:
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
        notes.append("The runs may have had different items, which can explain a gap by itself.")
    if ours.keys() != {*a.track.per_config, *b.track.per_config}:
        notes.append(f"Compared on the sets that both ran: {', '.join(shared)}.")
    return TrackComparison(
        track=name,
        unit=suite.unit_of(a.name),
        metric=metric,
        paired=False,
        overall=paired.unpaired_gap(_weighted(ours, weights), _weighted(theirs, weights), margin),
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


def _matching_notes(matched: paired.Matched, unit: str, *, own_score: bool) -> Iterator[str]:
    if any(matched.unshared):
        yield (
            f"Compared on the {counted(len(matched.units), unit)} that both runs "
            f"had; A had {matched.unshared[0]:,} more and B {matched.unshared[1]:,}."
        )
    if len(set(map(len, matched.units))) > 1 and not own_score:
        yield "Cases differ in size. Each counts once here; a run's own score counts decisions."


def _protocol_notes(a: Result, b: Result) -> Iterator[str]:
    if a.format_version and b.format_version:
        keys = [*(n for n, o in OPTIONS.items() if o.protocol), *suite_of(a).protocol_settings]
        ours, theirs = ({"seed": result.seed, **result.settings} for result in (a, b))
        if changed := [key for key in keys if ours.get(key) != theirs.get(key)]:
            what = ", ".join(key.replace("_", " ") for key in changed)
            yield f"The runs differ in more than the model: {what}."
        yield from difference_notes(a.settings, b.settings, suite_of(a).takes)
    else:
        yield "Both runs are marked by the 0.1.0 rules, as upstream's are."
        if "smoke" in (a.profile, b.profile):
            yield "The smoke profile has shorter budgets than upstream's runs."
    if a.mode != b.mode:
        yield "One of the models is a specialist, trained on these tasks."


def _batched_and_quantised(result: Result) -> bool:
    return result.model.quant not in ("", *UNQUANTISED) and result.settings.get("parallel") != 1


def _clause(track: TrackComparison, margin: float) -> str:
    gap, metric = track.overall, track.metric
    words = {
        "equivalent": f"equivalent within {metric.show_margin(margin)}",
        "not enough evidence": "not shown to differ or to match",
    }.get(gap.verdict, gap.verdict)
    figures = _figures(gap, metric, track.unit, "" if track.paired else ", unpaired")
    where = f"part of {track.track}" if track.partial else track.track
    return f"{words}{' by loss' if track.by_loss else ''} on {where} {figures}"


def _loss_clause(track: TrackComparison) -> str:
    gap, show = track.overall, track.metric.show
    figures = _figures(gap, track.metric, track.unit)
    return f"a loss of {show(gap.b)} in place of {show(gap.a)} on {track.track} {figures}"


def _figures(gap: Gap, metric: Metric, unit: str, more: str = "") -> str:
    size = f"{metric.show_gap(gap.difference)} {metric.gap_unit}"
    return f"({size}, 95% {metric.show_gap_interval(gap.interval)}, {counted(gap.n, unit)}{more})"
