"""Replies that must hold a JSON object with given values."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lvwb_scorer.items import Item, is_number
from lvwb_scorer.marking.text import fenced_blocks, normalise, parse_json, quoted
from lvwb_scorer.marking.verdict import Verdict, no_answer

_BRACE = re.compile(r"[{}]")
_BRACE_OR_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"?|[{}]')
_MAX_DEPTH = 100  # text is parsed again for each pair of braces around it


def mark_original(item: Item, text: str) -> tuple[bool, str]:
    found = _first_object(text, _BRACE)
    return found is not None and not _difference(item, found), ""


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict:
    # A stray quote in prose can hide an object from the search that respects strings.
    found = _first_object(text, _BRACE_OR_STRING) or _first_object(text, _BRACE)
    if found is None:
        return no_answer(cut_off, "The reply holds no valid JSON object.")
    if difference := _difference(item, found):
        return Verdict("wrong", difference)
    return Verdict("right", "The JSON object holds every required value.")


def _first_object(text: str, tokens: re.Pattern[str]) -> dict[str, Any] | None:
    for region in (*fenced_blocks(text), text):
        for span in _braced_spans(region, tokens):
            if isinstance(value := parse_json(span), dict):
                return value
    return None


def _braced_spans(text: str, tokens: re.Pattern[str]) -> Iterator[str]:
    opened: list[int] = []
    depths = [0]  # the deepest nesting so far inside the text, and inside each open brace
    spans = []
    for token in tokens.finditer(text):
        if token[0] == "{":
            opened.append(token.start())
            depths.append(0)
        elif token[0] == "}" and opened:
            start, depth = opened.pop(), depths.pop() + 1
            depths[-1] = max(depths[-1], depth)
            if depth <= _MAX_DEPTH:
                spans.append((start, token.end()))
    return (text[start:end] for start, end in sorted(spans))


def _difference(item: Item, found: dict[str, Any]) -> str:
    for key, wanted in (item.meta.get("values") or {}).items():
        if key not in found:
            return f"The JSON object has no key {quoted(key)}."
        if not _equal(wanted, found[key]):
            expected = json.dumps(wanted, ensure_ascii=False)
            return f"The value of {quoted(key)} is {_describe(found[key])}, not {expected}."
    return ""


def _equal(wanted: Any, given: Any) -> bool:
    if is_number(wanted):
        return is_number(given) and wanted == given
    if type(wanted) is not type(given):
        return False
    if isinstance(wanted, str):
        return normalise(wanted) == normalise(given)
    if isinstance(wanted, list):
        return len(wanted) == len(given) and all(map(_equal, wanted, given))
    if isinstance(wanted, dict):
        return all(key in given and _equal(value, given[key]) for key, value in wanted.items())
    return bool(wanted == given)


def _describe(value: Any) -> str:
    if isinstance(value, str):
        return f"the string {quoted(value)}"
    if isinstance(value, list | dict):
        return "another list" if isinstance(value, list) else "another object"
    return json.dumps(value).removesuffix(".0")
