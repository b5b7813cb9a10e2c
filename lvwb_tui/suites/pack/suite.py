"""Test packs in smf-bench's YAML format, as a suite."""

from functools import partial

from lvwb_tui.metrics import RIGHT
from lvwb_tui.records import TrackResult
from lvwb_tui.suites.base import Hooks, Predictions, Suite, TrackInfo
from lvwb_tui.suites.scoring import rescore_tracks

SMOKE_CASES = 2
SMOKE_TOKENS = 256
_CATEGORIES = {
    "instruction": "exact replies and counts",
    "extraction": "facts from a short text",
    "math": "one or two steps of arithmetic",
    "json": "a reply that a program can read",
    "conversation": "an earlier turn or a system prompt",
    "tool_calling": "the right tool with the right arguments",
}


def _hooks() -> Hooks:
    from lvwb_tui.suites.pack import marking, performance, workload

    def rescore(predictions: Predictions) -> TrackResult:
        timed = performance.only_timed(predictions)
        return performance.summarise(predictions) if timed else marking.rescore(predictions)

    def chance(predictions: Predictions, _: TrackResult) -> list[float]:
        timed = performance.only_timed(predictions)
        return [0.0] * len(predictions) if timed else marking.chance(predictions)

    return Hooks(
        load=workload.load_workload,
        describe=workload.describe_data,
        rescore=partial(rescore_tracks, rescore),
        chance=chance,
    )


PACK = Suite(
    name="pack",
    title="Your own checks",
    purpose="Do its replies pass tests that you write in YAML?",
    own_data="A YAML test pack, or a folder of them.",
    description="Your own checks, as YAML test packs in smf-bench's format",
    tracks=(
        TrackInfo(name="pack", description="thinking off", sets=_CATEGORIES),
        TrackInfo(name="pack@thinking", description="thinking on; only if named", sets=_CATEGORIES),
    ),
    profiles={
        "smoke": "Two cases a category and at most 256 tokens a reply: a first look",
        "standard": "Every case, with its own budget",
    },
    data={"": "lvwb's starter pack"},
    takes=("seed", "system_prompt", "difficulty", "manifest", "judge", "run_code"),
    profile_items=lambda plan, _: SMOKE_CASES if plan.profile == "smoke" else 0,
    budget_advice="Raise max_tokens in the pack, and use the standard profile, which heeds it",
    fed_like=lambda _: "pack",
    hooks=_hooks,
    needs=("call tools", "follow schemas", "think, then follow a schema"),
    marks=RIGHT,
    unit="case",
)
