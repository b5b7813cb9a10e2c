"""Decides whether a comparison shows B to be as good as A on everything that either ran."""

from collections.abc import Iterator

from lvwb_tui.analysis.compare.comparison import Comparison, TrackComparison
from lvwb_tui.analysis.compare.paired import Verdict
from lvwb_tui.formatting import counted

_WORST_FIRST: tuple[Verdict, ...] = (
    "worse",
    "no verdict",
    "not enough evidence",
    "better",
    "equivalent",
)


def objections(found: Comparison) -> list[str]:
    """Return a sentence for each reason why B is not shown to be equivalent or better."""
    return [
        *_about_the_runs(found),
        *(line for track in found.tracks for line in _about_a_track(track, found.margin)),
        *(losses.sentence(("A", "B")) for losses in found.losses),
    ]


def overall_verdict(found: Comparison) -> Verdict:
    """Return one verdict on B. It is "better" or "equivalent" only if there is no objection."""
    verdicts = {track.overall.verdict for track in found.tracks}
    verdict = min(verdicts, key=_WORST_FIRST.index)
    if verdict in ("better", "equivalent") and objections(found):
        return "not enough evidence"
    return verdict


def _about_the_runs(found: Comparison) -> Iterator[str]:
    a, b = found.a.result, found.b.result
    if a == b and len({name.strip() for name in found.across.split(",")}) == 1:
        yield "A and B are the same run."
    compared = {track.track for track in found.tracks}
    for name in () if found.across else {**a.tracks, **b.tracks}:
        if name not in a.tracks or name not in b.tracks:
            yield f"Only {'A' if name in a.tracks else 'B'} ran {name}."
        elif name not in compared:
            yield f"The runs share too few answered items on {name}."


def _about_a_track(track: TrackComparison, margin: float) -> Iterator[str]:
    name, verdict = track.track, track.overall.verdict
    if verdict == "worse":
        yield f"B is worse on {name}."
    elif verdict == "no verdict":
        yield f"There is no verdict on {name}, which has only a loss. --by loss gives one."
    elif verdict == "not enough evidence":
        yield (
            f"On {name} ({counted(track.overall.n, track.unit)}), B is not shown to be better "
            f"than A, or within {track.metric.show_margin(margin)} of it. "
            "That takes more items or a wider --margin."
        )
    if not track.paired:
        yield f"On {name}, the runs cannot be matched item by item, so their items may differ."
    if track.partial:
        yield f"A run has no score of its own on {name}."
    for side, count in zip("AB", track.unshared, strict=True):
        if count:
            yield f"On {name}, {side} had {counted(count, track.unit)} that the other run did not."
