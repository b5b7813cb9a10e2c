"""Works out how to ask saved runs more questions, and how long that would take."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.verdicts.base import Step
from lvwb_tui.analysis.verdicts.supply import Supply, asked_by_set, items_taken, supply_of
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted
from lvwb_tui.models.choice import names_a_server
from lvwb_tui.plan import OPTIONS, Plan, command_line, new_plan, parse_option
from lvwb_tui.records import Result
from lvwb_tui.run.plans import anchored, model_choice
from lvwb_tui.store.journal import Journal, journal_path
from lvwb_tui.suites.registry import SUITES, suite_of

_ENOUGH = 100  # questions, which bring a share's likely range within 10 points either way


def plan_of(run: LoadedRun) -> Plan | None:
    """Return the plan from which a run's next steps start, which reuses the stored replies."""
    plan = plan_as_run(run)
    return replace(plan, fresh=False) if plan else None


def plan_as_run(run: LoadedRun) -> Plan | None:
    """Return the plan that repeats a saved run, or None if its model or data cannot be named."""
    result = run.result
    if result.suite not in SUITES or result.profile not in suite_of(result).profiles:
        return None
    try:
        plan = _journalled_plan(result.run_id)
        return _with_relative_paths(plan) if plan else _recorded_plan(result)
    except LvwbError:
        return None


def more_step(runs: Sequence[LoadedRun], track: str, questions: int) -> Step | None:
    """Return the step that asks each run about that many more questions of one track.

    A case with several decisions counts as one question. If the data has no more, the step says
    so and has no action. It is None if a run cannot be repeated.
    """
    plans = [plan for run in runs if (plan := plan_of(run))]
    if not runs or len(plans) < len(runs):
        return None
    supplies = [supply_of(run, plan, track) for run, plan in zip(runs, plans, strict=True)]
    first = max(range(len(runs)), key=lambda place: sum(supplies[place].asked.values()))
    supply, result = supplies[first], runs[first].result
    each = result.tracks[track].n / sum(supply.asked.values())
    if supply.further(0) == 0:
        return no_more_step(result, round(questions * each))
    size = _size_for(plans[first], track, supply, questions)
    plans = [_only_track(replace(p, **size), track, supply) for p in plans]
    further = supply.further(items_taken(plans[first], track))
    needs = [
        seconds_for(run, plan, {track: own})
        for run, plan, own in zip(runs, plans, supplies, strict=True)
    ]
    seconds = None if None in needs else sum(filter(None, needs))
    words = _ask(further and round(further * each), known=supply.is_known)
    if further and each > 1:
        words += f" in {counted(further, 'case')}"
    if further and further == supply.further(0) and further < questions:
        words += ", all that the data has left"
    time = f" (about {rough_time(seconds)})" if seconds else ""
    return Step(words + time, "more", " && ".join(map(command_line, plans)), tuple(plans))


def longer_step(run: LoadedRun) -> Step | None:
    """Return the step that repeats a whole run on the next larger profile."""
    if not (plan := plan_of(run)):
        return None
    tracks = run.result.tracks
    supplies = {track: supply_of(run, plan, track) for track in tracks}
    suite = suite_of(run.result)
    profiles = list(suite.profiles)
    if not (plan.tracks or plan.budgets):  # a larger profile must not bring further tracks
        plan = replace(plan, tracks=suite.profile_options(plan.profile).get("tracks", ()))
    for profile in profiles[profiles.index(plan.profile) :]:
        longer = replace(plan, profile=profile, limit=0)
        taken = {track: items_taken(longer, track) for track in tracks}
        if any(0 < taken[track] < max(supplies[track].asked.values()) for track in tracks):
            continue
        further = [_answers(run, track, supplies[track], taken[track]) for track in tracks]
        if longer == plan or all(count == 0 for count in further):
            continue
        total = None if None in further else sum(filter(None, further))
        words = _ask(total, known=all(one.is_known for one in supplies.values()))
        # The smallest profile also has the shortest budgets, so its cut-off replies will run on.
        leaves_smallest = plan.profile == profiles[0] != profile
        cut = leaves_smallest and any(one.truncation_rate for one in tracks.values())
        seconds = seconds_for(run, longer, supplies)
        time = f", {'at least' if cut else 'about'} {rough_time(seconds)}" if seconds else ""
        return Step(f"{words} ({profile}{time})", "more", command_line(longer), (longer,))
    fewest = min(track.n for track in tracks.values())
    return no_more_step(run.result, _ENOUGH - fewest if 2 * fewest < _ENOUGH else fewest)


def no_more_step(result: Result, wanted: int) -> Step:
    if result.data and result.data.source == "local":
        add = f"Add about {wanted:,} to it, and run it again."
        return Step(f"{result.data.name} has no more questions. {add}")
    return Step("This data has no more questions. A file of your own can supply others.")


