"""Sets up the generated pictures as one track."""

from functools import partial

from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.base import Task, Track, Workload
from lvwb_tui.suites.picking import board_for, with_fallbacks, workload_of
from lvwb_tui.suites.pictures.asking import ADAPTERS, PROMPT_VERSION, by_writing
from lvwb_tui.suites.pictures.generator import Picture, generate
from lvwb_tui.suites.pictures.marking import TRACK, summarise
from lvwb_tui.suites.pictures.suite import PROFILE_PICTURES, SETS


def load_workload(plan: Plan, _progress: Progress) -> Workload:
    count = plan.limit or PROFILE_PICTURES[plan.profile]
    sets = [name for name in SETS if name in (plan.configs or SETS)]
    pictures = [picture for name in sets for picture in generate(name, plan.seed, count)]
    name = f"lvwb's pictures, seed {plan.seed}" if plan.seed else "lvwb's pictures"
    ways = []
    for adapter, (needs, _) in ADAPTERS.items():
        if plan.adapter in ("auto", adapter):
            tasks = tuple(_task(picture, adapter) for picture in pictures)
            words = name, "" if plan.limit else plan.profile
            ways.append(
                Track(
                    name=TRACK,
                    needs=needs,
                    unit="picture",
                    tasks=tasks,
                    board=board_for(TRACK, tasks, plan, *words, protocol=PROMPT_VERSION),
                    summarise=summarise,
                )
            )
    data, protocol = DataRecord(source="builtin", name=name), f"lvwb pictures {PROMPT_VERSION}"
    return workload_of([with_fallbacks(ways)], data, pinned="", protocol=protocol)


def _task(picture: Picture, adapter: str) -> Task:
    task = partial(Task, picture.set, picture.id, picture.content_hash)
    if picture.set != "boxes":
        return task(partial(ADAPTERS[adapter][1], picture), ("see",))
    write = partial(by_writing, picture, adapter)
    freely = task(write, ("see", "generate"))
    return task(partial(write, schema=True), (*freely.needs, "follow schemas"), freely)
