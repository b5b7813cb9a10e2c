"""LvW-bench as a suite: its tracks, sets and profiles, and the choices that make sense for it."""

from functools import cache

import msgspec

from lvwb_tui import official
from lvwb_tui.data.options import parse_options
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.metrics import CAREFUL
from lvwb_tui.paths import bundled
from lvwb_tui.plan import Plan
from lvwb_tui.suites.base import Hooks, Suite, TrackInfo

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
REPLY_OPTIONS = ("stop_loops",)
"""The options that only the answer and reason tracks heed."""


class Budgets(msgspec.Struct, frozen=True, kw_only=True):
    """The limits on output tokens. The defaults are those of LvW-bench 0.1.0."""

    answer_budget: int = 32  # for a letter, a number or a short text
    long_budget: int = 768  # for prose, JSON and diagrams
    reason_budget: int = 2048

    def for_reply(self, track: str, *, short: bool) -> int:
        if track == "reason":
            return self.reason_budget + (0 if short else self.long_budget)
        return self.answer_budget if short else max(self.long_budget, self.answer_budget)


class Profile(Budgets, frozen=True, kw_only=True):
    description: str
    items: dict[str, int]


@cache
def profiles() -> dict[str, Profile]:
    text = bundled("presets/profiles.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, Profile])


def fed_like(track: str) -> str:
    if track in official.DECIDING_TRACKS:
        return "decide"
    return track if track in official.TRACKS else "reason"


def _check(plan: Plan) -> None:
    _check_calibration(plan)
    parse_options(plan.columns, plan.data_options)
    if not LVW.has_named(plan.data):
        return  # other data may bring sets of its own, which only loading it can tell
    if plan.shots or plan.prompt_template:
        raise not_own_questions(plan, "the benchmark's own items")
    if plan.columns or plan.data_options:
        raise LvwbError(
            "--columns and --data-options describe your own data, but none is named.",
            "Give --data a file or a Hub dataset.",
        )
    names = (*plan.tracks, "reason") if plan.tracks and plan.budgets else plan.tracks
    chosen = [track for track in _TRACKS if track.name in names] or _TRACKS
    offered = list(dict.fromkeys(name for track in chosen for name in track.sets))
    for name in plan.configs:
        check_choice("set on the chosen tracks" if name in LVW.sets() else "set", name, offered)


def not_own_questions(plan: Plan, name: str) -> LvwbError:
    flag = "--prompt-template" if plan.prompt_template else "--shots"
    return LvwbError(
        f"In this suite, {flag} is for a table of your own questions and answers, not for {name}.",
        "Give --data such a file or Hub dataset, or leave the flag out.",
    )


def _check_calibration(plan: Plan) -> None:
    if plan.option_orders > 1 and not plan.calibrate:
        raise LvwbError("--option-orders is part of calibration.", "Add --calibrate.")
    if plan.calibrate and "decide" not in (plan.tracks or ("decide",)):
        raise LvwbError("--calibrate works on the decide track.", "Add decide to --track.")
    if plan.calibrate and plan.adapter == "sampled":
        raise LvwbError("Eight samples are too few to calibrate.", "Leave --adapter out.")


def _hooks() -> Hooks:
    from lvwb_tui.suites.lvw import data, grading, guessing, remarking, summary, workload

    return Hooks(
        load=workload.load_workload,
        describe=data.describe_data,
        rescore=data.rescore,
        grade=grading.grade,
        loss=grading.GOLD_LOSS,
        chance=guessing.chance,
        count_units=summary.count_units,
        mark_again=remarking.mark_again,
    )


LVW = Suite(
    name="lvw",
    title="General ability",
    purpose="Can it decide, answer and reason? (LvW-bench)",
    own_data="Questions and their answers, such as a CSV or JSONL file.",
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
        *REPLY_OPTIONS,
        "calibrate",
        "option_orders",
        "adapter",
        "system_prompt",
        "prompt_template",
        "shots",
    ),
    profile_items=lambda plan, track: profiles()[plan.profile].items[fed_like(track)],
    profile_options=lambda profile: msgspec.structs.asdict(profiles()[profile]),
    official_sizes={
        "decide": dict.fromkeys(_WORKFLOWS, 100),
        **dict.fromkeys(("answer", "reason"), official.STANDARD_COUNTS["answer"]),
    },
    budget_options={"answer": "answer_budget", "reason": "reason_budget"},
    fed_like=fed_like,
    only_on_other_data=("shots",),
    check=_check,
    hooks=_hooks,
    track_units=dict.fromkeys(official.DECIDING_TRACKS, "case"),
    protocol_settings=("long_budget",),
    decision_tracks=("decide",),
    marks=CAREFUL,
    race_tracks=("answer", "decide"),
)
