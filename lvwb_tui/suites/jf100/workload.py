"""Sets JF100's items up as one track for each thinking budget."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Capability
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.suites.base import Attempt, DataReport, Task, Track, Workload
from lvwb_tui.suites.jf100.items import Item, ItemFile, open_items
from lvwb_tui.suites.jf100.suite import BUDGETS, JF100, track_name
from lvwb_tui.suites.jf100.summary import published, summarise, thinking_gains
from lvwb_tui.suites.jf100.trials import Condition, chat_request, whose_instruction
from lvwb_tui.suites.picking import board_for, grouped, picked, with_fallbacks, workload_of


def load_workload(plan: Plan, progress: Progress) -> Workload:
    file, smoke = open_items(plan.data, progress), plan.profile == "smoke"
    pairs = grouped(file.items, lambda item: item.pair_id).values()
    chosen = picked(pairs, lambda pair: pair[0].domain, plan.configs, plan.limit or smoke)
    items = [item for pair in chosen for item in pair]
    named = [budget for budget in BUDGETS if track_name(budget) in plan.tracks]
    native = plan.adapter == "systemone"
    budgets = plan.budgets or named or BUDGETS[: 1 if smoke or native else None]
    if native and any(budgets):
        raise LvwbError("A native decision model has no thinking budget.", "Leave the budgets out.")
    tracks = [_track(budget, items, file, plan) for budget in budgets]
    tracks[0] = dataclasses.replace(tracks[0], conclude=thinking_gains)
    workload = workload_of(
        tracks,
        file.record,
        pinned=file.pinned,
        protocol="JF100 v0.2",
        instruction=whose_instruction(plan.system_prompt),
    )
    return dataclasses.replace(workload, notices=_notices(file))


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    file = open_items(plan.data, progress)
    first, sets = file.items[0], Counter(item.domain for item in file.items)
    return DataReport(
        name=file.record.name,
        revision=file.record.revision,
        fingerprint=fingerprint(sorted(item.content_hash() for item in file.items)),
        answer_types=dict(Counter(item.difficulty for item in file.items)),
        sets={track.name: dict(sets) for track in JF100.tracks},
        notices=_notices(file),
        sample_prompt="\n\n".join(turn.content for turn in chat_request(first, 0, 0).messages),
        sample_answer=first.answer,
    )


def _track(budget: int, items: Sequence[Item], file: ItemFile, plan: Plan) -> Track:
    prompt, name = plan.system_prompt, track_name(budget)
    condition = Condition(budget=budget, system_prompt=prompt, items_in_file=len(file.items))
    whole = len(items) == len(file.items)
    reference = published(budget) if whole and file.record.source == "official" else {}
    words = [file.record.name, "" if whole or plan.limit else plan.profile]
    if upstreams := whose_instruction(prompt) == "upstream":
        plan = replace(plan, system_prompt="")
        words.append("upstream's instruction")

    def asked(needs: Capability, attempt: Callable[[Item], Attempt]) -> Track:
        tasks = tuple(Task(i.domain, i.id, i.content_hash(), partial(attempt, i)) for i in items)
        return Track(
            name=name,
            needs=needs,
            unit="item",
            tasks=tasks,
            board=board_for(name, tasks, plan, *words, protocol=upstreams),
            summarise=partial(summarise, reference=reference),
        )

    if budget:
        return asked("think, then follow a schema", condition.in_text)
    natively = asked("decide natively", condition.natively)
    if plan.adapter == "systemone":
        return natively
    return with_fallbacks([asked("follow schemas", condition.in_text), natively])


def _notices(file: ItemFile) -> tuple[str, ...]:
    if file.record.source == "official":
        return ()
    return ("These are custom items, so the scores do not compare with the published JF100 ones.",)
