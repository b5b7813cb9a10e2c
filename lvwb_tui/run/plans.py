"""Checks a plan against its suite and model, and works out what each of them needs from it."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.engines.registry import check_backend
from lvwb_tui.errors import LvwbError, UnknownColumns
from lvwb_tui.files import add_notice, collected_notices, existing_path, expand
from lvwb_tui.media import not_storing
from lvwb_tui.models.address import JUDGE_KEY, MODEL_KEY, judge_without_key, without_key
from lvwb_tui.models.choice import ModelChoice, check_source, names_a_server
from lvwb_tui.models.presets import find_preset
from lvwb_tui.options import Group
from lvwb_tui.plan import (
    DEFAULTS,
    OPTIONS,
    USUAL_PARALLEL,
    WORDING,
    Plan,
    check_options,
    flag_of,
    options_in,
    recorded_settings,
)
from lvwb_tui.progress import Progress
from lvwb_tui.run.pictures import with_picture_options
from lvwb_tui.run.text_options import read_chat_template, read_file_or_text
from lvwb_tui.store.preferences import find_user_preset
from lvwb_tui.suites.base import DataReport, Workload
from lvwb_tui.suites.registry import better_suite, check_for_suite, find_suite

_CHOICE_FIELDS = options_in(Group.MODEL)
MODEL_FIELDS = ("model", *_CHOICE_FIELDS)


def check_plan(plan: Plan) -> None:
    """Raise for the mistakes that need no download to find."""
    if not plan.model.strip():
        raise LvwbError("No model is named.", "`lvwb models` lists some to try.")
    check_settings(plan)
    check_source(model_choice(plan))


def check_settings(plan: Plan) -> None:
    """Check everything but the model."""
    check_options(plan)
    check_backend(plan.backend)
    _markers(plan.thinking_markers)
    check_for_suite(suite_plan(plan))
    if plan.judge:
        try:
            check_source(model_choice(judge_plan(plan)))
        except LvwbError as error:
            step = error.next_step.replace(MODEL_KEY, JUDGE_KEY)
            raise LvwbError(f"The judge cannot be used. {error.cause}", step) from None


def judge_plan(plan: Plan) -> Plan:
    """Return the plan that opens a run's judge. Only the use of the machine is the run's."""
    saved = find_user_preset(plan.judge) or Plan(model=plan.judge)
    own = (*MODEL_FIELDS, "chat_template", "thinking_markers")
    judge = replace(DEFAULTS, parallel=plan.parallel, **{n: getattr(saved, n) for n in own})
    if names_a_server(model_choice(judge)):
        return judge
    return replace(judge, threads=plan.threads, cpu=plan.cpu)


def model_choice(plan: Plan) -> ModelChoice:
    return ModelChoice(reference=plan.model, **{f: getattr(plan, f) for f in _CHOICE_FIELDS})


def with_model(plan: Plan, choice: ModelChoice) -> Plan:
    chosen = {field: getattr(choice, field) for field in _CHOICE_FIELDS}
    return replace(plan, model=without_key(choice.reference), **chosen)


def suite_plan(plan: Plan) -> Plan:
    """Return the part of a plan that decides what is asked, with its text files read."""
    asked = {name: getattr(plan, name) for name in options_in(Group.ITEMS, Group.PROTOCOL)}
    for name, value in asked.items():
        if name == "chat_template":
            asked[name] = read_chat_template(value)
        elif name == "judge":
            asked[name] = judge_without_key(value)
        elif OPTIONS[name].path == "file or text":
            asked[name] = read_file_or_text(flag_of(name), value).strip()
    if not plan.tracks and (preset := find_preset(plan.model)) and preset.kind == "decision":
        asked["tracks"] = find_suite(plan.suite).decision_tracks
    return replace(Plan(model=""), **asked | {"budgets": tuple(sorted(set(plan.budgets)))})


def load_workload(plan: Plan, progress: Progress) -> Workload:
    """Have the plan's suite read its items, and add the plan's options to its settings."""
    progress("Reading the data", 0, 0)
    with collected_notices() as notices, _advised(plan):
        asked = suite_plan(plan)
        workload = find_suite(plan.suite).hooks().load(asked, progress)
    settings = {**workload.settings, **recorded_settings(asked)}
    if plan.judge and not any(track.is_judged() for track in workload.tracks):
        del settings["judge"]
        notices = [*notices, "No chosen case has a rubric, so --judge changes nothing."]
    workload = dataclasses.replace(
        workload, settings=settings, notices=(*notices, *workload.notices)
    )
    return with_picture_options(workload, asked)


@not_storing()
def describe_data(plan: Plan, progress: Progress) -> DataReport | None:
    """Have the plan's suite say what it understands of the data, if it can."""
    if not (describe := find_suite(plan.suite).hooks().describe):
        return None
    with collected_notices() as notices, _advised(plan):
        report = describe(suite_plan(plan), progress)
    return dataclasses.replace(report, notices=[*notices, *report.notices])


