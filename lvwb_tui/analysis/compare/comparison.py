"""Whether run B is better than run A, track by track."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from lvwb_tui.analysis.compare import paired
from lvwb_tui.analysis.compare.paired import (
    DEFAULT_MARGIN,
    Drift,
    Gap,
    Pair,
    by_own_score,
    check_margin,
    paired_gap,
    unpaired_gap,
)
from lvwb_tui.analysis.loaded_run import LoadedRun, distinct_names
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.formatting import counted, points, points_range
from lvwb_tui.records import Prediction, Result, TrackResult
from lvwb_tui.suites.lvw.suite import LVW
from lvwb_tui.suites.registry import SUITES

_PROTOCOL = (
    "answer_budget",
    "long_budget",
    "reason_budget",
    "system_prompt",
    "chat_template",
    "stop_loops",
)
_UNQUANTISED = ("", "F16", "BF16", "F32")
BATCHING_NOTE = (  # the method is in docs/choosing.md
    "Batching alone moves a quantised model: SmolLM2-135M at Q4_K_M against itself had a KL of "
    "0.003 and 88% the same top choices. --parallel 1 rules that out."
)


@dataclass(frozen=True, kw_only=True)
class TrackComparison:
    track: str
    unit: str  # item or case
    paired: bool
    overall: Gap
    sets: dict[str, Gap]
    only_a: Sequence[Pair] = ()  # A was right and B was not
    only_b: Sequence[Pair] = ()
    drift: Drift | None = None
    partial: bool = False  # a run has no score of its own
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    a: LoadedRun
    b: LoadedRun
    names: tuple[str, str]
    margin: float  # points
    careful: bool  # False if either run has only the 0.1.0 marks
    tracks: Sequence[TrackComparison]
    notes: Sequence[str]

    @property
    def score_title(self) -> str:
        if any(track.partial for track in self.tracks):
            return "score on the shared part"
        own = self.a.result.tracks[self.tracks[0].track].score_title
        return own or f"{'careful' if self.careful else '0.1.0'} accuracy"

    @property
    def worse(self) -> bool:
        return any(track.overall.verdict == "worse" for track in self.tracks)

    @property
    def sentence(self) -> str:
        clauses = "; ".join(_clause(track, self.margin) for track in self.tracks)
        return f"Against {self.names[0]}, {self.names[1]} is {clauses}."


def compare(a: LoadedRun, b: LoadedRun, margin: float = DEFAULT_MARGIN) -> Comparison:
    check_margin(margin)
    careful = bool(a.result.format_version and b.result.format_version)
    names = distinct_names([a, b])
    notes = [] if careful else ["Both runs are marked by the 0.1.0 rules, as upstream's are."]
    notes += _protocol_notes(a.result, b.result)
    tracks = []
    for name in {**a.result.tracks, **b.result.tracks}:
        if name not in a.result.tracks or name not in b.result.tracks:
            notes.append(f"Only {names[name in b.result.tracks]} ran {name}.")
        elif compared := _compare_track(name, a, b, margin, careful=careful):
            tracks.append(compared)
        else:
            notes.append(f"The runs share no answered items on {name}.")
    if not tracks:
        raise LvwbError(
            f"{names[0]} and {names[1]} have no items in common.",
            "Run both on the same data, seed and tracks.",
        )
    return Comparison(
        a=a,
        b=b,
        names=(names[0], names[1]),
        margin=margin,
        careful=careful,
        tracks=tracks,
        notes=notes,
    )


def is_right(line: Prediction, *, careful: bool) -> bool:
    return line.outcome == "right" if careful else line.correct


def across_tracks(a: LoadedRun, b: LoadedRun, names: str) -> tuple[LoadedRun, LoadedRun]:
    """One track of each run, under one name, so that they are compared with each other."""
    match [name.strip() for name in names.split(",")]:
        case [ours, theirs]:
            joint = f"{ours} → {theirs}"
            return _one_track(a, ours, joint), _one_track(b, theirs, joint)
    raise LvwbError("--tracks takes one track of A and one of B.", "Write it like answer,reason.")


def _one_track(run: LoadedRun, name: str, renamed: str) -> LoadedRun:
    check_choice(f"track of {run.result.title}", name, run.result.tracks)
    result = replace(run.result, tracks={renamed: run.result.tracks[name]})
    return LoadedRun(result, run.path, [replace(line, track=renamed) for line in run.lines(name)])


def _marks(pair: Pair, careful: bool) -> tuple[bool, bool]:
    return is_right(pair[0], careful=careful), is_right(pair[1], careful=careful)


def _compare_track(
    name: str, a: LoadedRun, b: LoadedRun, margin: float, *, careful: bool
) -> TrackComparison | None:
    lines = a.lines(name), b.lines(name)
    if not (all(lines) and paired.can_match(a.result, b.result)):
        return _unpaired(name, a.result, b.result, margin, careful=careful)
    suite = SUITES.get(a.result.suite, LVW)
    matched = paired.match(*lines, keep_errors=suite.errors_are_wrong)
    if not matched.units:
        return None
    by_set: dict[str, list[list[Pair]]] = defaultdict(list)
    flips: dict[tuple[bool, bool], list[Pair]] = defaultdict(list)
    for pairs in matched.units:
        by_set[pairs[0][0].config].append(pairs)
        for pair in pairs:
            flips[_marks(pair, careful)].append(pair)
    unit = suite.unit_of(name)
    drift = paired.drift([pair for pairs in matched.units for pair in pairs])

    def gap(units: Sequence[Sequence[Pair]]) -> Gap:
        usual = paired_gap([[_marks(pair, careful) for pair in pairs] for pairs in units], margin)
        ours, theirs = zip(*(pair for pairs in units for pair in pairs), strict=True)
        contrast = suite.hooks().contrast
        own = contrast(ours, theirs) if contrast else None
        return by_own_score(usual, own, margin) if own else usual

    notes = list(_matching_notes(matched, unit, own_score=bool(suite.hooks().contrast)))
    if suite.errors_are_wrong and any(line.error for own in lines for line in own):
        notes.append("Errors count as wrong, as they do in each run's own score.")
    if partial := any(run.result.tracks[name].unscored for run in (a, b)):
        notes.append("A run has no score of its own, so these are scores on the shared part only.")
    if drift and any(_batched_and_quantised(run.result) for run in (a, b)):
        notes.append(BATCHING_NOTE)
    return TrackComparison(
        track=name,
        unit=unit,
        paired=True,
        overall=gap(matched.units),
        sets={config: gap(units) for config, units in by_set.items()},
        only_a=flips[True, False],
        only_b=flips[False, True],
        drift=drift,
        partial=partial,
        notes=notes,
    )


def _unpaired(
    name: str, a: Result, b: Result, margin: float, *, careful: bool
) -> TrackComparison | None:
    tracks = a.tracks[name], b.tracks[name]
    shared = [config for config in tracks[0].per_config if config in tracks[1].per_config]
    if not shared or any(track.headline is not None or track.unscored for track in tracks):
        return None
    ours, theirs = ({c: _standing(track, c, careful) for c in shared} for track in tracks)
    weights = {config: min(ours[config][1], theirs[config][1]) for config in shared}
    notes = ["Unpaired: the runs' answers cannot be matched one by one."]
    same_items = tracks[0].board and tracks[0].board == tracks[1].board
    if not (same_items or (paired.has_official_items(a) and paired.has_official_items(b))):
        notes.append("The runs may have had different items, which can explain a gap by itself.")
    if ours.keys() != {*tracks[0].per_config, *tracks[1].per_config}:
        notes.append(f"Compared on the sets that both ran: {', '.join(shared)}.")
    return TrackComparison(
        track=name,
        unit="item" if tracks[0].kl_from_gold is None else "case",
        paired=False,
        overall=unpaired_gap(_weighted(ours, weights), _weighted(theirs, weights), margin),
        sets={config: unpaired_gap(ours[config], theirs[config], margin) for config in shared},
        notes=notes,
    )


def _standing(track: TrackResult, config: str, careful: bool) -> tuple[float, int]:
    """Accuracy and the count of independent units, which on decide are cases."""
    score, n = track.per_config[config], track.per_config[config].n
    if track.kl_from_gold is not None:
        own = [s.n for key, s in track.per_question.items() if key.startswith(f"{config}/")]
        n = max(own) if own else max(1, n // 3)  # upstream's cases hold three decisions
    return score.share_right(careful=careful), n


def _weighted(sets: dict[str, tuple[float, int]], weights: dict[str, int]) -> tuple[float, int]:
    """Both runs get one mix of sets, or a profile with more easy items would win."""
    total = sum(weights.values())
    share = sum(weights[config] * accuracy for config, (accuracy, _) in sets.items()) / total
    return share, round(total**2 / sum(weights[config] ** 2 / n for config, (_, n) in sets.items()))


def _matching_notes(matched: paired.Matched, unit: str, *, own_score: bool) -> Iterator[str]:
    if any(matched.unshared):
        yield (
            f"Compared on the {counted(len(matched.units) + matched.failed, unit)} that both runs "
            f"had; A had {matched.unshared[0]:,} more and B {matched.unshared[1]:,}."
        )
    if len(set(map(len, matched.units))) > 1 and not own_score:
        yield "Cases differ in size. Each counts once here; a run's own score counts decisions."
    if matched.failed:
        yield f"Left out: {counted(matched.failed, unit)} that failed with an error in either run."


def _protocol_notes(a: Result, b: Result) -> Iterator[str]:
    if a.format_version and b.format_version:
        if changed := [key for key in _PROTOCOL if a.settings.get(key) != b.settings.get(key)]:
            what = ", ".join(key.replace("_", " ") for key in changed)
            yield f"The runs differ in more than the model: {what}."
    elif any(result.profile == "smoke" for result in (a, b)):
        yield "The smoke profile has shorter budgets than upstream's runs."
    if a.mode != b.mode:
        yield "One of the models is a specialist, trained on these tasks."


def _batched_and_quantised(result: Result) -> bool:
    return result.model.quant not in _UNQUANTISED and result.settings.get("parallel") != 1


def _clause(track: TrackComparison, margin: float) -> str:
    gap = track.overall
    words = {
        "equivalent": f"equivalent within {margin:g} points",
        "not enough evidence": "not shown to differ or to match",
    }.get(gap.verdict, gap.verdict)
    evidence = f"95% {points_range(gap.interval)}, {counted(gap.n, track.unit)}"
    unpaired = "" if track.paired else ", unpaired"
    where = f"part of {track.track}" if track.partial else track.track
    return f"{words} on {where} ({points(gap.difference)} points, {evidence}{unpaired})"
