"""Works out what to do after a race or a sweep."""

from collections.abc import Sequence

from msgspec.structs import replace

from lvwb_tui.analysis.candidates import are_quants_of_one_model, plan_reference
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.base import Step
from lvwb_tui.models.choice import names_a_server
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.plan import Plan, shell_line
from lvwb_tui.run.plans import model_choice

EASIER = Step("Try larger models, or questions from your own task.")


def drift_step(plans: Sequence[Plan], runs: Sequence[LoadedRun]) -> Step | None:
    """Offer drift if the runs are of quants of one model, whose files are here."""
    pairs = [(plan, run.result.model) for plan, run in zip(plans, runs, strict=True)]
    if not are_quants_of_one_model(pairs) or any(names_a_server(model_choice(p)) for p in plans):
        return None
    pairs.sort(key=lambda pair: -pair[1].size_bytes)
    words = [plan_reference(plan) for plan, _ in pairs]
    if len({replace(plan, quant="") for plan in plans}) == 1:
        quants = [model.quant for _, model in pairs if model.quant not in UNQUANTISED]
        words = [words[0], "--quant", ",".join(quants or [pairs[-1][1].quant])]
    if any(plan.revision or plan.subfolder or plan.base for plan in plans):
        words = []  # only the app's step carries those options
    return Step(
        "Measure their drift, which tells quants apart without right answers",
        "drift",
        shell_line(["lvwb", "drift", *words]) if words else "",
        tuple(plan for plan, _ in pairs),
    )
