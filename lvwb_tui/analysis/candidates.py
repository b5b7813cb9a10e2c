"""The models of a race or a sweep: from patterns and quants to plans, names and a command."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lvwb_tui.analysis.compare.paired import DEFAULT_MARGIN
from lvwb_tui.analysis.criterion import AUTO
from lvwb_tui.analysis.wordings import compares_prompts, value_names, without_wording, wording_names
from lvwb_tui.errors import LvwbError
from lvwb_tui.metrics import Metric
from lvwb_tui.models.choice import ModelChoice, names_a_server
from lvwb_tui.models.reference import normal_quant
from lvwb_tui.models.selection import UNQUANTISED
from lvwb_tui.naming import short_name
from lvwb_tui.option_values import option_text
from lvwb_tui.plan import DEFAULTS, Plan, command_line, flag_of, shell_line
from lvwb_tui.records import ModelRecord
from lvwb_tui.run.plans import check_plan, model_choice
from lvwb_tui.suites.registry import find_suite

_LATER_PART = re.compile(r"-(?!00001)\d{5}-of-\d{5}\.gguf$", re.IGNORECASE)


def expand_patterns(references: Sequence[str]) -> list[str]:
    """Expand patterns, which Windows shells leave, and put checkpoint-200 before -1000."""
    found = [match for reference in references for match in _matches(reference)]
    if all(map(os.path.exists, found)) and found == sorted(found):
        found.sort(key=_natural)  # as it looks when a shell has expanded the pattern
    whole = [path for path in found if not _LATER_PART.search(path)]
    return whole or found


def with_quants(plans: Sequence[Plan]) -> list[Plan]:
    """Make a plan for each quant in a comma list, or on a server for each model in one."""
    spread = []
    for plan in plans:
        quants = [normal_quant(name) for name in plan.quant.split(",") if name.strip()]
        if names_a_server(model_choice(plan)):
            names = plan.server_model.split(",")
            spread += [replace(plan, quant="", server_model=name.strip()) for name in names]
        else:
            spread += [replace(plan, quant=quant) for quant in quants or [""]]
    return list(dict.fromkeys(spread))


def plan_name(plan: Plan) -> str:
    return " ".join(filter(None, (plan.model, plan.server_model, plan.file, plan.quant)))


def check_candidate(plan: Plan) -> None:
    check_plan(plan)
    marks_of(plan.suite)


def marks_of(suite: str) -> Metric:
    """Return the share right that a race or a sweep goes by. Raise if the suite has none."""
    if not (marks := find_suite(suite).marks):
        raise LvwbError(
            f"This counts right answers, and {suite}'s own score can go the other way.",
            "Run each model, then use `lvwb leaderboard` and `lvwb compare`.",
        )
    return marks


def candidate_names(plans: Sequence[Plan]) -> list[str]:
    """Return the shortest kind of name that tells these plans apart."""
    if compares_prompts(plans):
        bare = list(map(without_wording, plans))
        distinct = list(dict.fromkeys(bare))
        models = candidate_names(distinct) if len(distinct) > 1 else [""]
        pairs = zip(bare, wording_names(plans), strict=True)
        return [" + ".join(filter(None, (models[distinct.index(p)], name))) for p, name in pairs]
    full = [plan_name(plan) for plan in plans]
    one_model = len({plan.model for plan in plans}) == 1 and all(plan.quant for plan in plans)
    kinds = [
        *([[plan.quant for plan in plans]] if one_model else []),
        *([plan_name(_shortened(plan, parts)) for plan in plans] for parts in (1, 2)),
        full,
        [f"{name} ({place})" for place, name in enumerate(full, 1)],
    ]
    return next(names for names in kinds if len(set(names)) == len(names))


def are_quants_of_one_model(runs: Sequence[tuple[Plan, ModelRecord]]) -> bool:
    """Tell whether the quants all differ, and nothing else does in the models' names."""
    quants = {model.quant for _, model in runs}
    if not (all(quants) and 1 < len(quants) == len(runs)):
        return False

    def name(plan: Plan) -> str:
        whole = "/".join([plan.model, plan.revision, plan.subfolder, plan.file, plan.server_model])
        return re.sub(rf"{'|'.join(map(re.escape, spellings))}|[\W_]", "", whole.upper())

    spellings = sorted({*quants, *UNQUANTISED, "FP16", "FP32"}, key=len, reverse=True)
    return len({name(plan) for plan, _ in runs}) == 1


