"""Finds the first tool call in a reply, in the forms that small models' templates teach."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()
_MOST_STARTS = 200  # a reply that loops on a brace must not take quadratic time
_NAME = r"([\w.-]+)"
_TAGGED = re.compile(rf"<function={_NAME}>(.*?)(?:</function>|\Z)", re.S)
_PARAMETER = re.compile(rf"<parameter={_NAME}>\n?(.*?)\n?</parameter>", re.S)
_NAMED_JSON = re.compile(rf"\[TOOL_CALLS\]{_NAME}(?:\[CALL_ID\]\w+)?\[ARGS\]")
_GEMMA = re.compile(rf"call:{_NAME}(\{{.*?\}})\s*<(?:end_function_call|tool_call\|)>", re.S)
_GEMMA_TEXT = re.compile(r'(<escape>|<\|"\|>)(.*?)\1|([A-Za-z_]\w*)(?=:)', re.S)
_PYTHON = re.compile(r"(?:<\|tool_call_start\|>|\A)\s*(\[\w+\(.*?\)\])", re.S)


class Call(NamedTuple):
    name: str
    arguments: Any


def first_call(text: str) -> Call | None:
    for read in (_tagged_calls, _named_json_calls, _gemma_calls, _python_calls, _json_calls):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if call := next(read(text), None):
                return call
    return None


def _json_calls(text: str) -> Iterator[Call]:
    """Yield calls written as JSON objects: Hermes, Qwen, Llama, Mistral and any server."""
    for brace in list(re.finditer(r"\{", text))[:_MOST_STARTS]:
        with suppress(ValueError):
            value = _DECODER.raw_decode(text, brace.start())[0]
            announced = re.search(r"(<tool_call>|\[TOOL_CALLS\])[\s\[]*\Z", text[: brace.start()])
            arguments = value.get("arguments", value.get("parameters", {} if announced else None))
            defines = "description" in value  # a small model often repeats the tool's definition
            if isinstance(value.get("name"), str) and arguments is not None and not defines:
                yield Call(value["name"], _decode_if_json(arguments))


def _tagged_calls(text: str) -> Iterator[Call]:
    for name, body in _TAGGED.findall(text):
        parameters = {key: _decode_if_json(value) for key, value in _PARAMETER.findall(body)}
        yield Call(name, parameters or _decode_if_json(body.strip() or "{}"))


def _named_json_calls(text: str) -> Iterator[Call]:
    for found in _NAMED_JSON.finditer(text):
        yield Call(found[1], _DECODER.raw_decode(text[found.end() :].lstrip())[0])


def _gemma_calls(text: str) -> Iterator[Call]:
    for name, body in _GEMMA.findall(text):
        quoted = _GEMMA_TEXT.sub(lambda found: json.dumps(found[3] or found[2]), body)
        yield Call(name, json.loads(quoted))


def _python_calls(text: str) -> Iterator[Call]:
    """Yield calls in LFM2's Python syntax, which is parsed and never run."""
    for source in _PYTHON.findall(text):
        match ast.parse(source, mode="eval").body:
            case ast.List([ast.Call(ast.Name(name), _, keywords), *_]):
                yield Call(name, {str(k.arg): ast.literal_eval(k.value) for k in keywords})


def _decode_if_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
