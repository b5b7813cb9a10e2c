"""The user's own labelled texts as a suite."""

from functools import partial

from lvwb_tui.errors import LvwbError
from lvwb_tui.metrics import RIGHT
from lvwb_tui.plan import Plan
from lvwb_tui.suites.base import Hooks, Suite, TrackInfo
from lvwb_tui.suites.scoring import rescore_tracks

PROFILE_ROWS = {"smoke": 20, "quick": 200, "standard": 0, "full": 0}


def _check(plan: Plan) -> None:
    from lvwb_tui.suites.classify.reading import reading_options

    reading_options(plan)
    if plan.target_precision == 1:
        raise LvwbError(
            "No number of rows can show a precision of 100%.", "Give --target-precision 0.99."
        )


def _advice(plan: Plan) -> str:
    from lvwb_tui.suites.classify.reading import advice

    return advice(plan)


def _hooks() -> Hooks:
    from lvwb_tui.suites.classify import summary, workload

    return Hooks(
        load=workload.load_workload,
        describe=workload.describe_data,
        rescore=partial(rescore_tracks, summary.rescore),
        chance=lambda predictions, _: summary.chance(predictions),
    )


CLASSIFY = Suite(
    name="classify",
    title="Classification",
    purpose="Can it sort your own texts into your classes?",
    own_data="A file with a column of texts and a column of labels, such as a CSV.",
    needs_data=True,
    description="Your own labelled texts, scored class by class",
    tracks=(TrackInfo(name="classify", description="the likeliest class of each text", sets={}),),
    profiles={
        name: f"{rows} rows of each set" if rows else "Every row"
        for name, rows in PROFILE_ROWS.items()
    },
    data={"": "none: name a file with a text column and a label column"},
    takes=(
        "columns",
        "data_options",
        "labels",
        "instruction",
        "prompt_template",
        "shots",
        "seed",
        "bias_correction",
        "target_precision",
        "adapter",
        "system_prompt",
    ),
    profile_items=lambda plan, _: PROFILE_ROWS[plan.profile],
    check=_check,
    advice=_advice,
    hooks=_hooks,
    unit="row",
    marks=RIGHT,
)
