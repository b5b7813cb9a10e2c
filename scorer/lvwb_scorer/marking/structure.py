"""Compares a reply's JSON with a gold that is a JSON object or array, field by field."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

from lvwb_scorer.items import Item
from lvwb_scorer.marking.text import quoted

_OUTSIDE = re.compile(r"[{\[]|\banswer[*_ ]{0,4}(?::|is\b)", re.IGNORECASE)
_INSIDE = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[{}\[\]]')
_FENCED = re.compile(r"```(?:json)?\s(.*)```", re.DOTALL | re.IGNORECASE)
_MAX_DEPTH = 64


@dataclass(frozen=True)
class JsonMatch:
    found: str  # the reply's JSON as it is written; empty if it holds none that is valid
    fields: dict[str, bool]  # whether each field of the gold is right, by its dotted path
    difference: str  # a sentence; empty if the two are equal


def has_text_gold(item: Item) -> bool:
    """Tell whether a reply is compared with a text, and not with a number, an option or rules."""
    return item.answer_type == "exact" and not item.meta.get("assertions")


def gold_json(item: Item) -> Any:
    """Return the gold as an object or an array, or None if it is neither."""
    return _whole_json(item.answer) if has_text_gold(item) else None


def match_json(item: Item, text: str) -> JsonMatch | None:
    """Compare a reply with the gold, or with another right answer that it equals."""
    if (gold := gold_json(item)) is None:
        return None
    written, given = _reply_json(text, item.prompt, type(gold))
    others = map(_whole_json, item.meta.get("accept") or ())
    gold = next((one for one in (gold, *others) if one is not None and _equal(one, given)), gold)
    fields = dict(_fields(gold, given)) if isinstance(gold, dict) else {}
    if not written:
        difference = "The reply holds no valid JSON."
    elif _equal(gold, given):
        difference = ""
    elif type(gold) is not type(given):
        difference = f"The JSON is not an {'object' if isinstance(gold, dict) else 'array'}."
    elif wrong := [path for path, right in fields.items() if not right]:
        more = f", and {len(wrong) - 1} more" if wrong[1:] else ""
        difference = f"The field {quoted(wrong[0])} is missing or has another value{more}."
    elif isinstance(gold, dict):
        difference = "The JSON has a field that the gold does not have."
    else:
        difference = "The array has other entries than the gold, or another order."
    return JsonMatch(written, fields, difference)


def _whole_json(text: str) -> Any:
    text = (fenced[1] if (fenced := _FENCED.fullmatch(text)) else text).strip()
    if not text.startswith(("{", "[")) or next(_spans(text), "") != text:
        return None
    return _parsed(text)


def _reply_json(text: str, prompt: str, kind: type) -> tuple[str, Any]:
    """Find the JSON that a reply offers: the first, unless a later one is called the answer."""
    found, cues = [], 0
    for span in _spans(text):
        if not span:
            cues += 1
        elif (value := _parsed(span)) is not None:
            found.append(((type(value) is not kind, -cues, span in prompt), span, value))
    _, span, value = min(found, key=lambda one: one[0], default=(None, "", None))
    return span, value


def _spans(text: str) -> Iterator[str]:
    """Yield each outermost pair of brackets, and an empty string for each "Answer:" between."""
    at = 0
    while opening := _OUTSIDE.search(text, at):
        at = opening.end()
        if opening[0] not in "{[":
            yield ""
            continue
        depth = 1
        for token in _INSIDE.finditer(text, at):
            depth += (token[0] in "{[") - (token[0] in "}]")
            if not 0 < depth <= _MAX_DEPTH:
                break
        if depth:
            return  # a whole object inside a broken one is not valid JSON
        at = token.end()
        yield text[opening.start() : at]


def _parsed(text: str) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(constant)

    try:  # as decimals, since a float would make two long ids equal
        return json.loads(text, parse_int=Decimal, parse_float=Decimal, parse_constant=refuse)
    except (ValueError, ArithmeticError):
        return None


def _fields(gold: dict[str, Any], given: Any, prefix: str = "") -> Iterator[tuple[str, bool]]:
    given = given if isinstance(given, dict) else {}
    for key, wanted in gold.items():
        if isinstance(wanted, dict) and wanted:
            yield from _fields(wanted, given.get(key), f"{prefix}{key}.")
        else:
            path = f"{prefix}{key}".encode(errors="replace").decode()  # JSON allows half a pair
            yield path, key in given and _equal(wanted, given[key])


def _equal(wanted: Any, given: Any) -> bool:
    if type(wanted) is not type(given):
        return False
    if isinstance(wanted, str):
        return bool(wanted.casefold().split() == given.casefold().split())
    if isinstance(wanted, list):
        return len(wanted) == len(given) and all(map(_equal, wanted, given))
    if isinstance(wanted, dict):
        return wanted.keys() == given.keys() and all(_equal(wanted[k], given[k]) for k in wanted)
    return bool(wanted == given)