@contextmanager
def _advised(plan: Plan) -> Iterator[None]:
    """Point to a suite that fits the data better, whether or not this one can read it."""
    try:
        yield
    except LvwbError as error:
        if better := better_suite(plan):
            raise LvwbError(error.cause, f"{better[1]}\nOr else: {error.next_step}") from None
        if isinstance(error, UnknownColumns):
            hint = (
                "For texts and their classes, use --suite classify --columns text=NAME,label=NAME."
            )
            raise LvwbError(error.cause, f"{error.next_step} {hint}") from None
        raise
    if better := better_suite(plan):
        add_notice(better[1])


def with_suite(plan: Plan, name: str) -> Plan:
    """Switch to another suite, and drop the choices that belonged to the old one."""
    suite = find_suite(name)
    dropped = (*suite.not_taken(), "data", "tracks", "configs", "budgets", *WORDING)
    usual = {field: getattr(DEFAULTS, field) for field in dropped}
    profile = plan.profile if plan.profile in suite.profiles else next(iter(suite.profiles))
    return plan if name == plan.suite else replace(plan, suite=name, profile=profile, **usual)


def for_better_suite(plan: Plan) -> Plan | None:
    """Return the plan moved to a suite that fits its data better, if there is one."""
    if not (better := better_suite(plan)):
        return None
    kept = ("data", *(name for name in WORDING if name in find_suite(better[0]).takes))
    return replace(with_suite(plan, better[0]), **{name: getattr(plan, name) for name in kept})


def engine_options(plan: Plan) -> EngineOptions:
    return EngineOptions(
        parallel=plan.parallel or USUAL_PARALLEL,
        may_widen=not plan.parallel,
        threads=plan.threads,
        cpu=plan.cpu,
        thinking_markers=_markers(plan.thinking_markers),
        chat_template=read_chat_template(plan.chat_template),
        needs=find_suite(plan.suite).needs,
        mmproj=plan.mmproj,
        image_tokens=plan.image_tokens,
    )


def mode(plan: Plan) -> str:
    preset = find_preset(plan.model)
    return plan.mode or (preset.mode if preset else "general")


def anchored(plan: Plan) -> Plan:
    """Make a plan fit to store: its paths are absolute, and its address holds no key."""
    plan = replace(plan, model=without_key(plan.model), judge=judge_without_key(plan.judge))
    named = {name: getattr(plan, name) for name, option in OPTIONS.items() if option.path}
    if plan.judge and (find_preset(plan.judge) or find_user_preset(plan.judge)):
        del named["judge"]
    if not (find_preset(plan.model) or names_a_server(model_choice(plan))):
        named["model"] = plan.model
    if not find_suite(plan.suite).has_named(plan.data):
        named["data"] = plan.data
    found = {key: path for key, text in named.items() if (path := existing_path(text))}
    if plan.out:
        found["out"] = expand(plan.out)
    return replace(plan, **{key: str(path.absolute()) for key, path in found.items()})


def _markers(text: str) -> tuple[str, str] | None:
    match text.split():
        case []:
            return None
        case [opener, closer]:
            return opener, closer
    raise LvwbError(
        "--thinking-markers takes an opener and a closer.", "Write it like '<think> </think>'."
    )
