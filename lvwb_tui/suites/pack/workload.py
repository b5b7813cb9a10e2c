"""Sets a pack's cases up as a track, and describes the pack and its weak cases."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from lvwb_tui import sandbox
from lvwb_tui.data.media_folder import MissingMedia, UnusableMedia
from lvwb_tui.data.placeholders import described
from lvwb_tui.drawings.smf import OWN_PICTURES
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.evaluators.base import CannotMark
from lvwb_tui.evaluators.checking import runs_code, why_not
from lvwb_tui.evaluators.registry import is_plug_in
from lvwb_tui.evaluators.rubric import JUDGED, NEEDS_A_JUDGE, NeedsJudge
from lvwb_tui.exchange import media_of, needed_for
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import counted, not_applicable_lines
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.suites.base import DataReport, Task, Track, Workload
from lvwb_tui.suites.pack import marking, performance
from lvwb_tui.suites.pack.capabilities import DETECTED, Manifest, makes_media, read_manifest
from lvwb_tui.suites.pack.cases import Case, Pack, Placed, open_pack
from lvwb_tui.suites.pack.file_tasks import marking as file_marking
from lvwb_tui.suites.pack.file_tasks.attempt import file_task
from lvwb_tui.suites.pack.file_tasks.task import FILE_TASK
from lvwb_tui.suites.pack.marking import case_hash, expectation, judge
from lvwb_tui.suites.pack.media import GENERATOR, loaded
from lvwb_tui.suites.pack.plug_ins import plug_in_notices, with_plug_ins
from lvwb_tui.suites.pack.suite import SMOKE_CASES, SMOKE_TOKENS
from lvwb_tui.suites.picking import board_for, picked, workload_of

_MOST_FAULTS = 5


def load_workload(plan: Plan, progress: Progress) -> Workload:
    pack, smoke = open_pack(plan.data), plan.profile == "smoke"
    manifest = read_manifest(plan.manifest) if plan.manifest else None
    able, absent, notices = _sorted_out(_filtered(pack, plan), plan, manifest)
    timed, untimed = performance.speed_cases([one.case for one in able], plan)
    absent |= untimed
    cases = picked(
        [one.case for one in able if not one.case.is_timed],
        lambda case: case.category,
        (),
        plan.limit or (SMOKE_CASES if smoke else 0),
    )
    if not (cases or timed):
        reasons = (
            " ".join([*not_applicable_lines(absent), *notices])
            or "None has that category and difficulty."
        )
        raise LvwbError(f"No chosen case can run. {reasons}", "Choose other cases.")
    if plan.run_code and any(runs_code(c.evaluator) or c.evaluator == FILE_TASK for c in cases):
        sandbox.prepare(progress)
    if smoke:
        cases = [replace(case, max_tokens=min(case.max_tokens, SMOKE_TOKENS)) for case in cases]
    names = plan.tracks or ("pack",)
    workload = workload_of(
        [_track(name, cases, pack, plan, overridden=bool(manifest)) for name in names if cases]
        or [performance.unscored_track(names[0], timed, plan, pack.record.name)],
        pack.record,
        pinned=pack.pinned,
        protocol="smf-bench format",
        manifest=manifest.model_id if manifest else "",
    )
    notices = [*pack.doubts, *notices, *_drawn_notices(cases), *plug_in_notices(cases)]
    return dataclasses.replace(
        workload, absent_sets=absent, notices=tuple(notices), speed_cases=timed
    )


def _sorted_out(
    cases: Sequence[Placed], plan: Plan, manifest: Manifest | None = None
) -> tuple[list[Placed], dict[str, str], list[str]]:
    """Return the cases that can run, with their media; why the others cannot; and notices."""
    able, absent, faults = [], {}, []
    for one in cases:
        try:
            if not (reason := _why_not_run(one.case, plan)):
                one = dataclasses.replace(one, case=loaded(one))
        except UnusableMedia as fault:
            reason = "its media are missing" if isinstance(fault, MissingMedia) else str(fault)
            faults.append(f"{one.place}: {one.case.id} is N/A, as {fault}.")
        if not reason and (lacking := manifest and manifest.lacks(one.case.required)):
            reason = f"the manifest does not declare {lacking[0]}"
        if reason:
            absent[one.case.id] = reason
        else:
            able.append(one)
    if len(faults) > _MOST_FAULTS:
        more = counted(len(faults) - _MOST_FAULTS, "more case")
        faults[_MOST_FAULTS:] = [f"The media of {more} cannot be used either."]
    return able, absent, faults


def _why_not_run(case: Case, plan: Plan) -> str:
    """Return why no model can run this case, or an empty string."""
    if case.is_timed:
        return performance.why_not_timed(case)
    if reason := why_not(case.evaluator, case.expected, case.metadata, run_code=plan.run_code):
        return reason
    if case.evaluator == JUDGED and not plan.judge:
        return NEEDS_A_JUDGE
    return "lvwb takes only text from a model" if makes_media(case.required) else ""


def _drawn_notices(cases: Sequence[Case]) -> list[str]:
    if not (drawn := sum(bool(case.metadata.get(GENERATOR)) for case in cases)):
        return []
    return [
        f"smf-bench publishes no pictures, so {OWN_PICTURES} are shown in "
        f"{counted(drawn, 'case')}. Those scores do not compare with published ones."
    ]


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
        if case.evaluator == FILE_TASK:
            return file_task(name, case, request, run_code=plan.run_code, detect=not overridden)
        attempt = partial(marking.attempt, name, case)
        senses = needed_for(media_of(request))
        plain = Task(case.category, case.id, case_hash(case), partial(attempt, request), senses)
        plain = dataclasses.replace(plain, judged=case.evaluator == JUDGED)
        if not overridden:
            needs = {DETECTED[wanted]: None for wanted in case.required if wanted in DETECTED}
            return dataclasses.replace(plain, needs=tuple(dict.fromkeys(senses) | needs))
        if not case.tools:
            return plain
        told = partial(attempt, marking.with_tools_in_prompt(request))
        otherwise = dataclasses.replace(plain, attempt=told)
        return dataclasses.replace(plain, needs=(*senses, "call tools"), otherwise=otherwise)

    tasks = tuple(map(task, cases))
    seed = f"seed {plan.seed}" if plan.seed else ""
    drawn = f"on {OWN_PICTURES}" if _drawn_notices(cases) else ""
    words = pack.record.name, plan.profile, plan.difficulty, seed, drawn
    # Only a file task is asked differently with --run-code, so no other board moves.
    scripts = "with Python" * (plan.run_code and any(c.evaluator == FILE_TASK for c in cases))
    protocol = (plan.seed, scripts) if scripts else plan.seed
    return Track(
        name=name,
        needs="generate",
        unit="case",
        tasks=tasks,
        board=with_plug_ins(
            board_for(name, tasks, plan, *words, scripts, protocol=protocol), cases
        ),
        summarise=marking.summarise,
        provisional="before the judge's marking" if any(t.judged for t in tasks) else "",
    )


def describe_data(plan: Plan, progress: Progress) -> DataReport:
    pack = open_pack(plan.data)
    able, absent, faults = _sorted_out(pack.cases, plan)
    cases = {one.case.id: one.case for one in (*pack.cases, *able)}
    weak = [f"{one.place}: {one.case.id} {flaw}." for one in able for flaw in _weaknesses(one.case)]
    weak += plug_in_notices([one.case for one in able])
    first = (able or pack.cases)[0].case
    return DataReport(
        name=pack.record.name,
        revision="",
        fingerprint=fingerprint(sorted(map(case_hash, cases.values()))),
        answer_types=dict(Counter(one.case.evaluator for one in pack.cases)),
        sets={"pack": dict(Counter(one.case.category for one in pack.cases))},
        not_applicable=absent,
        notices=[*pack.doubts, *faults, *_drawn_notices([one.case for one in able]), *weak],
        sample_prompt="\n\n".join(described(turn)["content"] for turn in first.turns),
        sample_answer=expectation(first),
    )


def _weaknesses(case: Case) -> Iterator[str]:
    """Yield the ways in which a case's check could mark a reply wrongly."""
    if case.is_timed:
        return
    if case.evaluator == FILE_TASK:
        yield from file_marking.weaknesses(case)
        return
    if runs_code(case.evaluator):
        return
    try:
        if judge(case, "").passed:
            yield "passes on an empty reply"
        elif judge(case, case.turns[-1].content).passed:
            yield "passes on an echo of its prompt"
    except NeedsJudge:
        return
    except CannotMark as error:
        slow = "has a pattern that is too slow on its own prompt"
        yield f"cannot be marked: {error}".rstrip(".") if is_plug_in(case.evaluator) else slow
    if case.evaluator == "regex_match" and str(case.expected).startswith(r"\b-"):
        yield r"puts \b before a minus sign, which a negative number cannot match"
