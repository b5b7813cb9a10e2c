"""Writes the evidence that follows the first line of a run's verdict."""

from collections.abc import Iterator, Sequence

from lvwb_tui.analysis.verdicts.standing import Standing
from lvwb_tui.formatting import counted, one_line, percent
from lvwb_tui.metrics import ORIGINAL
from lvwb_tui.naming import short_name, track_title
from lvwb_tui.records import NO_CLASS, Result, TrackResult
from lvwb_tui.store.upstream import published_results
from lvwb_tui.suites.option_bias import SAYS_LITTLE

_PUBLISHED = " (published)"
_FATES = {
    "error": "failed with an error",
    "out_of_budget": "ran out of tokens before they gave an answer",
    "unparsed": "gave no answer that lvwb could read",
}


def joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def obstacle_sentence(one: Standing, *, named: bool) -> str:
    noun = "question" if one.obstacle == "error" else "reply"
    where = f"On {one.title}, " if named else ""
    return f"{where}{one.obstructed:,} of {counted(one.track.n, noun)} {_FATES[str(one.obstacle)]}."


def favourite_option(one: Standing, *, named: bool) -> Iterator[str]:
    for warning in one.track.warnings:
        if warning.endswith(SAYS_LITTLE):
            yield f"On {one.title}, t{warning[1:]}" if named else warning


def weakest_class(track: TrackResult) -> Iterator[str]:
    """Name the class whose rows are found least often, and what they are taken for."""
    classes = {name: score for name, score in track.per_class.items() if score.support}
    if len(classes) < 2:
        return
    name = min(classes, key=lambda name: (classes[name].recall, -classes[name].support))
    row, rows = track.confusion.get(name, {}), classes[name].support
    if classes[name].recall == 1:
        return
    said = (
        f'The weakest class is "{one_line(name)}": the model finds {row.get(name, 0):,} of its '
        f"{counted(rows, 'question')}"
    )
    others = {other: count for other, count in row.items() if other not in (name, NO_CLASS)}
    if any(others.values()):
        rival = max(others, key=others.__getitem__)
        said += f', and takes {others[rival]:,} for "{one_line(rival)}"'
    yield f"{said}."


def commonest_class(track: TrackResult) -> str:
    return max(sorted(track.per_class), key=lambda name: track.per_class[name].support)


def published_place(result: Result, one: Standing) -> Iterator[str]:
    """Say where a score would stand among published ones that had the very same questions."""
    track = one.track
    scores = {
        name.removesuffix(_PUBLISHED): score.accuracy
        for name, score in track.baselines.items()
        if name.endswith(_PUBLISHED)
    }
    rules = ""
    if track.board and track.board.official and not scores:
        scores = {
            short_name(row.model.label): row.tracks[one.name].accuracy
            for row in published_results()
            if one.name in row.tracks and row.mode == result.mode and row != result
        }
        rules = " by LvW rules" if ORIGINAL.key != track.metric.key else ""
    if not scores or one.is_blocked:
        return
    ahead = sum(score > track.accuracy for score in scores.values())
    nearest = min(scores, key=lambda name: abs(scores[name] - track.accuracy))
    yield (
        f"On {one.title}, its {percent(track.accuracy)}{rules} ranks {ahead + 1} of "
        f"{len(scores) + 1} beside the published models. The nearest is {nearest}, with "
        f"{percent(scores[nearest])}."
    )


def left_out(result: Result, tracks: Sequence[str]) -> Iterator[str]:
    """Name the tracks that the model could not take. Those that a file cannot feed go unsaid."""
    source = f"{result.data.name} has no" if result.data else None
    reasons = {
        name: reason
        for name, reason in result.not_applicable.items()
        if name in tracks and not (source and reason.startswith(source))
    }
    for reason in dict.fromkeys(reasons.values()):
        names = [track_title(name) for name in reasons if reasons[name] == reason]
        yield f"{joined(names)} could not be run (N/A): {reason.rstrip('.')}."
