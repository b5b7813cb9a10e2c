"""Sets a pack's cases up as a track, and describes the pack and its weak cases."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.files import existing_path
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import not_applicable_lines
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.suites.base import DataReport, Task, Track, Workload
from lvwb_tui.suites.pack import marking
from lvwb_tui.suites.pack.capabilities import (
    DETECTED,
    MEDIA_KEYS,
    Manifest,
    needs_media,
    read_manifest,
)
from lvwb_tui.suites.pack.cases import Case, Pack, Placed, open_pack
from lvwb_tui.suites.pack.evaluators import NOT_RUN
from lvwb_tui.suites.pack.marking import case_hash, expectation, judge
from lvwb_tui.suites.pack.suite import SMOKE_CASES
from lvwb_tui.suites.picking import board_for, picked, workload_of

SMOKE_TOKENS = 256


def load_workload(plan: Plan, progress: Progress) -> Workload:
    pack, smoke = open_pack(plan.data), plan.profile == "smoke"
    manifest = read_manifest(plan.manifest) if plan.manifest else None
    chosen = _filtered(pack, plan)
    absent = {one.case.id: why for one in chosen if (why := why_not_run(one, manifest))}
    able = [one.case for one in chosen if one.case.id not in absent]
    cases = picked(
        able, lambda case: case.category, (), plan.limit or (SMOKE_CASES if smoke else 0)
    )
    if not cases:
        reasons = " ".join(not_applicable_lines(absent)) or "None has that category and difficulty."
        raise LvwbError(f"No chosen case can run. {reasons}", "Choose other cases.")
    if smoke:
        cases = [replace(case, max_tokens=min(case.max_tokens, SMOKE_TOKENS)) for case in cases]
    names = plan.tracks or ("pack",)
    workload = workload_of(
        [_track(name, cases, pack, plan, overridden=bool(manifest)) for name in names],
        pack.record,
        pinned=pack.pinned,
        protocol="smf-bench format",
        manifest=manifest.model_id if manifest else "",
    )
    return dataclasses.replace(workload, absent_sets=absent, notices=tuple(pack.doubts))


def why_not_run(placed: Placed, manifest: Manifest | None = None) -> str:
    """Return why no model can run this case, or an empty string."""
    case = placed.case
    if reason := NOT_RUN.get("performance" if case.dimension == "performance" else case.evaluator):
        return reason
    media = [case.metadata[key] for key in MEDIA_KEYS if case.metadata.get(key)]
    files = [name for entry in media for name in (entry if isinstance(entry, list) else [entry])]
    if not all(existing_path(str(placed.file.parent / str(name))) for name in files):
        return "its media are missing"
    if files or needs_media(_required(case)):
        return "no engine takes or makes images, sound or video yet"
    if lacking := manifest and manifest.lacks(_required(case)):
        return f"the manifest does not declare {lacking[0]}"
    return ""


def _required(case: Case) -> list[str]:
    tools = ["tool_calling"] if case.tools else []
    return [*case.requires_modalities, *case.requires_capabilities, *tools]


def _filtered(pack: Pack, plan: Plan) -> list[Placed]:
    levels = [name.strip() for name in plan.difficulty.split(",") if name.strip()]
    for name in levels:
        check_choice("difficulty", name, dict.fromkeys(one.case.difficulty for one in pack.cases))
    in_sets = picked(pack.cases, lambda one: one.case.category, plan.configs, 0)
    return [one for one in in_sets if not levels or one.case.difficulty in levels]


def _track(name: str, cases: Sequence[Case], pack: Pack, plan: Plan, *, overridden: bool) -> Track:
    def task(case: Case) -> Task:
        request = marking.request_for(
            case,
            thinking=name != "pack",
            seed=plan.seed,
            system_prompt=plan.system_prompt,
        )
        attempt = partial(marking.attempt, name, case)
        plain = Task(case.category, case.id, marking.case_hash(case), partial(attempt, request))
        if not overridden:
            needs = {DETECTED[wanted]: None for wanted in _required(case) if wanted in DETECTED}
            return dataclasses.replace(plain, needs=tuple(needs))
        if not case.tools:
            return plain
        told = partial(attempt, marking.with_tools_in_prompt(request))
        otherwise = dataclasses.replace(plain, attempt=told)
        return dataclasses.replace(plain, needs=("call tools",), otherwise=otherwise)

    tasks = tuple(map(task, cases))
    seed = f"seed {plan.seed}" if plan.seed else ""
    words = pack.record.name, plan.profile, plan.difficulty, seed
    return Track(
        name=name,
        needs="generate",
        unit="case",
        tasks=tasks,
        board=board_for(name, tasks, plan, *words, protocol=plan.seed),
        summarise=marking.summarise,
    )


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    pack = open_pack(plan.data)
    absent = {one.case.id: why for one in pack.cases if (why := why_not_run(one))}
    able = [one for one in pack.cases if one.case.id not in absent]
    weak = [f"{one.place}: {one.case.id} {flaw}." for one in able for flaw in _weaknesses(one.case)]
    first = (able or pack.cases)[0].case
    return DataReport(
        name=pack.record.name,
        revision="",
        fingerprint=fingerprint(sorted(case_hash(one.case) for one in pack.cases)),
        answer_types=dict(Counter(one.case.evaluator for one in pack.cases)),
        sets={"pack": dict(Counter(one.case.category for one in pack.cases))},
        not_applicable=absent,
        notices=[*pack.doubts, *weak],
        sample_prompt="\n\n".join(turn.content for turn in first.turns),
        sample_answer=expectation(first),
    )


def _weaknesses(case: Case) -> Iterator[str]:
    """Yield the ways in which a case's check could mark a reply wrongly."""
    try:
        if judge(case, "").passed:
            yield "passes on an empty reply"
        elif judge(case, case.turns[-1].content).passed:
            yield "passes on an echo of its prompt"
    except TimeoutError:
        yield "has a pattern that is too slow on its own prompt"
    if case.evaluator == "regex_match" and str(case.expected).startswith(r"\b-"):
        yield r"puts \b before a minus sign, which a negative number cannot match"