def seconds_for(run: LoadedRun, plan: Plan, supplies: Mapping[str, Supply]) -> float | None:
    """Estimate a longer plan's time from the run's measured speed, or None if it has none."""
    reuses = not names_a_server(model_choice(plan))
    total = 0.0
    for track, supply in supplies.items():
        scores, asked = run.result.tracks[track], sum(supply.asked.values())
        if (further := supply.further(items_taken(plan, track))) is None:
            return None
        if not (to_ask := further if reuses else asked + further):
            continue
        if scores.wall_seconds is None or scores.reused >= scores.n:
            return None
        total += to_ask * scores.wall_seconds / (asked * (1 - scores.reused / scores.n))
    return total


def rough_time(seconds: float) -> str:
    """Write an estimate with no more precision than it has."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def _ask(count: int | None, *, known: bool) -> str:
    if count is None:
        return "Ask more questions"
    return f"Ask {'' if known else 'up to '}{counted(count, 'more question')}"


def _answers(run: LoadedRun, track: str, supply: Supply, taken: int) -> int | None:
    """Count further answers, as a run's own verdict does: a case gives several."""
    further = supply.further(taken)
    each = run.result.tracks[track].n / sum(asked_by_set(run, track).values())
    return None if further is None else round(further * each)


def _size_for(plan: Plan, track: str, supply: Supply, questions: int) -> dict[str, object]:
    """Return the profile or limit that asks at least that many more questions, or else all."""
    suite = SUITES[plan.suite]
    wanted = min(questions, supply.further(0) or questions)

    def is_enough(count: int) -> bool:
        return (further := supply.further(count)) is None or further >= wanted

    if suite.large_data and not (supply.is_known or plan.limit):  # a limit may count by subject
        longer = (replace(plan, profile=name) for name in suite.profiles)
        enough = next(one for one in longer if is_enough(items_taken(one, track)))
        return {"profile": enough.profile, "limit": 0}
    # Evenly spaced questions include those already asked only if their number is a multiple.
    now = max(items_taken(plan, track), *supply.asked.values())
    count = now * (2 + bisect_left(range(2, wanted + 2), True, key=lambda k: is_enough(k * now)))
    if supply.is_known:
        count = min(count, max(supply.held[name] for name in supply.asked))
    return {"limit": math.ceil(count / suite.limit_step)}


def _only_track(plan: Plan, track: str, supply: Supply) -> Plan:
    """Leave a plan's other tracks out, since a limit would lengthen them too."""
    names = [one.name for one in SUITES[plan.suite].tracks]
    if len(names) < 2 or track not in names:
        return plan
    configs = tuple(supply.asked) if plan.configs else ()
    alone = {"budgets": (), "calibrate": False, "option_orders": 0}
    return replace(plan, tracks=(track,), configs=configs, **alone)


def _journalled_plan(run_id: str) -> Plan | None:
    if not (run_id and journal_path().exists()):
        return None
    with Journal() as journal:
        entry = journal.run(run_id)
    return entry.read_plan() if entry else None


def _with_relative_paths(plan: Plan) -> Plan:
    """Shorten a stored plan's paths that lie under the current folder, as a user types them."""
    here, short = Path.cwd(), plan
    for name in ("model", "data", *(name for name, option in OPTIONS.items() if option.path)):
        if (path := Path(getattr(plan, name))).is_relative_to(here):
            shorter = replace(short, **{name: str(path.relative_to(here))})
            if anchored(shorter) == plan:  # it may have become a preset's name, say
                short = shorter
    return short


def _recorded_plan(result: Result) -> Plan | None:
    """Rebuild a plan from a result, which names the user's own data without its path."""
    model, suite = result.model, suite_of(result)
    if not (model.input and result.data and result.data.source in ("builtin", "official")):
        return None
    recorded = {
        name: parse_option(name, value) if isinstance(value, str) else value
        for name, value in result.settings.items()
        if name in OPTIONS and OPTIONS[name].recorded and name not in suite.not_taken()
        if value != suite.profile_options(result.profile).get(name) and name != "run_code"
    }
    named = [one.name for one in suite.tracks if one.name in result.tracks]
    plan = new_plan(
        model=model.input,
        quant="" if model.input.lower().endswith(".gguf") or not model.file_sha256 else model.quant,
        suite=suite.name,
        profile=result.profile,
        tracks=tuple(named) if len(named) < len(suite.tracks) else (),
        data=result.data.source if result.data.source in suite.data else "",
        seed=result.seed,
        name=result.name,
    )
    plan = replace(plan, **recorded)
    return None if names_a_server(model_choice(plan)) else plan
