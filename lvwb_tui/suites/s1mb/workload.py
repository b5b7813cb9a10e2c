"""Sets an S1MB category up as one track, and a second one for its Box benchmarks."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial

from msgspec.structs import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Capability, needed_for
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import listed
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import TrackResult
from lvwb_tui.suites.base import Attempt, DataReport, Predictions, Task, Track, Workload
from lvwb_tui.suites.picking import board_for, grouped, with_fallbacks, workload_of
from lvwb_tui.suites.s1mb import asking, box_track, metrics, summary
from lvwb_tui.suites.s1mb.asking import Benchmark, Part
from lvwb_tui.suites.s1mb.assets import prepared_pictures
from lvwb_tui.suites.s1mb.catalogue import BENCHMARKS, BOX_TRACK, is_general
from lvwb_tui.suites.s1mb.release import Category, Definition, open_category

Asking = Callable[[Sequence[Part]], Attempt]
SMOKE_CASES = 3  # of each benchmark with pictures, as upstream's smoke check takes
_ADAPTERS: dict[str, tuple[Capability, Asking]] = {
    "logprobs": ("decide", asking.by_logprobs),
    "systemone": ("decide natively", asking.natively),
}


def load_workload(plan: Plan, progress: Progress) -> Workload:
    category = _open(plan, progress)
    parts = _with_pictures(_parts(category, plan), category, progress)
    by_track = grouped(parts, lambda part: _track_of(part.benchmark.definition))
    is_smoke = not plan.limit and any(part.unasked for part in parts)
    words = category.record.name, "smoke" if is_smoke else ""

    def track(name: str, needs: Capability, attempt: Asking) -> Track:
        tasks = _tasks(by_track[name], attempt)
        board = board_for(name, tasks, plan, *words, protocol=asking.PROMPT_VERSION)
        summarise = box_track.summarise if name == BOX_TRACK else summary.summarise
        return Track(
            name=name, needs=needs, unit="case", tasks=tasks, board=board, summarise=summarise
        )

    tracks = []
    if "s1mb" in by_track:
        ways = [way for name, way in _ADAPTERS.items() if plan.adapter in ("auto", name)]
        tracks.append(with_fallbacks([track("s1mb", *way) for way in ways]))
    if BOX_TRACK in by_track:
        tracks.append(track(BOX_TRACK, "follow schemas", box_track.attempt))
    workload = workload_of(
        tracks,
        category.record,
        pinned=category.pinned,
        protocol="S1MB 1",
        category=category.id,
        dataset=category.repo,
        prompt_version=asking.PROMPT_VERSION,
    )
    return dataclasses.replace(workload, notices=category.notices)


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    category = _open(plan, progress)
    parts = _parts(category, replace(plan, configs=(), limit=0, profile="standard"))
    prompt, answer = _sample(parts[0])
    by_track = grouped(parts, lambda part: _track_of(part.benchmark.definition))
    return DataReport(
        name=category.record.name,
        revision=category.record.revision,
        fingerprint=fingerprint(sorted(part.content_hash() for part in parts)),
        answer_types=dict(Counter(d.type for part in parts for d in part.case.decisions)),
        sets={
            name: dict(Counter(part.benchmark.definition.id for part in own))
            for name, own in by_track.items()
        },
        notices=category.notices,
        sample_prompt=prompt,
        sample_answer=answer,
    )


def rescore(predictions: Predictions) -> TrackResult:
    is_box = predictions[0].track == BOX_TRACK
    return box_track.rescore(predictions) if is_box else summary.rescore(predictions)


def _sample(part: Part) -> tuple[str, str]:
    """Return a case's first prompt and its answer, without reading its pictures."""
    decision = part.case.decisions[0]
    target, names = decision.target, "".join(f"{n}:(picture)\n" for n in part.case.pictures)
    if decision.type == "box":
        prompt = box_track.request_for(part, decision).messages[0].content
        return names + prompt, box_track.described(target)
    ask = asking.text_ask(part, decision)
    menu = "".join(f"(label) {option}\n" for option in ask.menu)
    prompt = f"{names}{ask.messages[0].content}{menu}\n{ask.closing}"
    return prompt, max(target, key=target.__getitem__)


def _tasks(parts: Sequence[Part], attempt: Asking) -> tuple[Task, ...]:
    cases = grouped(parts, lambda part: f"{part.benchmark.definition.subset}/{part.case.id}")
    return tuple(
        Task(
            case[0].benchmark.definition.subset,
            case[0].case.id,
            fingerprint([part.content_hash() for part in case]),
            partial(attempt, case),
            needed_for(picture.media for picture in case[0].shown.values()),
        )
        for case in cases.values()
    )


def _with_pictures(parts: Sequence[Part], category: Category, progress: Progress) -> list[Part]:
    wanted = (picture for part in parts for picture in part.case.pictures.values())
    ready = prepared_pictures(category.release, wanted, progress)
    return [
        dataclasses.replace(part, shown={name: ready[p] for name, p in part.case.pictures.items()})
        for part in parts
    ]


def _track_of(definition: Definition) -> str:
    return BOX_TRACK if definition.task == "box" else "s1mb"


def _open(plan: Plan, progress: Progress) -> Category:
    small = plan.profile == "smoke" and set(plan.configs) <= set(BENCHMARKS["smoke-v1"])
    usual = "smoke-v1" if small else "english-v1"
    return open_category(usual if plan.data in ("", "auto") else plan.data, progress)


def _parts(category: Category, plan: Plan) -> list[Part]:
    for name in set(plan.configs) - set(category.benchmarks):
        near = get_close_matches(name, category.benchmarks, cutoff=0.4) or category.benchmarks
        raise LvwbError(f"{category.id} has no benchmark {name!r}.", f"It has {listed(near)}.")
    leaving_box = "--exclude-box" if plan.exclude_box else "--tracks s1mb" if plan.tracks else ""
    chosen = (name for name in category.benchmarks if name in (plan.configs or [name]))
    parts = [
        part
        for definition in map(category.definition, chosen)
        if not (leaving_box and definition.task == "box")
        for part in _benchmark_parts(category, definition, plan)
    ]
    if not parts:
        raise LvwbError(
            f"{leaving_box} leaves none of the chosen benchmarks of {category.id}.",
            "Leave it out, or choose benchmarks that are not Box.",
        )
    return parts


def _benchmark_parts(category: Category, definition: Definition, plan: Plan) -> Iterator[Part]:
    cases = category.release.cases(definition)
    base = metrics.baselines(definition.task, [d for case in cases for d in case.decisions])
    boxes = [name for name, other in category.defined.items() if other.task == "box"]
    size, general = len(category.benchmarks) - len(boxes), 0
    if definition.task == "box":
        size, general = len(boxes), sum(map(is_general, boxes))
    benchmark = Benchmark(
        definition=definition, baselines=base, category_size=size, general_size=general
    )
    is_smoke = plan.profile == "smoke" and cases[0].pictures
    asked = cases[: plan.limit or (SMOKE_CASES if is_smoke else None)]
    unasked = {case.id: case.input_hash for case in cases[len(asked) :]}
    return (Part(benchmark, case, {} if place else unasked) for place, case in enumerate(asked))
