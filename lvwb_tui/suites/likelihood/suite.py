"""The likelihood tasks of lm-evaluation-harness, and the loss on the user's text, as a suite."""

from functools import partial

from lvwb_tui.metrics import RIGHT
from lvwb_tui.plan import Plan
from lvwb_tui.suites.base import Hooks, Suite, TrackInfo
from lvwb_tui.suites.likelihood.catalogue import ACCURACY_TRACK, LOSS_TRACK, SIZES, TASKS
from lvwb_tui.suites.scoring import rescore_tracks

_TRACKS = {
    ACCURACY_TRACK: "whether the right answer is the likeliest one",
    LOSS_TRACK: "bits per byte of a text or of the gold replies; lower is better",
}


def _check(plan: Plan) -> None:
    LIKELIHOOD.check_sets(plan)


def _profile_items(plan: Plan, track: str) -> int:
    items, articles = SIZES[plan.profile]
    return articles if track == LOSS_TRACK and LIKELIHOOD.has_named(plan.data) else items


def _hooks() -> Hooks:
    from lvwb_tui.suites.likelihood import summary, workload

    return Hooks(
        load=workload.load_workload,
        describe=workload.describe_data,
        rescore=partial(rescore_tracks, summary.rescore),
        loss=summary.GOLD_LOSS,
        chance=lambda predictions, _: summary.chance(predictions),
    )


LIKELIHOOD = Suite(
    name="likelihood",
    title="Likelihood",
    purpose="Model-card tasks, or the loss on your own text.",
    own_data="Text, or prompts and their replies, to measure the loss on.",
    description="The tasks that model cards quote, or the loss on your own text",
    tracks=tuple(
        TrackInfo(
            name=track,
            description=description,
            sets={name: task.about for name, task in TASKS.items() if task.track == track},
        )
        for track, description in _TRACKS.items()
    ),
    profiles={
        name: f"The first {items} items of each set, and {articles} WikiText articles"
        if items
        else "Every item, as in published figures"
        for name, (items, articles) in SIZES.items()
    },
    data={"": "each task's dataset, from the Hub"},
    takes=("shots", "columns", "data_options"),
    profile_items=_profile_items,
    check=_check,
    hooks=_hooks,
    large_data=True,
    marks=RIGHT,
)
