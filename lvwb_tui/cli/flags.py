"""Builds the flags of `run` and its kin from the plan's options, and a plan from those flags."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, field, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

import cyclopts
from cyclopts import Parameter, Token
from msgspec.structs import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.options import Group, whole_number
from lvwb_tui.plan import DEFAULTS, OPTIONS, TYPES, WORDING, Plan, flag_of, new_plan, parse_option


def _whole_number(_: Any, tokens: Sequence[Token]) -> int:
    return whole_number(tokens[0].keyword or "The value", tokens[0].value)


def _shots(kind: Any, tokens: Sequence[Token]) -> int:
    if re.fullmatch(r"\d+(, ?\d+)+", given := tokens[0].value):
        raise LvwbError(
            f"--shots takes one number here, and {given!r} is a list.",
            "`lvwb sweep` takes a list and compares the prompts.",
        )
    return _whole_number(kind, tokens)


Whole = Annotated[int, Parameter(converter=_whole_number)]
"""The type of a flag that takes a whole number. With a plain `int`, cyclopts rounds 0.1 to 0."""
Json = Annotated[bool, Parameter(help="Print JSON.")]
_COMMONEST = cyclopts.Group.create_ordered("Most used")
_COMMON_OPTIONS = ("quant", "suite", "profile", "data", "name")
_GROUPS = {group: cyclopts.Group.create_ordered(group.value) for group in Group}
FOR_SCRIPTS = cyclopts.Group.create_ordered("For scripts")
_API_KEY = Parameter(
    help="A server's key. LVWB_API_KEY keeps it out of your shell's history.",
    group=_GROUPS[Group.ENGINE],
)


def _flag(name: str, *, several: bool = False) -> Any:
    """Return the annotation from which cyclopts makes an option's flag."""
    option, kind = OPTIONS[name], TYPES[name]
    sentences = [option.description]
    if several:
        sentences.append(
            "A comma list compares several." if kind is int else "Repeat it to compare several."
        )
    if option.choices:
        sentences.append(f"One of {', '.join(option.choices)}.")
    if default := getattr(DEFAULTS, name) or option.unset:
        sentences.append(f"Default: {default}.")
    parameter = Parameter(
        name=list(dict.fromkeys((flag_of(name), f"--{name.replace('_', '-')}"))),
        help=" ".join(sentences),
        group=_COMMONEST if name in _COMMON_OPTIONS else _GROUPS[option.group],
    )
    if several:
        return Annotated[list[str] | None, parameter]
    if name == "shots":
        return Annotated[int | None, parameter, Parameter(converter=_shots)]
    taken: Any = Whole if kind is int else bool if kind is bool else str
    return Annotated[taken | None, parameter]


def _flags_class(title: str, flags: Mapping[str, Any]) -> Any:
    # A flag that is not given is None, so that a saved preset can supply it.
    fields = [(name, kind, field(default=None)) for name, kind in flags.items()]
    made = Parameter(name="*")(make_dataclass(title, fields, kw_only=True))
    made.__module__ = __name__  # cyclopts does not look inside the standard library's classes
    return made


if TYPE_CHECKING:
    RunFlags = Any
    SweepFlags = Any
    PromptFlags = Any
else:
    _flags = {name: _flag(name) for name in OPTIONS} | {"api_key": Annotated[str | None, _API_KEY]}
    RunFlags = _flags_class("RunFlags", _flags)
    SweepFlags = _flags_class("SweepFlags", _flags | {n: _flag(n, several=True) for n in WORDING})
    PromptFlags = _flags_class(
        "PromptFlags",
        {name: _flags[name] for name in (*WORDING, "seed", "adapter", "run_code", "judge")},
    )


def given_flags(flags: RunFlags | None) -> dict[str, Any]:
    """Return the flags that the user gave, by option name."""
    values = asdict(flags) if flags else {}
    return {name: value for name, value in values.items() if value is not None}


def build_plan(model: str, given: dict[str, Any], base: Plan | None = None) -> Plan:
    """Apply flags to the saved preset that `model` names, or else to `base`."""
    from lvwb_tui.models.address import judge_without_key, without_key
    from lvwb_tui.run.plans import with_suite
    from lvwb_tui.store.preferences import find_user_preset

    values = {
        name: parse_option(name, value) if isinstance(value, str) else value
        for name, value in given.items()
        if name in OPTIONS
    }
    if key := given.get("api_key"):
        os.environ["LVWB_API_KEY"] = key  # a plan is stored and shown, so it holds no key
    if values.get("judge"):
        values["judge"] = judge_without_key(values["judge"])
    if values.get("backend") == "auto":
        values["backend"] = ""
    plan = find_user_preset(model) or base or new_plan(model)
    if plan != new_plan(model):
        plan = with_suite(plan, values.get("suite", plan.suite))
    return replace(plan, model=without_key(plan.model), **values)
