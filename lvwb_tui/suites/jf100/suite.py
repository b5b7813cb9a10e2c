"""Jev Frontier 100 as a suite."""

from functools import partial

from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.metrics import RIGHT
from lvwb_tui.plan import Plan
from lvwb_tui.suites.base import Hooks, Suite, TrackInfo
from lvwb_tui.suites.scoring import rescore_tracks

BUDGETS = (0, 512, 2048)
DOMAINS = {
    "customer_service": "what a customer asks for",
    "policy_rules": "rules that override each other",
    "discourse": "what a text says and implies",
    "formal_logic": "what follows from premises",
    "relations": "chains of relations",
    "mathematics": "calculation",
    "temporal": "dates, times and their order",
    "code_semantics": "what a program does",
    "algorithms": "carrying out a procedure",
    "evidence_integration": "one fact from many records",
}


def track_name(budget: int) -> str:
    return f"jf100@{budget}"


def _check(plan: Plan) -> None:
    check_choice("adapter for jf100", plan.adapter, ("auto", "systemone"))
    if plan.budgets and plan.tracks:
        raise LvwbError("--budgets and --track both choose JF100's budgets.", "Give only one.")
    JF100.check_sets(plan)


def _hooks() -> Hooks:
    from lvwb_tui.suites.jf100 import outcomes, summary, workload

    return Hooks(
        load=workload.load_workload,
        describe=workload.describe_data,
        rescore=partial(rescore_tracks, summary.rescore),
        chance=lambda predictions, _: summary.chance(predictions),
        contrast=summary.contrast,
        published=summary.published,
        export=outcomes.export,
        rescore_upstream=outcomes.score_file,
    )


JF100 = Suite(
    name="jf100",
    title="Thinking time",
    purpose="Does thinking for longer help it? (JF100)",
    own_data="A file in JF100's format.",
    description="Jev Frontier 100: paired multiple choice, at three thinking budgets",
    tracks=tuple(
        TrackInfo(
            name=track_name(budget),
            description=f"up to {budget} tokens of thought" if budget else "no thinking",
            sets=DOMAINS,
        )
        for budget in BUDGETS
    ),
    profiles={
        "smoke": "One pair from each domain, without thinking: a first look",
        "standard": "Every item, three times at each budget",
    },
    data={"": "the pinned item file, from GitHub"},
    takes=("budgets", "adapter", "system_prompt"),
    profile_items=lambda plan, _: 2 if plan.profile == "smoke" else 0,
    profile_options=lambda profile: {"tracks": (track_name(0),)} if profile == "smoke" else {},
    fed_like=lambda _: track_name(0),
    limit_step=2,  # --limit counts pairs
    official_sizes={track_name(0): dict.fromkeys(DOMAINS, 10)},
    check=_check,
    hooks=_hooks,
    own_interval=True,
    needs=("follow schemas", "think, then follow a schema"),
    marks=RIGHT,
)
