"""Finds the training steps of a sweep's checkpoints, and shows their scores by step."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from lvwb_tui.analysis.study import Plot
from lvwb_tui.analysis.sweep.evidence import Evidence
from lvwb_tui.charts import Point, linear_place, scatter
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path
from lvwb_tui.models.folders import read_settings
from lvwb_tui.plan import Plan

_STEP = re.compile(
    r"(?<![a-z])(?:checkpoint|ckpt|steps?|iter|iteration)[-_=]?(\d{1,12})(k?)(?![a-z\d])",
    re.IGNORECASE,
)


def training_step(plan: Plan) -> int | None:
    """Return the step in the folder's trainer_state.json, or else the last one in its name."""
    if folder := existing_path(plan.model):
        with suppress(LvwbError):
            step = read_settings(folder / plan.subfolder / "trainer_state.json").get("global_step")
            if type(step) is int and 0 <= step < 10**15:
                return step
    names = [*re.split(r"[/\\]", plan.model.rstrip("/\\"))[-2:], plan.revision, plan.subfolder]
    found = _STEP.findall("/".join([*names, plan.file, plan.server_model]))
    return int(found[-1][0]) * (1000 if found[-1][1] else 1) if found else None


def step_plot(
    evidence: Evidence, steps: Mapping[int, int], numbers: Sequence[int]
) -> dict[str, Plot]:
    """Plot the runs that have a step, each with its number in the table."""
    best = max(steps, key=evidence.merit)
    points = [
        Point(steps[run], evidence.scores[run], f"{'●' if run == best else '○'}{numbers[run]}")
        for run in sorted(steps, key=lambda run: run != best)
    ]
    plot = partial(scatter, points, evidence.metric, "step {:,}".format, place=linear_place)
    return {f"{evidence.metric.heading} by training step (● best score)": plot}


def decline_note(evidence: Evidence, steps: Mapping[int, int], names: Sequence[str]) -> str:
    """Say so if the last checkpoint is shown to be behind the best one."""
    if not 1 < len(set(steps.values())) == len(steps):
        return ""  # steps that repeat are those of several quants or training runs
    best, last = max(steps, key=evidence.merit), max(steps, key=steps.__getitem__)
    if best == last or not evidence.is_ahead(best, last):
        return ""
    return (
        f"Later checkpoints get worse again here: the last, {names[last]}, is shown to be "
        f"behind {names[best]}. The training may overfit after step {steps[best]:,}."
    )
