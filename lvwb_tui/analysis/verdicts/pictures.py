"""Says what a run's pictures were, and whether its model is shown to use them."""

from collections.abc import Iterator

from msgspec.structs import replace

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.analysis.loaded_run import LoadedRun, reference_to
from lvwb_tui.analysis.pictures import pictures_of
from lvwb_tui.analysis.verdicts.base import Step
from lvwb_tui.drawings.smf import OWN_PICTURES
from lvwb_tui.plan import OPTIONS, Plan, command_line, shell_line
from lvwb_tui.records import Result

BLANK = "Every picture was blank, so this is what the model gets from the words alone."


def own_drawings(result: Result) -> Iterator[str]:
    """Say so if lvwb drew the pictures, and what that means for the score."""
    if result.had_blank_pictures:
        return
    boards = (track.board for track in result.tracks.values())
    if any(board and OWN_PICTURES in board.title for board in boards):
        yield (
            "The pack has no picture files, so lvwb drew its own. This score does not compare "
            "with published ones."
        )
    elif result.suite == "pictures":
        yield "The pictures are lvwb's own simple drawings, so this says little about photographs."


def control_step(run: LoadedRun, plan: Plan | None) -> Iterator[Step]:
    """Offer the same run on blank pictures, or on the real ones if these were blank."""
    if not (plan and any(map(pictures_of, run.predictions))):
        return
    other = replace(plan, blank_pictures=not run.result.had_blank_pictures)
    text = (
        "Run it on blank pictures, to see whether it looks"
        if other.blank_pictures
        else "Run it on the real pictures"
    )
    command = command_line(other)
    if run.path:  # a model's name stands for its newest run
        command += f" && {shell_line(['lvwb', 'compare', reference_to(run), other.model])}"
    yield Step(text, "control", command, (other,))


def seeing_side(found: Comparison) -> int | None:
    """Return the side that had the real pictures, if the other is its control with blank ones."""
    a, b = found.a.result, found.b.result
    if found.across or a.had_blank_pictures == b.had_blank_pictures or _asked(a) != _asked(b):
        return None
    return int(a.had_blank_pictures)


def picture_tracks(found: Comparison) -> list[TrackComparison]:
    """List the tracks that have pictures. Without predictions, any track may."""
    named = {p.track for run in (found.a, found.b) for p in run.predictions if pictures_of(p)}
    return [track for track in found.tracks if track.track in named] or list(found.tracks)


def _asked(result: Result) -> tuple[object, ...]:
    """Return the model and how it was asked, which a control must share with its run."""
    names = (name for name, option in OPTIONS.items() if option.protocol)
    protocol = [result.settings.get(name) for name in names if name != "blank_pictures"]
    return result.model, result.seed, protocol
