"""The System One Mosaic Benchmark as a suite."""

from functools import partial

from lvwb_tui.errors import check_choice
from lvwb_tui.exchange import Capability
from lvwb_tui.files import existing_path
from lvwb_tui.plan import Plan
from lvwb_tui.suites.base import Hooks, Suite, TrackInfo
from lvwb_tui.suites.s1mb.catalogue import ASSETS, BENCHMARKS, ENGLISH, VISION
from lvwb_tui.suites.scoring import rescore_tracks


def _check(plan: Plan) -> None:
    check_choice("adapter for s1mb", plan.adapter, ("auto", "logprobs", "systemone"))


def _needs(plan: Plan) -> tuple[Capability, ...]:
    """Return what a server must be tried for, if the data has pictures."""
    if plan.data.partition("@")[0] != "vision-v1":
        path = existing_path(plan.data) if plan.data else None
        if not (path and ((path if path.is_dir() else path.parent.parent) / ASSETS).exists()):
            return ()
    return ("see",) if plan.exclude_box else ("see", "follow schemas")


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
    needs_of=_needs,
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
