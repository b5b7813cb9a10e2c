"""The format of a step: its JSON schema, and the reading of a reply against it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jsonschema import Draft202012Validator, validators
from jsonschema.exceptions import best_match

from lvwb_tui.data.rows import NotStrictJson, parse_strict_json

Schema = dict[str, Any]
Columns = Mapping[str, Sequence[str]]  # by table
LONGEST_THOUGHT = 240


def _object(properties: Mapping[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def _list(item: Schema, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": 1, "maxItems": most}


_TEXT: Schema = {"type": "string"}
_CELL: Schema = {"type": ["string", "number", "boolean", "null"]}
ARGUMENTS: dict[str, dict[str, Schema]] = {
    "table_read": {
        "table": _TEXT,
        "query": {"type": ["string", "null"]},
        "limit": {"type": ["integer", "null"], "minimum": 1, "maximum": 50},
    },
    "table_create": {"table": _TEXT, "columns": _list(_TEXT, 12)},
    "table_add": {"table": _TEXT, "rows": _list(_object({}), 20)},
    "table_update": {"table": _TEXT, "row": {"type": "integer"}, "values": _object({})},
    "note_read": {"title": _TEXT},
    "note_write": {"title": _TEXT, "text": _TEXT, "mode": {"enum": ["replace", "append"]}},
    "search": {"query": _TEXT},
    "task_add": {"to": _TEXT, "title": _TEXT, "details": _TEXT},
    "web_fetch": {"url": _TEXT},
    "ask": {"question": _TEXT},
    "remember": {"fact": _TEXT},
    "follow_up": {"minutes": {"type": "integer", "minimum": 5, "maximum": 10080}, "note": _TEXT},
    "finish": {"summary": _TEXT},
}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, v: type(v) is int),
)


class InvalidStep(Exception):
    pass


@dataclass
class Step:
    """One tool call and its result. An invalid step has no tool."""

    thought: str = ""
    tool: str = ""
    args: dict[str, Any] = field(default_factory=dict)
    result: dict[str, Any] | None = None  # None if nothing was sent back


def step_schema(tools: Sequence[str], columns: Columns) -> Schema:
    def branch(tool: str) -> Schema:
        forms = list(_forms(tool, columns).values())
        args = forms[0] if len(forms) == 1 else {"anyOf": forms}
        thought = _TEXT | {"maxLength": LONGEST_THOUGHT}
        return _object({"thought": thought, "tool": {"const": tool}, "args": args})

    return {"anyOf": [branch(tool) for tool in tools]}


def read_step(text: str, tools: Sequence[str], columns: Columns) -> Step:
    """Parse and check a reply. A nullable argument may be missing, as some servers allow that."""
    try:
        value = parse_strict_json(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except NotStrictJson as error:
        raise InvalidStep(str(error)) from None
    except (ValueError, RecursionError):
        raise InvalidStep("it is not one complete JSON object") from None
    _check(
        value,
        _object({"thought": _TEXT, "tool": {"enum": list(tools)}, "args": {"type": "object"}}),
    )
    forms = _forms(value["tool"], columns)
    form = forms.get(str(value["args"].get("table"))) or next(iter(forms.values()))
    _check(args := _filled(value["args"], form), form)
    return Step(value["thought"][:LONGEST_THOUGHT], value["tool"], args)


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _forms(tool: str, columns: Columns) -> dict[str, Schema]:
    """Return the schema of a tool's arguments: one for each table, if the tool writes cells."""
    if tool not in ("table_add", "table_update") or not columns:
        return {"": _object(ARGUMENTS[tool])}
    forms = {}
    for table in sorted(columns):
        cells = _object(dict.fromkeys(columns[table], _CELL))
        own = {"rows": _list(cells, 20)} if tool == "table_add" else {"values": cells}
        forms[table] = _object(ARGUMENTS[tool] | {"table": {"const": table}} | own)
    return forms


def _filled(value: Any, schema: Schema) -> Any:
    if isinstance(value, list) and "items" in schema:
        return [_filled(item, schema["items"]) for item in value]
    if not (isinstance(value, dict) and "properties" in schema):
        return value
    known = {
        key: _filled(value.get(key), inner)
        for key, inner in schema["properties"].items()
        if key in value or "null" in inner.get("type", ())
    }
    return known | {key: inner for key, inner in value.items() if key not in known}


def _check(value: Any, schema: Schema) -> None:
    if error := best_match(_Validator(schema).iter_errors(value)):
        raise InvalidStep(": ".join([*map(str, error.absolute_path), error.message[:200]]))
