"""Questions about pictures that lvwb draws itself, as a suite."""

from functools import partial

from lvwb_tui.errors import LvwbError, check_range
from lvwb_tui.metrics import RIGHT
from lvwb_tui.plan import Plan
from lvwb_tui.suites.base import Hooks, Suite, TrackInfo
from lvwb_tui.suites.scoring import rescore_tracks

PROFILE_PICTURES = {"smoke": 4, "quick": 12, "standard": 36, "full": 120}  # in each set
MOST_PICTURES = 1000
SETS = {
    "colours": "which shape has which colour",
    "counts": "how many shapes there are, in all and of one sort",
    "positions": "where a shape is, and what is beside it",
    "text": "a name, a number and a code, in large and small print",
    "chart": "the bars and values of a bar chart",
    "boxes": "the box around a shape",
}
_OWN_DATA = "For questions about your own pictures, choose the lvw or the classify suite."


def _check(plan: Plan) -> None:
    if not PICTURES.has_named(plan.data):
        raise LvwbError("The pictures suite draws its own pictures and reads no data.", _OWN_DATA)
    check_range("--limit", plan.limit, 0, MOST_PICTURES)
    PICTURES.check_sets(plan)


def _hooks() -> Hooks:
    from lvwb_tui.suites.pictures import marking, workload

    return Hooks(
        load=workload.load_workload,
        rescore=partial(rescore_tracks, marking.rescore),
        chance=lambda predictions, _: marking.chance(predictions),
    )


PICTURES = Suite(
    name="pictures",
    title="Pictures",
    purpose="Can it see colours, counts, places, text and charts?",
    own_data="",
    description="Questions about pictures that lvwb draws, for models that can see",
    tracks=(TrackInfo(name="pictures", description="three questions a picture", sets=SETS),),
    profiles={
        name: f"{count * len(SETS)} pictures, with three questions each"
        for name, count in PROFILE_PICTURES.items()
    },
    data={"": "lvwb's own drawings; needs no network"},
    takes=("seed", "adapter"),
    profile_items=lambda plan, _: PROFILE_PICTURES[plan.profile],
    own_interval=True,
    check=_check,
    hooks=_hooks,
    needs=("see",),
    marks=RIGHT,
    unit="picture",
)
