"""The format of an agent's step: its JSON schema, and the reading of a reply against it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from jsonschema import Draft202012Validator, validators
from jsonschema.exceptions import best_match

from lvwb_tui.data.rows import NotStrictJson, parse_strict_json

Schema = dict[str, Any]
# By tool, the schemas of its arguments. Where it has several, each is under the table it is for.
Forms = Mapping[str, Mapping[str, Schema]]
LONGEST_THOUGHT = 240
TEXT: Schema = {"type": "string"}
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


def object_of(properties: Mapping[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def step_schema(tools: Forms) -> Schema:
    def branch(tool: str) -> Schema:
        forms = list(tools[tool].values())
        args = forms[0] if len(forms) == 1 else {"anyOf": forms}
        thought = TEXT | {"maxLength": LONGEST_THOUGHT}
        return object_of({"thought": thought, "tool": {"const": tool}, "args": args})

    return {"anyOf": [branch(tool) for tool in tools]}


def read_step(text: str, tools: Forms) -> Step:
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
        object_of({"thought": TEXT, "tool": {"enum": list(tools)}, "args": {"type": "object"}}),
    )
    forms = tools[value["tool"]]
    form = forms.get(str(value["args"].get("table"))) or next(iter(forms.values()))
    _check(args := _filled(value["args"], form), form)
    return Step(value["thought"][:LONGEST_THOUGHT], value["tool"], args)


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def as_reply(tool: str, args: dict[str, Any], thought: str = "") -> str:
    return compact({"thought": thought, "tool": tool, "args": args})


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
