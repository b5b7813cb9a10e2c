"""Says whether one run shows its model to be any good."""

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.base import Bar, Step, Verdict
from lvwb_tui.analysis.verdicts.more import longer_step
from lvwb_tui.formatting import counted, percent
from lvwb_tui.naming import track_title
from lvwb_tui.records import Result


def run_verdict(run: LoadedRun | Result, *, steps: bool = True) -> Verdict:
    """Judge a run. Working out its next steps may read its data, so a preview can leave them out."""
    run = run if isinstance(run, LoadedRun) else LoadedRun(run)
    bars = tuple(
        Bar(
            track_title(name),
            track.metric,
            track.score,
            track.interval(track.metric),
            track.metric.guess,
            f"guessing {percent(track.metric.guess)}",
        )
        for name, track in run.result.tracks.items()
    )
    asked = counted(sum(track.n for track in run.result.tracks.values()), "question")
    beaten = [bar.label for bar in bars if bar.guess is not None and bar.interval[0] > bar.guess]
    found = (
        [longer_step(run), Step("Add a rival", "add"), Step("See the mistakes", "inspect")]
        if steps
        else []
    )
    lead = (
        f"Better than guessing on {', '.join(beaten)}." if beaten else "Not shown to beat guessing."
    )
    return Verdict(
        lead,
        f"It was asked {asked}.",
        "good" if beaten else "unsure",
        bars,
        (),
        tuple(filter(None, found)),
    )
