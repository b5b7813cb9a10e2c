"""The rows of the set-up screen, built from the plan's options and the chosen suite."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from lvwb_tui.formatting import counted
from lvwb_tui.options import Option
from lvwb_tui.plan import DEFAULTS, OPTIONS, TYPES, Plan, parse_option
from lvwb_tui.run.plans import check_settings, with_suite
from lvwb_tui.suites.base import DataReport
from lvwb_tui.suites.registry import SUITES, find_suite


@dataclass(frozen=True)
class Setting:
    field: str  # of the plan
    option: Option
    kind: Literal["one", "many", "typed"]
    choices: Mapping[Any, str]  # each with a description

    def shown(self, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        text = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
        return text if value else self.option.unset or text

    def applied(self, plan: Plan, value: Any) -> Plan:
        """Return the plan with this value. Raise `LvwbError` if it would not run."""
        if self.kind == "typed":
            value = parse_option(self.field, value)
        if self.kind == "many" and set(value) == set(self.choices):
            value = ()
        before = with_suite(plan, value) if self.field == "suite" else plan
        plan = replace(before, **{self.field: value})
        hidden = [name for name in OPTIONS if not _applies(name, plan)]
        plan = replace(plan, **{name: getattr(DEFAULTS, name) for name in hidden})
        same_sets = has_known_sets(plan) and has_known_sets(before) and _sets(plan) == _sets(before)
        if plan.data != before.data and not same_sets:
            plan = replace(plan, configs=(), columns="", data_options="")
        if plan.data != before.data:
            plan = replace(plan, difficulty="")
        if self.option.requires == "data":
            plan = replace(plan, configs=())  # the sets may be others now
        if self.field == "tracks" and not has_other_data(plan):
            plan = replace(plan, configs=tuple(c for c in plan.configs if c in _sets(plan)))
        check_settings(plan)
        return plan


def has_other_data(plan: Plan) -> bool:
    """Tell whether the data is a path or a Hub dataset, whose sets are known once it is read."""
    return not find_suite(plan.suite).has_named(plan.data)


def has_known_sets(plan: Plan) -> bool:
    """Tell whether the sets can be listed without reading the data."""
    return not has_other_data(plan) and bool(_sets(plan))


def settings_for(plan: Plan, report: DataReport | None = None) -> list[Setting]:
    """Return a row for each option that has a title and applies to this plan."""
    suite = find_suite(plan.suite)
    offered: dict[str, Mapping[str, str]] = {
        "suite": {name: other.description for name, other in SUITES.items()},
        "profile": suite.profiles,
        "tracks": {track.name: track.description for track in suite.tracks},
        "configs": _sets(plan) if has_known_sets(plan) else _sets_in(report),
        "data": suite.data,
    }
    hidden = suite.not_taken() if len(suite.tracks) > 1 else ["tracks", *suite.not_taken()]
    return [
        _setting(name, offered.get(name, option.choices))
        for name, option in OPTIONS.items()
        if option.title and name not in hidden and _applies(name, plan)
    ]


def _setting(name: str, choices: Mapping[Any, str]) -> Setting:
    option = OPTIONS[name]
    if TYPES[name] == tuple[str, ...]:
        return Setting(name, option, "many", choices)
    if TYPES[name] is bool:
        choices = {False: "", True: ""}
    elif option.choices and option.unset:
        choices = {"": "", **choices}
    return Setting(name, option, "one" if choices else "typed", choices)


def _applies(name: str, plan: Plan) -> bool:
    option = OPTIONS[name]
    if option.requires == "data" or name in find_suite(plan.suite).only_on_other_data:
        return has_other_data(plan)
    return not option.requires or bool(getattr(plan, option.requires))


def _sets_in(report: DataReport | None) -> dict[str, str]:
    by_track = report.sets.values() if report else ()
    return {name: counted(size, "row") for sets in by_track for name, size in sets.items()}


def _sets(plan: Plan) -> dict[str, str]:
    suite = find_suite(plan.suite)
    if (own := suite.data_sets.get(plan.data.partition("@")[0])) is not None:
        return dict(own)
    chosen = [track for track in suite.tracks if track.name in plan.tracks] or suite.tracks
    return {name: about for track in chosen for name, about in track.sets.items()}
