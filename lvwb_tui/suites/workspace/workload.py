"""Sets the scenarios up as one track."""

from collections import Counter
from functools import partial

from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.base import DataReport, Task, Track, Workload
from lvwb_tui.suites.picking import board_for, grouped, picked, workload_of
from lvwb_tui.suites.workspace import marking
from lvwb_tui.suites.workspace.episode import Episode, passes
from lvwb_tui.suites.workspace.generator import generate
from lvwb_tui.suites.workspace.loading import open_scenarios
from lvwb_tui.suites.workspace.prompts import PROMPT_VERSION
from lvwb_tui.suites.workspace.scenario import Scenario
from lvwb_tui.suites.workspace.suite import is_generated

_COUNTS = {"smoke": 1, "quick": 3, "standard": 0}  # in each category; 0 takes them all
_GENERATED = 10


def load_workload(plan: Plan, progress: Progress) -> Workload:
    scenarios, record, pinned = _open(plan, progress)
    count = plan.limit or _COUNTS[plan.profile]
    chosen = picked(scenarios, lambda one: one.category, plan.configs, 0)
    # The first of each, so that a longer profile reuses a shorter one's replies.
    sets = grouped(chosen, lambda one: one.category).values()
    tasks = tuple(
        Task(one.category, one.id, marking.scenario_hash(one), partial(marking.attempt, one))
        for own in sets
        for one in own[: count or None]
    )
    words = record.name, "" if plan.limit else plan.profile, "lvwb's prompts"
    track = Track(
        name="workspace",
        needs="follow schemas",
        unit="scenario",
        tasks=tasks,
        board=board_for("workspace", tasks, plan, *words, protocol=PROMPT_VERSION),
        summarise=marking.summarise,
        conclude=lambda _: [marking.NOT_COMPARABLE],
    )
    protocol = f"lvwb workspace {PROMPT_VERSION}"
    return workload_of([track], record, pinned=pinned, protocol=protocol)


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    scenarios, record, _ = _open(plan, progress)
    unsolved = [one.id for one in scenarios if one.reference and not passes(one, one.reference)]
    return DataReport(
        name=record.name,
        revision=record.revision,
        fingerprint=fingerprint(sorted(map(marking.scenario_hash, scenarios))),
        answer_types={},
        sets={"workspace": dict(Counter(one.category for one in scenarios))},
        notices=[f"The reference of {name} does not pass its checks." for name in unsolved],
        sample_prompt="\n\n".join(turn.content for turn in Episode(scenarios[0]).messages),
        sample_answer=", ".join(call.tool for call in scenarios[0].reference),
    )


def _open(plan: Plan, progress: Progress) -> tuple[list[Scenario], DataRecord, str]:
    if not is_generated(plan.data):
        return open_scenarios(plan.data, progress)
    name = f"lvwb's scenarios, seed {plan.seed}" if plan.seed else "lvwb's scenarios"
    scenarios = generate(plan.seed, plan.limit or _GENERATED)
    return scenarios, DataRecord(source="builtin", name=name), ""
