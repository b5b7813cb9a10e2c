"""The options that word a prompt: their combinations, their names, and how two runs differ."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product, zip_longest
from typing import Any

from msgspec.structs import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path
from lvwb_tui.formatting import counted
from lvwb_tui.plan import DEFAULTS, WORDING, Plan

MAX_WORDINGS = 100
_SHOWN = 200  # characters of a text in a sentence


def with_wordings(plans: Sequence[Plan], values: Mapping[str, Sequence[Any]]) -> list[Plan]:
    """Make a plan for each model and each combination of the options' values."""
    wordings = []
    for chosen in product(*map(dict.fromkeys, values.values())):
        wordings.append(dict(zip(values, chosen, strict=True)))
        if len(wordings) > MAX_WORDINGS:
            raise LvwbError(
                f"The wordings and shot counts make more than {MAX_WORDINGS} combinations.",
                "Give fewer, or sweep them one flag at a time.",
            )
    return list(dict.fromkeys(replace(plan, **one) for plan in plans for one in wordings))


def without_wording(plan: Plan) -> Plan:
    return replace(plan, **{name: getattr(DEFAULTS, name) for name in WORDING})


def compares_prompts(plans: Sequence[Plan]) -> bool:
    """Tell whether some of the plans differ in nothing but their wording or shots."""
    return len(set(map(without_wording, plans))) < len(set(plans))


def value_names(plans: Sequence[Plan], *, shown: bool = False) -> dict[str, dict[Any, str]]:
    """Name each value of the options that differ between the plans, such as `instruction 2`.

    An empty value is `no instruction` in JSON, and `usual instruction` where it is `shown`.
    """
    names = {}
    for option in WORDING:
        values = list(dict.fromkeys(getattr(plan, option) for plan in plans))
        if len(values) > 1:
            names[option] = dict(zip(values, _value_names(option, values, shown), strict=True))
    return names


def wording_names(plans: Sequence[Plan], *, shown: bool = False) -> list[str]:
    named = value_names(plans, shown=shown)
    return [" + ".join(named[option][getattr(plan, option)] for option in named) for plan in plans]


def title(option: str) -> str:
    return "label list" if option == "labels" else option.replace("_", " ")


def shown(text: str, start: int = 0) -> str:
    """Quote a text on one line, from `start` on, and shorten it if it is long."""
    part = text[start : start + _SHOWN].replace("\n", "\\n")
    return f'"{"…" if start else ""}{part}{"…" if len(text) > start + _SHOWN else ""}"'


def difference_notes(
    a: Mapping[str, object], b: Mapping[str, object], taken: Collection[str], names: Sequence[str]
) -> Iterator[str]:
    """Say how the wording differs between the settings of two runs with these names.

    Only the options that the suite takes count, since its own settings may have the same names.
    """
    first, second = names
    for option in (name for name in WORDING if name in taken):
        ours, theirs = (str(settings.get(option) or "") for settings in (a, b))
        if ours != theirs and option == "shots":
            yield f"{first} has {counted(int(ours or 0), 'shot')}, and {second} has {theirs or 0}."
        elif ours != theirs:
            pairs = enumerate(zip_longest(ours, theirs))
            same = next(place for place, (one, other) in pairs if one != other)
            start = same - _SHOWN // 4 if same > _SHOWN * 3 // 4 else 0
            ours, theirs = (shown(text, start) if text else "not set" for text in (ours, theirs))
            yield f"The {title(option)} of {first} is {ours}, and that of {second} is {theirs}."


def _value_names(option: str, values: Sequence[Any], shown: bool) -> list[str]:
    if option == "shots":
        return [counted(count, "shot") for count in values]
    word = title(option).removeprefix("prompt ")
    texts = [value for value in values if value]
    empty = f"usual {word}" if shown and option != "system_prompt" else f"no {word}"
    numbered = [f"{word} {texts.index(value) + 1}" if value else empty for value in values]
    paths = map(existing_path, values)
    files = [path.name if path else name for path, name in zip(paths, numbered, strict=True)]
    return files if len(set(files)) == len(files) else numbered
