"""Works out whether run B is better than run A, track by track."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lvwb_tui.analysis.compare.losses import Losses
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, check_margin
from lvwb_tui.analysis.compare.tracks import Side, TrackComparison, compare_track
from lvwb_tui.analysis.criterion import AUTO, Criterion, check_by, choose_criterion, holds_loss
from lvwb_tui.analysis.loaded_run import LoadedRun, short_names
from lvwb_tui.analysis.remarking import marked_alike, remarking_notes
from lvwb_tui.analysis.wordings import difference_notes
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.naming import run_name, track_title
from lvwb_tui.plan import OPTIONS
from lvwb_tui.records import Result
from lvwb_tui.suites.registry import suite_of


@dataclass(frozen=True, kw_only=True)
class Comparison:
    a: LoadedRun
    b: LoadedRun
    names: tuple[str, str]  # short, for sentences and headers
    margin: float  # points, or percent of the better score if the metric is no share
    tracks: Sequence[TrackComparison]
    notes: Sequence[str]
    losses: Sequence[Losses] = ()  # of the tracks on which a run lost items to errors
    criterion: Criterion = field(default_factory=Criterion)
    by: str = AUTO  # as it was asked for
    across: str = ""  # the one track of A and the one of B, if only those are compared

    @property
    def score_title(self) -> str:
        if any(track.partial for track in self.tracks):
            return "score on the shared part"
        return self.tracks[0].metric.phrase

    @property
    def same_run(self) -> bool:
        tracks = {name.strip() for name in self.across.split(",")}
        return self.a.result == self.b.result and len(tracks) == 1

    @property
    def worse(self) -> bool:
        return any(track.overall.verdict == "worse" for track in self.tracks)

    @property
    def lost_too_many(self) -> bool:
        return any(losses.exceed(self.margin) for losses in self.losses)

    @property
    def fails_gate(self) -> bool:
        return self.worse or self.lost_too_many


def compare(
    a: LoadedRun,
    b: LoadedRun,
    margin: float = DEFAULT_MARGIN,
    *,
    across: str = "",
    by: str = AUTO,
    names: Sequence[str] = (),
) -> Comparison:
    """Compare two runs on each track that both have, or on the two that `across` names.

    `names` are for runs that stand among others, and must be told apart from those too.
    """
    check_margin(margin)
    a, b = marked_alike([a, b])
    pairs = [(name, name) for name in {**a.result.tracks, **b.result.tracks}]
    names = names or short_names([a, b])
    if across:
        pairs = [_named_tracks(a.result, b.result, across)]
        if len(set(pairs[0])) > 1:
            own = [run_name(a.result)] * 2 if a.result == b.result else names
            names = [f"{n} ({track_title(track)})" for n, track in zip(own, pairs[0], strict=True)]
    criterion = _criterion(a, b, by)
    notes = [
        *criterion.notes,
        *_protocol_notes(a.result, b.result, names),
        *remarking_notes([a, b]),
    ]
    tracks, losses = [], []
    for ours, theirs in pairs:
        name = f"{ours} → {theirs}" if across else ours
        if ours not in a.result.tracks or theirs not in b.result.tracks:
            notes.append(f"Only {names[name in b.result.tracks]} ran {track_title(name)}.")
            continue
        sides = Side(a, ours, names[0]), Side(b, theirs, names[1])
        compared, lost = compare_track(name, *sides, margin, criterion)
        if lost.a.lost or lost.b.lost:
            losses.append(lost)
        if compared:
            tracks.append(compared)
        else:
            notes.append(f"The runs share no answered questions on {track_title(name)}.")
    if losses and not tracks:
        raise LvwbError(
            f"The runs share too few answered questions. {losses[0].sentence(names)}",
            "Mend the cause of the errors, and run it again.",
        )
    if a.result.only_timed or b.result.only_timed:
        raise LvwbError(
            "A run of only performance cases has no marks to compare.",
            "`lvwb report` shows the figures of several runs.",
        )
    if not tracks:
        raise LvwbError(
            f"{names[0]} and {names[1]} have no questions in common.",
            "Run both on the same data, seed and tracks. A loss needs two shared questions.",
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
        by=by,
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


def _named_tracks(a: Result, b: Result, names: str) -> tuple[str, str]:
    match [name.strip() for name in names.split(",")]:
        case [ours, theirs]:
            check_choice(f"track of {a.title}", ours, a.tracks)
            check_choice(f"track of {b.title}", theirs, b.tracks)
            return ours, theirs
    raise LvwbError("--tracks takes one track of A and one of B.", "Write it like answer,reason.")


def _protocol_notes(a: Result, b: Result, names: Sequence[str]) -> Iterator[str]:
    if a.format_version and b.format_version:
        keys = [*(n for n, o in OPTIONS.items() if o.protocol), *suite_of(a).protocol_settings]
        ours, theirs = ({"seed": result.seed, **result.settings} for result in (a, b))
        if changed := [key for key in keys if ours.get(key) != theirs.get(key)]:
            what = ", ".join(key.replace("_", " ") for key in changed)
            yield f"The runs differ in more than the model: {what}."
        yield from _projector_notes(a, b, names)
        yield from difference_notes(a.settings, b.settings, suite_of(a).takes, names)
    else:
        yield "Both runs are marked by the LvW rules, as LvW-bench's own runs are."
        if "smoke" in (a.profile, b.profile):
            yield "The smoke profile has shorter budgets than LvW-bench's own runs."
    yield from dict.fromkeys(run.judge.doubt for run in (a, b) if run.judge and run.judge.doubt)
    if a.mode != b.mode:
        yield "One of the models is a specialist, trained on these tasks."


def _projector_notes(a: Result, b: Result, names: Sequence[str]) -> Iterator[str]:
    """Note another projector, unless the models differ anyway or neither projector was used."""
    ours, theirs = a.model, b.model
    used = all(any(track.with_media for track in run.tracks.values()) for run in (a, b))
    one_lineage = (ours.layers, ours.width) == (theirs.layers, theirs.width)
    both = ours.projector and theirs.projector
    if used and one_lineage and both and ours.projector_sha256 != theirs.projector_sha256:
        yield (
            f"The runs saw their pictures through different projectors: {names[0]} through "
            f"{ours.projector} (#{ours.projector_sha256[:6]}), and {names[1]} through "
            f"{theirs.projector} (#{theirs.projector_sha256[:6]})."
        )
