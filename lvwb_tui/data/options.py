"""Parses `--columns` and `--data-options`, which say how to read the user's data."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from lvwb_tui.errors import LvwbError, check_choice

ROLES = ("question", "answer", "choices", "set", "id", "state", "questions", "gold")
_LABELLED_NAMES = {"question": "text", "answer": "label"}
_VALUES: Mapping[str, Collection[str]] = {
    "type": ("mc", "number", "exact"),
    "answers": ("letter", "text", "index0", "index1"),
    "decimal": ("point", "comma"),
    "header": ("first", "none"),
    "sheet": (),
    "quoting": ("standard", "none"),
    "media": ("ignore",),
    "prompt": ("verbatim",),
    "encoding": (),
    "config": (),
    "split": (),
}
_NEXT_PAIR = re.compile(r"[,;](?=\s*\w+\s*=)")  # a column's name may hold a comma


@dataclass(frozen=True, kw_only=True)
class Options:
    columns: tuple[tuple[str, str], ...] = ()  # a role, and the name of its column
    type: str = ""
    answers: str = ""
    decimal: str = ""
    header: str = ""
    sheet: str = ""
    quoting: str = ""
    media: str = ""
    prompt: str = ""
    encoding: str = ""
    config: str = ""
    split: str = ""
    sufficient: tuple[str, ...] = ()  # columns that mark a header, even without an answer
    shots: bool = False  # examples will be drawn, so a train split is read too
    templated: bool = False  # a template makes the prompt, so no column need be the question
    labelled: bool = False  # the rows are texts and their labels

    def role_name(self, role: str) -> str:
        """Return what the user calls a role."""
        return _LABELLED_NAMES.get(role, role) if self.labelled else role

    @property
    def plain(self) -> bool:
        """Whether `--columns` and `--data-options` say nothing."""
        return self == Options(shots=self.shots, templated=self.templated)


def parse_options(columns: str, data_options: str, *, labelled: bool = False) -> Options:
    """Parse both flags. With `labelled`, `text` and `label` stand for `question` and `answer`."""
    mapping = _labelled_columns(columns) if labelled else _columns(columns)
    chosen = _pairs(data_options, "--data-options", "type=exact,decimal=comma")
    for key, value in chosen.items():
        check_choice("data option", key, _VALUES)
        if _VALUES[key]:
            chosen[key] = value.lower()
            check_choice(f"value of {key}", chosen[key], _VALUES[key])
    if encoding := chosen.get("encoding"):
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise LvwbError(
                f"There is no encoding called {encoding!r}.",
                "Name one such as utf-8, cp1252 or mac_roman.",
            ) from None
    return Options(
        columns=tuple(mapping.items()),
        sufficient=(),
        shots=False,
        templated=False,
        labelled=labelled,
        **chosen,
    )


def _columns(text: str) -> dict[str, str]:
    mapping = _pairs(text, "--columns", "question=Prompt,answer=Gold")
    for role in mapping:
        if role in _LABELLED_NAMES.values():
            raise LvwbError(
                f"There is no column role called {role!r} outside the classify suite.",
                f"For texts and their classes, use --suite classify. "
                f"Or else choose from: {', '.join(ROLES)}.",
            )
        check_choice("column role", role, ROLES)
    return mapping


def _labelled_columns(text: str) -> dict[str, str]:
    roles = {name: role for role, name in _LABELLED_NAMES.items()}
    mapping = {}
    for name, column in _pairs(text, "--columns", "text=Review,label=Topic").items():
        if name not in ROLES:
            check_choice("column role", name, (*roles, "set", "id"))
        if (role := roles.get(name, name)) in mapping:
            raise LvwbError(f"--columns names the {_LABELLED_NAMES[role]} twice.", "Name it once.")
        mapping[role] = column
    return mapping


def _pairs(text: str, flag: str, example: str) -> dict[str, str]:
    pairs = {}
    for pair in filter(str.strip, _NEXT_PAIR.split(text.strip(" ,"))):
        key, equals, value = pair.partition("=")
        key = key.strip().lower()
        if not equals or key in pairs:
            problem = f"names {key} twice" if equals else f"has {pair.strip()!r} without an ="
            raise LvwbError(f"{flag} {problem}.", f"Write it like {example}.")
        pairs[key] = value.strip()
    return pairs
