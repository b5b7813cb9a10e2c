"""Sets an S1MB category up as one track."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial

from msgspec.structs import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Capability
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import listed
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.suites.base import Attempt, DataReport, Task, Track, Workload
from lvwb_tui.suites.picking import board_for, grouped, with_fallbacks, workload_of
from lvwb_tui.suites.s1mb import asking, metrics
from lvwb_tui.suites.s1mb.asking import Benchmark, Part
from lvwb_tui.suites.s1mb.catalogue import BENCHMARKS, NO_IMAGES
from lvwb_tui.suites.s1mb.release import Category, Definition, open_category
from lvwb_tui.suites.s1mb.summary import summarise

_ADAPTERS: dict[str, tuple[Capability, Callable[[Sequence[Part]], Attempt]]] = {
    "logprobs": ("decide", asking.by_logprobs),
    "systemone": ("decide natively", asking.natively),
}


def load_workload(plan: Plan, progress: Progress) -> Workload:
    category = _open(plan, progress)
    parts, absent = _parts(category, plan)
    cases = grouped(parts, lambda p: f"{p.benchmark.definition.subset}/{p.case.id}").values()
    hashes = [fingerprint([part.content_hash() for part in case]) for case in cases]

    def asked_by(adapter: str) -> Track:
        needs, attempt = _ADAPTERS[adapter]
        tasks = tuple(
            Task(case[0].benchmark.definition.subset, case[0].case.id, key, partial(attempt, case))
            for case, key in zip(cases, hashes, strict=True)
        )
        name, version = category.record.name, asking.PROMPT_VERSION
        board = board_for("s1mb", tasks, plan, name, protocol=version)
        return Track(
            name="s1mb", needs=needs, unit="case", tasks=tasks, board=board, summarise=summarise
        )

    ways = [asked_by(adapter) for adapter in _ADAPTERS if plan.adapter in ("auto", adapter)]
    workload = workload_of(
        [with_fallbacks(ways)],
        category.record,
        pinned=category.pinned,
        protocol="S1MB 1",
        category=category.id,
        dataset=category.repo,
        prompt_version=asking.PROMPT_VERSION,
    )
    return dataclasses.replace(workload, absent_sets=absent, notices=category.notices)


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    category = _open(plan, progress)
    parts, absent = _parts(category, replace(plan, configs=(), limit=0))
    case = parts[0].case
    ask, target = asking.text_ask(case.state, case.decisions[0]), case.decisions[0].target
    menu = "".join(f"(label) {option}\n" for option in ask.menu)
    return DataReport(
        name=category.record.name,
        revision=category.record.revision,
        fingerprint=fingerprint(sorted(part.content_hash() for part in parts)),
        answer_types=dict(Counter(d.type for part in parts for d in part.case.decisions)),
        sets={"s1mb": dict(Counter(part.benchmark.definition.id for part in parts))},
        not_applicable=absent,
        notices=category.notices,
        sample_prompt=f"{ask.messages[0].content}{menu}\n{ask.closing}",
        sample_answer=max(target, key=target.__getitem__),
    )


def _open(plan: Plan, progress: Progress) -> Category:
    small = plan.profile == "smoke" and set(plan.configs) <= set(BENCHMARKS["smoke-v1"])
    usual = "smoke-v1" if small else "english-v1"
    return open_category(usual if plan.data in ("", "auto") else plan.data, progress)


def _parts(category: Category, plan: Plan) -> tuple[list[Part], dict[str, str]]:
    for name in set(plan.configs) - set(category.benchmarks):
        near = get_close_matches(name, category.benchmarks, cutoff=0.4) or category.benchmarks
        raise LvwbError(f"{category.id} has no benchmark {name!r}.", f"It has {listed(near)}.")
    boxes = sum(definition.task == "box" for definition in category.defined.values())
    parts: list[Part] = []
    absent = {}
    for name in (name for name in category.benchmarks if name in (plan.configs or [name])):
        if category.release.needs_images(definition := category.definition(name)):
            absent[name] = NO_IMAGES
        else:
            size = len(category.benchmarks) - boxes
            parts += _benchmark_parts(category, definition, size, plan.limit)
    if not parts:
        raise LvwbError(f"Every chosen benchmark is N/A: {NO_IMAGES}.", "Choose others.")
    return parts, absent


def _benchmark_parts(
    category: Category, definition: Definition, size: int, limit: int
) -> Iterator[Part]:
    cases = category.release.cases(definition)
    base = metrics.baselines(definition.task, [d for case in cases for d in case.decisions])
    benchmark = Benchmark(definition=definition, baselines=base, category_size=size)
    asked = cases[: limit or None]
    unasked = {case.id: case.input_hash for case in cases[len(asked) :]}
    return (Part(benchmark, case, {} if place else unasked) for place, case in enumerate(asked))
