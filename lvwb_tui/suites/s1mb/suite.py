"""The System One Mosaic Benchmark as a suite."""

from functools import partial

from lvwb_tui.errors import check_choice
from lvwb_tui.plan import Plan
from lvwb_tui.suites.base import Hooks, Suite, TrackInfo
from lvwb_tui.suites.s1mb.catalogue import BENCHMARKS, ENGLISH, VISION
from lvwb_tui.suites.scoring import rescore_tracks


def _check(plan: Plan) -> None:
    check_choice("adapter for s1mb", plan.adapter, ("auto", "logprobs", "systemone"))


def _sets(category: str) -> dict[str, str]:
    return {name: ENGLISH[name][1].capitalize() for name in BENCHMARKS[category]}


def _hooks() -> Hooks:
    from lvwb_tui.suites.s1mb import result_files, summary, validation, workload

    return Hooks(
        load=workload.load_workload,
        describe=workload.describe_data,
        rescore=partial(rescore_tracks, workload.rescore),
        contrast=summary.contrast,
        export=result_files.export,
        validate=validation.validate,
        rescore_upstream=validation.refuse_to_rescore,
    )


S1MB = Suite(
    name="s1mb",
    title="Quick decisions",
    purpose="Does it choose well without thinking? (S1MB)",
    own_data="A folder in S1MB's format.",
    description="System One Mosaic: Choice, Noul and Score decisions from many sources",
    tracks=(
        TrackInfo(
            name="s1mb",
            description="typed decisions, scored against each benchmark's baseline",
            sets=_sets("english-v1"),
        ),
    ),
    profiles={
        "smoke": "The category smoke-v1, unless other data is chosen",
        "standard": "The category english-v1, unless other data is chosen",
    },
    data={
        "": "as the profile says",
        "smoke-v1": "three benchmarks, 300 cases",
        "english-v1": "137 benchmarks",
        "japanese-v1": "27 benchmarks; private, so it needs your Hub token",
        "vision-v1": "26 benchmarks with pictures; private, so it needs your Hub token",
    },
    takes=("adapter", "exclude_box"),
    check=_check,
    hooks=_hooks,
    large_data=True,
    data_sets={
        "smoke-v1": _sets("smoke-v1"),
        "japanese-v1": {},
        "vision-v1": {name: task.capitalize() for name, task in VISION.items()},
    },
    own_interval=True,
    unit="benchmark case",
)