def short_names(plans: Sequence[Plan], models: Sequence[ModelRecord | None]) -> list[str]:
    """Name the models as every screen does. Only those whose names collide get a longer one.

    A model that has not been opened is None.
    """
    if compares_prompts(plans):
        known = {without_wording(p): model for p, model in zip(plans, models, strict=True) if model}
        bare = list(dict.fromkeys(map(without_wording, plans)))
        names = short_names(bare, list(map(known.get, bare))) if len(bare) > 1 else [""]
        pairs = zip(map(without_wording, plans), wording_names(plans, shown=True), strict=True)
        return [" + ".join(filter(None, (names[bare.index(p)], name))) for p, name in pairs]
    longer = candidate_names(plans)
    shorts = list(map(_short_name, plans, models))
    names = [s if shorts.count(s) == 1 else name for s, name in zip(shorts, longer, strict=True)]
    return names if len(set(names)) == len(names) else longer


def study_command(verb: str, plans: Sequence[Plan], *more: str) -> str:
    """Write the command for these plans, or nothing if one set of flags cannot give them."""
    if compares_prompts(plans):
        return _prompts_command(verb, plans, *more)
    models = list(dict.fromkeys(map(plan_reference, plans)))
    quants = ",".join(dict.fromkeys(plan.quant for plan in plans))
    shared = {
        replace(plan, model="_", quant=quants, file="", target_precision=0.0) for plan in plans
    }
    if len(shared) != 1 or any(plan.file and plan_reference(plan) == plan.model for plan in plans):
        return ""
    plan = shared.pop()
    again = with_quants([replace(plan, model=model) for model in models])
    if {(p.model, p.quant) for p in again} != {(plan_reference(p), p.quant) for p in plans}:
        return ""
    if verb == "race":  # its default profile is not a run's
        said = "profile" in msgspec.to_builtins(plan)
        more = more if said else ("--profile", plan.profile, *more)
    flags = command_line(plan).removeprefix("lvwb run _")
    return f"{shell_line(['lvwb', verb, *models])}{flags} {shell_line([*more])}".rstrip()


def study_flags(by: str, margin: float = DEFAULT_MARGIN) -> list[str]:
    """Write the flags of a race or a sweep that are no part of its plans."""
    flags = [] if by == AUTO else ["--by", by]
    return flags if margin == DEFAULT_MARGIN else [*flags, "--margin", f"{margin:g}"]


def plan_reference(plan: Plan) -> str:
    """Return the model's reference, with its file where a reference can hold one."""
    if plan.file and Path(plan.model).is_dir():
        return str(Path(plan.model, plan.file))
    is_repo = re.fullmatch(r"[\w.-]+/[\w.-]+", plan.model)
    return f"{plan.model}:{plan.file}" if plan.file and is_repo else plan.model


def _prompts_command(verb: str, plans: Sequence[Plan], *more: str) -> str:
    varied = value_names(plans)
    words: list[str] = []
    for name, values in varied.items():
        for value in [option_text(list(values))] if name == "shots" else values:
            flag = flag_of(name)
            words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    bare = [replace(plan, **{name: getattr(DEFAULTS, name) for name in varied}) for plan in plans]
    return study_command(verb, list(dict.fromkeys(bare)), *words, *more)


def _short_name(plan: Plan, model: ModelRecord | None) -> str:
    if model:
        return short_name(model.label)
    if names_a_server(model_choice(plan)):
        return short_name(plan.server_model) or plan.model
    return short_name(f"{plan.file or _shortened(plan, 1).model} · GGUF {plan.quant}")


def _shortened(plan: Plan, parts: int) -> Plan:
    if names_a_server(model_choice(plan)):
        return plan
    return replace(plan, model="/".join(re.split(r"[/\\]", plan.model.rstrip("/\\"))[-parts:]))


def _matches(reference: str) -> list[str]:
    is_address = "://" in reference or names_a_server(ModelChoice(reference=reference))
    if is_address or not re.search(r"[*?\[]", reference) or os.path.lexists(reference):
        return [reference]
    paths = glob.glob(os.path.expanduser(reference), recursive=True)  # noqa: PTH111, PTH207
    if models := [p for p in paths if Path(p).is_dir() or p.lower().endswith(".gguf")]:
        return sorted(models, key=_natural)
    raise LvwbError(
        f"No GGUF file or model folder matches {reference}.", "Check the pattern and the folder."
    )


def _natural(text: str) -> list[str | int]:
    parts = re.split(r"(\d+)", text)
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(parts)]
