"""Works out what to do after comparing two runs."""

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.costs import cheaper
from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN, questions_to_settle
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.analysis.criterion import AUTO
from lvwb_tui.analysis.loaded_run import reference_to
from lvwb_tui.analysis.verdicts.base import Step
from lvwb_tui.analysis.verdicts.more import more_step, plan_of
from lvwb_tui.analysis.verdicts.pictures import seeing_side
from lvwb_tui.analysis.verdicts.study_steps import drift_step
from lvwb_tui.plan import shell_line

FEW = 100  # with fewer questions, a model that seems to guess may yet do better


def track_to_settle(found: Comparison) -> tuple[TrackComparison, int | None]:
    """Return the undecided track that needs the fewest further questions, and that number.

    One on which a model beats guessing comes first, since only it can say which is of use.
    """
    needs = [
        (track, questions_to_settle(track.overall, track.metric, found.margin))
        if track.paired
        else (track, None)
        for track in found.tracks
        if track.is_open
    ]
    return min(needs, key=lambda need: (need[1] is None, need[0].both_guess, need[1] or 0))


def next_steps(found: Comparison) -> tuple[Step, ...]:
    if found.same_run:
        return ()
    if found.lost_too_many:
        return (Step("Mend the cause of the errors, and run that model again."),)
    flips = sum(len(track.only_a) + len(track.only_b) for track in found.tracks)
    runs = [reference_to(found.a), reference_to(found.b)]
    inspect = Step("See where they differ", "inspect", _compare(found, runs, "--flips"))
    report = shell_line(["lvwb", "report", *runs, *_margin(found)])
    export = None if found.across else Step("Save a report", "export", report)
    for_now, drift = (
        (_for_now(found), _drift(found)) if seeing_side(found) is None else (None, None)
    )
    steps = [for_now, _more(found), drift, inspect if flips else None, export]
    return tuple(filter(None, steps))


def choice_for_now(name: str, saving: str) -> Step:
    """Advise a user who cannot wait for more evidence, when the leader is also the cheaper."""
    return Step(f"To choose now, take {name}: it leads so far, and {saving}.")


def _for_now(found: Comparison) -> Step | None:
    telling = [track for track in found.tracks if not track.both_guess]
    saving = cheaper(found)
    if not (saving and telling) or not all(track.is_open for track in telling):
        return None
    if not all(track.leader == saving.side and track.overall.difference for track in telling):
        return None
    return choice_for_now(found.names[saving.side], saving.how)


def _more(found: Comparison) -> Step | None:
    runs = [found.a, found.b]
    if all(track.both_guess for track in found.tracks):
        largest = max(found.tracks, key=lambda track: track.overall.n)
        if largest.overall.n >= FEW:
            return Step("Try a larger model, or questions that are closer to your own task.")
        track, wanted = largest, 2 * FEW - largest.overall.n
        return None if found.across else more_step(runs, track.track, wanted)
    if found.across or not any(track.is_open for track in found.tracks):
        return None
    track, needed = track_to_settle(found)
    return more_step(runs, track.track, needed) if needed else None


def _drift(found: Comparison) -> Step | None:
    """Offer drift where the questions cannot tell apart two quants of one model."""
    if any(track.winner is not None for track in found.tracks):
        return None
    if not any(track.is_open or track.both_guess for track in found.tracks):
        return None
    runs = [found.a, found.b]
    plans = [plan for plan in map(plan_of, runs) if plan]
    return drift_step(plans, runs) if len(plans) == len(runs) else None


def _compare(found: Comparison, runs: list[str], *flags: str) -> str:
    by = ["--by", found.by] if found.by != AUTO else []
    across = ["--tracks", found.across] if found.across else []
    return shell_line(["lvwb", "compare", *runs, *_margin(found), *by, *across, *flags])


def _margin(found: Comparison) -> list[str]:
    return [] if found.margin == DEFAULT_MARGIN else ["--margin", f"{found.margin:g}"]
