"""Decides whether a comparison shows B to be as good as A on everything that either ran."""

from collections.abc import Iterator

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.paired import Verdict
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.formatting import counted
from lvwb_tui.naming import track_title

_WORST_FIRST: tuple[Verdict, ...] = (
    "worse",
    "no verdict",
    "not enough evidence",
    "better",
    "equivalent",
)


def objections(found: Comparison) -> list[str]:
    """Return a sentence for each reason why B is not shown to be equivalent or better."""
    return [*_about_the_scores(found), *gaps_in_evidence(found)]


def overall_verdict(found: Comparison) -> Verdict:
    """Return one verdict on B. It is "better" or "equivalent" only if there is no objection."""
    verdicts = {track.overall.verdict for track in found.tracks}
    verdict = min(verdicts, key=_WORST_FIRST.index)
    if verdict in ("better", "equivalent") and objections(found):
        return "not enough evidence"
    return verdict


def gaps_in_evidence(found: Comparison) -> list[str]:
    """Return the objections that are about what was compared, whatever the scores are."""
    return [
        *_about_the_runs(found),
        *_about_the_pairing(found),
        *(line for track in found.tracks for line in _about_the_items(track, found.names)),
        *(losses.sentence(found.names) for losses in found.losses),
    ]


def _about_the_runs(found: Comparison) -> Iterator[str]:
    a, b = found.a.result, found.b.result
    if found.same_run:
        yield "Both sides are the same run."
    yield from dict.fromkeys(run.judge.doubt for run in (a, b) if run.judge and run.judge.doubt)
    compared = {track.track for track in found.tracks}
    for name in () if found.across else {**a.tracks, **b.tracks}:
        if name not in a.tracks or name not in b.tracks:
            yield f"Only {found.names[name in b.tracks]} ran {track_title(name)}."
        elif name not in compared:
            yield f"The runs share too few answered questions on {track_title(name)}."


def _about_the_pairing(found: Comparison) -> Iterator[str]:
    if names := ", ".join(track.title for track in found.tracks if not track.paired):
        yield f"On {names}, the runs cannot be matched one by one, so their questions may differ."


def _about_the_scores(found: Comparison) -> Iterator[str]:
    a, b = found.names
    for track in found.tracks:
        name, verdict = track.title, track.overall.verdict
        if verdict == "worse":
            yield f"{b} is worse on {name}."
        elif verdict == "no verdict":
            yield f"There is no verdict on {name}, which has only a loss. --by loss gives one."
        elif verdict == "not enough evidence":
            yield (
                f"On {name} ({counted(track.overall.n, track.noun)}), {b} is not shown to be "
                f"better than {a}, or within {track.metric.show_margin(found.margin)} of it. "
                f"That takes more {track.noun}s or a wider --margin."
            )


def _about_the_items(track: TrackComparison, names: tuple[str, str]) -> Iterator[str]:
    name = track.title
    if track.partial:
        yield f"A run has no score of its own on {name}."
    for side, count in zip(names, track.unshared, strict=True):
        if count:
            yield f"On {name}, {side} had {counted(count, track.noun)} that the other run did not."
