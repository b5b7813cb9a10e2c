"""Works out what to do after a race or a sweep."""

from collections.abc import Sequence

from msgspec.structs import replace

from lvwb_tui.analysis.candidates import are_quants_of_one_model, plan_reference, study_command
from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.base import Step
from lvwb_tui.analysis.verdicts.more import more_step, no_more_step, rough_time, seconds_for
from lvwb_tui.analysis.verdicts.supply import items_taken, supply_of
from lvwb_tui.models.choice import names_a_server
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.plan import Plan, shell_line
from lvwb_tui.run.plans import model_choice
from lvwb_tui.suites.registry import find_suite

EASIER = Step("Try larger models, or questions from your own task.")
_SIZE_OPTIONS = "profile", "limit", "tracks", "configs", "budgets", "calibrate", "option_orders"


def repeat_step(
    verb: str,
    plans: Sequence[Plan],
    runs: Sequence[LoadedRun],
    tracks: Sequence[str],
    more: int,
    flags: Sequence[str],
) -> Step | None:
    """Return the step that races or sweeps these plans again, on about that many more questions."""
    step = more_step(runs, tracks[0], more) if len(tracks) == 1 else _longer(plans, runs, more)
    if not (step and step.plans):
        return step
    size = {name: getattr(step.plans[0], name) for name in _SIZE_OPTIONS}
    longer = tuple(replace(plan, fresh=False, **size) for plan in plans)
    return Step(step.text, "more", study_command(verb, longer, *flags), longer)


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


def _longer(plans: Sequence[Plan], runs: Sequence[LoadedRun], more: int) -> Step | None:
    """Lengthen all the tracks together, by the smallest profile that is enough or the largest."""
    supplies = [
        {track: supply_of(run, plan, track) for track in run.result.tracks}
        for plan, run in zip(plans, runs, strict=True)
    ]
    profiles, chosen, most = list(find_suite(plans[0].suite).profiles), "", 0
    for profile in profiles[profiles.index(plans[0].profile) :]:
        longer = replace(plans[0], profile=profile, limit=0)
        sizes = {track: items_taken(longer, track) for track in supplies[0]}
        if any(0 < sizes[track] < max(one.asked.values()) for track, one in supplies[0].items()):
            continue
        counts = [one.further(sizes[track]) for track, one in supplies[0].items()]
        # Two tracks can ask the same questions, so only the longest is sure to add that many.
        further = max(more if count is None else count for count in counts)
        if most < min(further, more):
            chosen, most = profile, further
    if not chosen:
        return no_more_step(runs[0].result, more)
    plans = [replace(plan, profile=chosen, limit=0) for plan in plans]
    times = list(map(seconds_for, runs, plans, supplies))
    time = f", about {rough_time(sum(filter(None, times)))}" if all(times) else ""
    return Step(f"Ask more questions ({chosen}{time})", "more", plans=tuple(plans))
