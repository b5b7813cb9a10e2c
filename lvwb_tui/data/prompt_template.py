"""Fills `--prompt-template` from the cells of a row."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from lvwb_tui.data.table import Row, column_key, quoted
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import add_notice

_BRACES = re.compile(r"(\\?)(\{\{([^{}\n]*)\}\}|\{([^{}\n]*)\})")
_NAME = re.compile(r"[^\W\d][\w .-]*")
_JINJA = re.compile(r"\{%.{0,200}?%\}|\{\{ *\w+ *[|\[(][^{}\n]*\}\}")
_NO_ESCAPES = (
    "--prompt-template sends \\n as those two characters. For a line break, type a real one or "
    "put the template in a file."
)


@dataclass(frozen=True)
class _Field:
    name: str  # as the template writes it
    key: str
    path: tuple[str, ...] = ()  # the keys and positions inside a nested cell
    extra: bool = False


class PromptTemplate:
    """Text in which `{column}` or `{{column}}` stands for a row's cell. Other braces are text.

    `columns` are those of `Table.columns`. `gold` holds the keys of the columns with the right
    answer, which a prompt must not show. `extras` are further names, whose values `fill` is given.
    """

    def __init__(
        self,
        text: str,
        columns: Mapping[str, str],
        *,
        gold: Collection[str] = (),
        extras: Collection[str] = (),
    ) -> None:
        if jinja := _JINJA.search(text):
            raise LvwbError(
                f"--prompt-template holds {quoted(jinja[0])}, but it does not run Jinja.",
                "Write only the names of columns in braces, such as {text}.",
            )
        self._columns, self._gold, self._extras = columns, gold, extras
        self._parts: list[str | _Field] = []
        start = 0
        for found in _BRACES.finditer(text):
            escaped, braces, name = found[1], found[2], (found[3] or found[4] or "").strip()
            if self._is_name(name):
                self._parts += [
                    text[start : found.start()],
                    braces if escaped else self._field(name),
                ]
                start = found.end()
        self._parts.append(text[start:])
        fields = [part for part in self._parts if isinstance(part, _Field)]
        self.columns = list(dict.fromkeys(field.key for field in fields if not field.extra))
        self.extras = {field.key for field in fields if field.extra}
        if "\\n" in text and "\n" not in text:
            add_notice(_NO_ESCAPES)
        if not (self.columns or self.extras):
            raise LvwbError(
                "--prompt-template names no column, so every row would get the same prompt.",
                f"Put one or more of these in it: {self._offered()}.",
            )

    def fill(self, row: Row, extras: Mapping[str, str] | None = None) -> str:
        """Return the row's prompt. A cell is put in as it is, and never read as a template."""
        return "".join(
            part if isinstance(part, str) else _value(part, row, extras or {})
            for part in self._parts
        ).strip()

    def _is_name(self, name: str) -> bool:
        return bool(_NAME.fullmatch(name)) or bool(name and name in self._columns.values())

    def _field(self, name: str) -> _Field:
        key = column_key(name)
        if key in self._extras:
            return _Field(name, key, extra=True)
        first, *path = [name] if key in self._columns else name.split(".")
        if (key := column_key(first)) not in self._columns:
            raise LvwbError(
                f"--prompt-template names {{{name}}}, but the data has no such column.",
                f"Choose from {self._offered()}, or write \\{{{name}}} to keep the braces as text.",
            )
        if key in self._gold:
            raise LvwbError(
                f"--prompt-template names {{{name}}}, which would show the model the right answer.",
                f"Take it out, or write \\{{{name}}} to keep the braces as text.",
            )
        return _Field(name, key, tuple(path))

    def _offered(self) -> str:
        names = {key: name for key, name in self._columns.items() if key not in self._gold}
        names |= {name: name for name in self._extras}
        return ", ".join(f"{{{name}}}" for name in names.values())


def _value(field: _Field, row: Row, extras: Mapping[str, str]) -> str:
    if field.extra:
        return extras[field.key]
    value: Any = row.cells.get(field.key)
    for step in field.path:
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step in map(str, range(len(value))):
            value = value[int(step)]
        else:
            raise row.fault(f"it has no {field.name}", "Correct the row or --prompt-template.")
    if isinstance(value, list) and len(value) == 1:  # as `Row.text` reads it
        value = value[0]
    if isinstance(value, bytes):
        raise row.fault(f"its {field.name} is not text", "Take it out of --prompt-template.")
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return row.clean(value)
