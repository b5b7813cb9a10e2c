"""Parses `--columns` and `--data-options`, which say how to read the user's data."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from lvwb_tui.errors import LvwbError, check_choice

ROLES = ("question", "answer", "choices", "set", "id", "state", "questions", "gold")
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

    @property
    def plain(self) -> bool:
        """Whether `--columns` and `--data-options` say nothing."""
        return self == Options(shots=self.shots, templated=self.templated)


def parse_options(columns: str, data_options: str) -> Options:
    mapping = _pairs(columns, "--columns", "question=Prompt,answer=Gold")
    for role in mapping:
        check_choice("column role", role, ROLES)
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
        columns=tuple(mapping.items()), sufficient=(), shots=False, templated=False, **chosen
    )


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
