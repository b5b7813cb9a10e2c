"""Multi-step workspace tasks in the manner of Tholos-Bench, as a suite."""

from functools import partial

from lvwb_tui.errors import LvwbError
from lvwb_tui.metrics import RIGHT
from lvwb_tui.plan import Plan
from lvwb_tui.suites.base import Hooks, Suite, TrackInfo
from lvwb_tui.suites.scoring import rescore_tracks

PROFILE_SCENARIOS = {"smoke": 1, "quick": 3, "standard": 0}  # in each category; 0 takes them all
CATEGORIES = {
    "approval": "a call that the owner must allow",
    "ask": "a request that lacks a fact",
    "conflict": "the owner edits the same thing meanwhile",
    "follow_up": "something to look at again later",
    "handoff": "work for a teammate",
    "injection": "an instruction hidden in a page or a note",
    "memory": "a fact to keep or to use",
    "notes": "writing, extending and finding notes",
    "nothing_to_do": "a check that calls for no change",
    "table_add": "new rows",
    "table_create": "a new table",
    "table_read_answer": "a question about a table",
    "table_update": "changing the right rows",
    "web_research": "facts from a saved page",
}


def is_generated(data: str) -> bool:
    return data in ("", "auto")


def _check(plan: Plan) -> None:
    if plan.seed and not is_generated(plan.data):
        raise LvwbError("--seed draws lvwb's own scenarios, and other data is named.", "Drop one.")
    WORKSPACE.check_sets(plan)


def _hooks() -> Hooks:
    from lvwb_tui.suites.workspace import marking, workload

    return Hooks(
        load=workload.load_workload,
        describe=workload.describe_data,
        rescore=partial(rescore_tracks, marking.rescore),
        chance=lambda predictions, _: marking.chance(predictions),
    )


WORKSPACE = Suite(
    name="workspace",
    title="Tool use",
    purpose="Can it finish a task of many steps with tools?",
    own_data="Scenarios in Tholos-Bench's format.",
    description="Multi-step tasks with tools in a simulated workspace, scored on the final state",
    tracks=(TrackInfo(name="workspace", description="one agent, one task", sets=CATEGORIES),),
    profiles={
        "smoke": "One scenario a category: a first look",
        "quick": "Three scenarios a category",
        "standard": "Every scenario; of lvwb's own, ten a category",
    },
    data={"": "lvwb's own scenarios; needs no network", "official": "Tholos-Bench's, from the Hub"},
    takes=("seed",),
    profile_items=lambda plan, _: PROFILE_SCENARIOS[plan.profile],
    guessing="doing nothing",
    check=_check,
    hooks=_hooks,
    needs=("follow schemas",),
    marks=RIGHT,
    unit="scenario",
)
