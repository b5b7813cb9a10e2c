"""The System One Mosaic Benchmark as a suite."""

from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.suites.base import Selection, Suite, TrackInfo, late
from lvwb_tui.suites.s1mb.catalogue import ENGLISH, NO_IMAGES


def _check(selection: Selection) -> None:
    check_choice("adapter for s1mb", selection.adapter, ("auto", "logprobs", "systemone"))
    if selection.data.partition("@")[0] == "vision-v1":
        raise LvwbError(f"Every benchmark of vision-v1 is N/A: {NO_IMAGES}.", "Choose english-v1.")


S1MB = Suite(
    name="s1mb",
    description="System One Mosaic: Choice, Noul and Score decisions from many sources",
    tracks=(
        TrackInfo(
            name="s1mb",
            description="typed decisions, scored against each benchmark's baseline",
            sets={name: task.capitalize() for name, (_, task) in sorted(ENGLISH.items())},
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
    },
    takes=("adapter",),
    check=_check,
    load=late("s1mb.workload", "load_workload"),
    describe=late("s1mb.workload", "describe_data"),
    counts_right=False,
    compared_unit="benchmark case",
    rescore=late("s1mb.summary", "rescore"),
    contrast=late("s1mb.summary", "contrast"),
    export=late("s1mb.result_files", "export"),
    validate=late("s1mb.validation", "validate"),
)
