"""LvW-bench as a suite: its tracks, its sets and the choices that make sense for it."""

from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.progress import Progress
from lvwb_tui.suites.base import DataReport, Selection, Suite, TrackInfo, Workload
from lvwb_tui.suites.lvw.own.options import parse_options
from lvwb_tui.suites.lvw.profiles import profiles

_WORKFLOWS = {
    "spot_snake": "the safest move in a game of snake",
    "it_support": "category, priority and a site visit for a ticket",
    "delivery": "what to do about a parcel",
    "code_review": "the verdict and risk for a pull request",
    "calendar": "whether two meetings clash, and which moves",
}
_SETS = {
    "gsm8k": "school maths word problems",
    "mmlu": "multiple choice across academic subjects",
    "mmlu_pro": "harder multiple choice, up to ten options",
    "truthfulqa": "common misconceptions",
    "ifeval": "instructions that a program can check",
    "generated": "nine families of computed tasks",
}
_TRACKS = (
    TrackInfo(
        name="decide", description="typed decisions from first-token probabilities", sets=_WORKFLOWS
    ),
    TrackInfo(name="answer", description="generated answers, thinking off", sets=_SETS),
    TrackInfo(name="reason", description="generated answers, thinking on", sets=_SETS),
)


def _check(selection: Selection) -> None:
    check_choice("profile", selection.profile, LVW.profiles)
    check_choice("adapter", selection.adapter, ("auto", "logprobs", "systemone", "sampled"))
    for name in selection.tracks:
        check_choice("track", name, [track.name for track in _TRACKS])
    _check_calibration(selection)
    parse_options(selection.columns, selection.data_options)
    if selection.data.partition("@")[0] not in ("", "auto", "official", "builtin"):
        return  # other data may bring sets of its own, which only loading it can tell
    if selection.columns or selection.data_options:
        raise LvwbError(
            "--columns and --data-options describe your own data, but none is named.",
            "Give --data a file or a Hub dataset.",
        )
    names = selection.tracks and (*selection.tracks, *["reason"] * bool(selection.budgets))
    chosen = [track for track in _TRACKS if track.name in names] or _TRACKS
    offered = list(dict.fromkeys(name for track in chosen for name in track.sets))
    for name in selection.configs:
        check_choice("set on the chosen tracks" if name in LVW.sets() else "set", name, offered)


def _check_calibration(selection: Selection) -> None:
    if selection.option_orders > 1 and not selection.calibrate:
        raise LvwbError("--option-orders is part of calibration.", "Add --calibrate.")
    if selection.calibrate and "decide" not in (selection.tracks or ("decide",)):
        raise LvwbError("--calibrate works on the decide track.", "Add decide to --track.")
    if selection.calibrate and selection.adapter == "sampled":
        raise LvwbError("Eight samples are too few to calibrate.", "Leave --adapter out.")


def _load(selection: Selection, progress: Progress) -> Workload:
    # Listing tracks and profiles should not wait for the generators and the scorer to import.
    from lvwb_tui.suites.lvw.workload import load_workload

    return load_workload(selection, progress)


def _describe(selection: Selection, progress: Progress) -> DataReport:
    from lvwb_tui.suites.lvw.describing import describe_data

    return describe_data(selection, progress)


LVW = Suite(
    name="lvw",
    tracks=_TRACKS,
    profiles={name: profile.description for name, profile in profiles().items()},
    check=_check,
    load=_load,
    describe=_describe,
)
