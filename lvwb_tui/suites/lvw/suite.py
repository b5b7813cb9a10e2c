"""LvW-bench as a suite: its tracks, its sets and the choices that make sense for it."""

from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.suites.base import Selection, Suite, TrackInfo, late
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
    check_choice("adapter", selection.adapter, ("auto", "logprobs", "systemone", "sampled"))
    _check_calibration(selection)
    parse_options(selection.columns, selection.data_options)
    if not LVW.has_named(selection.data):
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


LVW = Suite(
    name="lvw",
    description="LvW-bench: typed decisions, and answers with thinking off and on",
    tracks=_TRACKS,
    profiles={name: profile.description for name, profile in profiles().items()},
    data={
        "": "official if it can be had, else built-in",
        "official": "the published items, from the Hub",
        "builtin": "lvwb's own items; needs no network",
    },
    takes=(
        "columns",
        "data_options",
        "seed",
        "reason_budget",
        "answer_budget",
        "budgets",
        "stop_loops",
        "calibrate",
        "option_orders",
        "adapter",
        "system_prompt",
    ),
    check=_check,
    load=late("lvw.workload", "load_workload"),
    describe=late("lvw.describing", "describe_data"),
    race_tracks=("answer", "decide"),
)
