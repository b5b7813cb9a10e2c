"""Jev Frontier 100 as a suite."""

from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.suites.base import Selection, Suite, TrackInfo, late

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


def _check(selection: Selection) -> None:
    check_choice("adapter for jf100", selection.adapter, ("auto", "systemone"))
    if selection.budgets and selection.tracks:
        raise LvwbError("--budgets and --track both choose JF100's budgets.", "Give only one.")
    JF100.check_sets(selection)


JF100 = Suite(
    name="jf100",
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
    check=_check,
    load=late("jf100.workload", "load_workload"),
    describe=late("jf100.workload", "describe_data"),
    needs=("follow schemas", "think, then follow a schema"),
    errors_are_wrong=True,
    compared_unit="item",
    rescore=late("jf100.summary", "rescore"),
    contrast=late("jf100.summary", "contrast"),
    published=late("jf100.published", "published"),
    export=late("jf100.outcomes", "export"),
    rescore_upstream=late("jf100.outcomes", "score_file"),
)
