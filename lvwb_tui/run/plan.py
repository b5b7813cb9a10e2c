"""Everything that a user chooses for one run."""

import dataclasses
import os
import shlex
import subprocess
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lvwb_tui.engines.base import EngineOptions
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.files import existing_path, read_text
from lvwb_tui.models.choice import ModelChoice, check_source, names_a_server
from lvwb_tui.models.presets import find_preset
from lvwb_tui.suites.base import Selection
from lvwb_tui.suites.registry import check_selection, find_suite, not_taken

MAX_PARALLEL = 64
MAX_THREADS = 512
MAX_ORDERS = 26
MAX_COUNT = 2**31 - 1
_CHOICE_FIELDS = tuple(f.name for f in dataclasses.fields(ModelChoice) if f.name != "reference")
MODEL_FIELDS = ("model", *_CHOICE_FIELDS)


class Plan(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The flags of `lvwb run`, under the same names. Empty values and zeros mean the default.

    Journals and presets store a plan without its defaults, so a default must never change.
    """

    model: str
    quant: str = ""
    file: str = ""
    subfolder: str = ""
    revision: str = ""
    format: str = ""
    backend: str = ""
    server_model: str = ""
    base: str = ""
    dtype: str = ""
    trust_remote_code: bool = False

    suite: str = "lvw"
    data: str = ""
    columns: str = ""
    data_options: str = ""
    profile: str = "standard"
    tracks: tuple[str, ...] = ()
    configs: tuple[str, ...] = ()
    limit: int = 0
    seed: int = 0
    reason_budget: int = 0
    answer_budget: int = 0
    budgets: tuple[int, ...] = ()
    stop_loops: bool = False
    calibrate: bool = False
    option_orders: int = 0
    adapter: str = "auto"
    difficulty: str = ""
    manifest: str = ""
    system_prompt: str = ""  # a file, or the text itself
    chat_template: str = ""  # likewise
    thinking_markers: str = ""  # the opener and the closer, with a space between

    parallel: int = 4
    threads: int = 0
    cpu: bool = False
    fresh: bool = False

    mode: str = ""
    name: str = ""
    notes: str = ""
    out: str = ""


def check_plan(plan: Plan) -> None:
    """Finds the mistakes that need no download to find."""
    if not plan.model.strip():
        raise LvwbError("No model is named.", "`lvwb models` lists some to try.")
    check_settings(plan)
    check_source(model_choice(plan))


def check_settings(plan: Plan) -> None:
    for field in msgspec.structs.fields(plan):
        value = getattr(plan, field.name)
        if isinstance(value, str) and any("\ud800" <= letter <= "\udfff" for letter in value):
            raise LvwbError(f"The {field.name} {value!a} is not valid Unicode.", "Rename it.")
    if plan.mode:
        check_choice("mode", plan.mode, ("general", "specialist"))
    if plan.format:
        check_choice("format", plan.format, ("gguf", "safetensors"))
    if plan.backend:
        check_choice("backend", plan.backend, ("auto", "llama", "hf", "openai", "ollama"))
    _markers(plan.thinking_markers)
    if plan.dtype:
        check_choice("dtype", plan.dtype, ("float32", "bfloat16", "float16"))
    for flag, value, low, high in (
        ("--limit", plan.limit, 0, MAX_COUNT),
        ("--reason-budget", plan.reason_budget, 0, MAX_COUNT),
        ("--answer-budget", plan.answer_budget, 0, MAX_COUNT),
        *(("A budget", budget, 0, MAX_COUNT) for budget in plan.budgets),
        ("--option-orders", plan.option_orders, 0, MAX_ORDERS),
        ("--threads", plan.threads, 0, MAX_THREADS),
        ("--parallel", plan.parallel, 1, MAX_PARALLEL),
        ("--seed", plan.seed, -(2**63), 2**63 - 1),
    ):
        if not low <= value <= high:
            raise LvwbError(f"{flag} cannot be {value}.", f"Give a number from {low} to {high}.")
    check_selection(find_suite(plan.suite), selection(plan))


def parse_budgets(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(word) for word in text.replace(",", " ").split())
    except ValueError:
        raise LvwbError(
            f"{text!r} is not a list of token counts.", "Write it like 0,128,512,2048."
        ) from None


def model_choice(plan: Plan) -> ModelChoice:
    return ModelChoice(reference=plan.model, **{f: getattr(plan, f) for f in _CHOICE_FIELDS})


def with_model(plan: Plan, choice: ModelChoice) -> Plan:
    return replace(plan, model=choice.reference, **{f: getattr(choice, f) for f in _CHOICE_FIELDS})


def selection(plan: Plan) -> Selection:
    preset = find_preset(plan.model)
    decides_only = preset is not None and preset.kind == "decision"
    can_decide = any(track.name == "decide" for track in find_suite(plan.suite).tracks)
    return dataclasses.replace(
        Selection(**{f.name: getattr(plan, f.name) for f in dataclasses.fields(Selection)}),
        tracks=plan.tracks or (("decide",) if decides_only and can_decide else ()),
        budgets=tuple(sorted(set(plan.budgets))),
        system_prompt=_file_or_text(plan.system_prompt).strip(),
        chat_template=_chat_template(plan.chat_template),
    )


def with_suite(plan: Plan, name: str) -> Plan:
    """Without the choices that belong to the suite it had."""
    suite = find_suite(name)
    dropped = (*not_taken(suite), "data", "tracks", "configs", "budgets", "system_prompt")
    usual = {field: getattr(Selection(), field) for field in dropped}
    profile = plan.profile if plan.profile in suite.profiles else next(iter(suite.profiles))
    return plan if name == plan.suite else replace(plan, suite=name, profile=profile, **usual)


def engine_options(plan: Plan) -> EngineOptions:
    return EngineOptions(
        parallel=plan.parallel,
        threads=plan.threads,
        cpu=plan.cpu,
        thinking_markers=_markers(plan.thinking_markers),
        chat_template=_chat_template(plan.chat_template),
        needs=find_suite(plan.suite).needs,
    )


def mode(plan: Plan) -> str:
    preset = find_preset(plan.model)
    return plan.mode or (preset.mode if preset else "general")


def anchored(plan: Plan) -> Plan:
    """With absolute paths, so that the plan means the same from any folder."""
    named = {"system_prompt": plan.system_prompt, "chat_template": plan.chat_template}
    if not (find_preset(plan.model) or names_a_server(model_choice(plan))):
        named["model"] = plan.model
    named |= {"base": plan.base, "manifest": plan.manifest}
    if not find_suite(plan.suite).has_named(plan.data):
        named["data"] = plan.data
    found = {key: path for key, text in named.items() if (path := existing_path(text))}
    if plan.out:
        found["out"] = Path(plan.out).expanduser()
    return replace(plan, **{key: str(path.absolute()) for key, path in found.items()})


def command_line(plan: Plan) -> str:
    words = ["lvwb", "run", plan.model]
    for field, value in msgspec.to_builtins(plan).items():
        flag = "--track" if field == "tracks" else f"--{field.replace('_', '-')}"
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        if value is True:
            words.append(flag)
        elif field != "model" and text:
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shell_line(words)


def shell_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _markers(text: str) -> tuple[str, str] | None:
    match text.split():
        case []:
            return None
        case [opener, closer]:
            return opener, closer
    raise LvwbError(
        "--thinking-markers takes an opener and a closer.", "Write it like '<think> </think>'."
    )


def _chat_template(value: str) -> str:
    """Jinja, or the template inside a `tokenizer_config.json` or `chat_template.json`."""
    text = _file_or_text(value)
    try:
        config = msgspec.json.decode(text, type=dict)
    except (msgspec.DecodeError, RecursionError):
        return text
    if not isinstance(template := config.get("chat_template"), str):
        raise LvwbError(f"{value} has no chat_template text.", "Name a Jinja file.")
    return template


def _file_or_text(value: str) -> str:
    """A single word is taken for a file, so that a mistyped path never becomes the prompt."""
    one_word = len(value.split()) == 1 and "{" not in value
    if path := existing_path(value):
        return read_text(path)
    if one_word or (Path(value).suffix in (".txt", ".md", ".jinja", ".j2") and "\n" not in value):
        raise LvwbError(f"{value} does not exist.", "Name a file, or give the text itself.")
    return value
