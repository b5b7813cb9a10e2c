"""Converts what a user types or a Python caller passes to the type of a plan's option."""

import json
from collections.abc import Iterable, Mapping, Set
from typing import Any

from lvwb_tui.errors import LvwbError
from lvwb_tui.options import share, whole_number, whole_numbers


def from_text(flag: str, kind: object, text: str) -> Any:
    if kind is int:
        return whole_number(flag, text)
    if kind is float:
        return share(flag, text)
    if kind == tuple[int, ...]:
        return whole_numbers(flag, text)
    if kind == tuple[str, ...]:
        names = (word.strip() for word in text.split(","))
        return tuple(dict.fromkeys(word for word in names if word not in ("", "all")))
    return text


def from_python(name: str, flag: str, kind: object, value: Any) -> Any:
    """Convert a mapping, a collection or one entry of a collection."""
    if isinstance(value, Mapping) and name in ("columns", "data_options"):
        return ",".join(f"{key}={_column_names(names)}" for key, names in value.items())
    if isinstance(value, Mapping) and name == "labels":
        return _labels_json({str(label): words for label, words in value.items()})
    entries = list(value) if isinstance(value, Iterable) else [value]
    if isinstance(value, Set):
        entries.sort(key=str)  # a set's order changes from one process to the next
    if kind == tuple[int, ...]:
        return tuple(whole_number(flag, str(entry)) for entry in entries)
    if kind == tuple[str, ...]:
        return tuple(map(str, entries))
    if name == "labels" and isinstance(value, Iterable):
        return _labels_json(entries)
    if name == "difficulty":
        return option_text(entries)
    raise LvwbError(f"A plan's {name} cannot be {value!r}.", "Give it as a string.")


def option_text(value: object) -> str:
    """Write a value as the user would type it."""
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _column_names(names: object) -> str:
    return "+".join(map(str, names)) if isinstance(names, list | tuple) else str(names)


def _labels_json(labels: object) -> str:
    # JSON keeps a comma inside a name, and text of several lines is never taken for a path.
    return json.dumps(labels, ensure_ascii=False, indent=0, default=str)
