"""The built-in evaluators that only read a reply."""

import ast
import json
import operator
import re
import warnings
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from lvwb_tui.evaluators.base import CannotMark, Evaluator, Mark, Options
from lvwb_tui.evaluators.patterns import matches, pattern_fault
from lvwb_tui.evaluators.tool_calls import first_call

REGEX_SECONDS = 1.0
Text = Annotated[str, Meta(min_length=1)]
Texts = Text | Annotated[list[Text], Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0)]

_UNITS = {
    "line": r"\n",
    "sentence": r"[.!?]+",
    "stanza": r"\n\n",
    "paragraph": r"\n\n",
    "word": r"\s+",
}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}


class _ExpectedCall(Struct, forbid_unknown_fields=True):
    tool: str = ""
    args_contains: dict[str, Any] = {}
    args_json: Any = None


def _contains(text: str, expected: Any, options: Options) -> Mark:
    wanted = as_list(options.get("expected_keywords") if expected is None else expected)
    least = options.get("min_matches", len(wanted)) if expected is None else len(wanted)
    missing = [word for word in wanted if word.casefold() not in text.casefold()]
    detail = f"It has {len(wanted) - len(missing)} of the texts and needs {least}"
    lacks = f"; it lacks {', '.join(map(repr, missing))}" if missing else ""
    return Mark(len(wanted) - len(missing) >= least, f"{detail}{lacks}.")


def _exact(text: str, expected: Any, _: Options) -> Mark:
    same = text.strip().lower() == expected.strip().lower()
    return Mark(same, f"It is {'' if same else 'not '}the expected text.")


def _matches(text: str, expected: Any, _: Options) -> Mark:
    missing = [pattern for pattern in as_list(expected) if not regex_matches(pattern, text)]
    return Mark(not missing, f"Nothing matches {missing[0]}" if missing else "It matches.")


def _count(text: str, expected: Any, options: Options) -> Mark:
    unit, sign = options.get("unit", "line"), options.get("op", "==")
    count = sum(bool(piece.strip()) for piece in re.split(_UNITS[unit], text))
    holds = count > 0 and _COMPARISONS[sign](count, expected)
    return Mark(holds, f"Its {unit} count is {count}, and must be {sign} {expected}.")


def _json_has(text: str, expected: Any, _: Options) -> Mark:
    try:
        value = json.loads(_unfenced(text))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        return Mark(False, "It is not a JSON object.", readable=False)
    wrong = [
        key
        for key, wanted in expected.items()
        if key not in value or (wanted != "*" and not _json_equal(value[key], wanted))
    ]
    return Mark(not wrong, f"Missing or wrong: {', '.join(wrong)}." if wrong else "It has all.")


def _tool_call(text: str, expected: Any, _: Options) -> Mark:
    if not (call := first_call(text)):
        return Mark(False, "It calls no tool.", readable=False)
    wanted = msgspec.convert(expected or {}, _ExpectedCall)
    raw = json.dumps(call.arguments, ensure_ascii=False, default=str)
    parts = (v if isinstance(v, str) else json.dumps(v) for v in wanted.args_contains.values())
    holds = (
        wanted.tool in ("", call.name)
        and all(part.casefold() in raw.casefold() for part in parts)
        and (wanted.args_json is None or _json_equal(call.arguments, wanted.args_json))
    )
    return Mark(holds, f"It calls {call.name} with {raw}.")


def _compiles(text: str, expected: Any, _: Options) -> Mark:
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(code := _unfenced(text)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        statements = []
    if not statements:
        return Mark(False, "It does not parse as Python.", readable=False)
    has = (expected or "").lower() in code.lower()
    return Mark(has, "It parses." if has else f"It lacks {expected!r}.")


def _html(text: str, expected: Any, _: Options) -> Mark:
    wanted = [*(f"<{tag}" for tag in as_list(expected)), ">"]
    missing = [part for part in wanted if part.lower() not in text.lower()]
    return Mark(not missing, f"It lacks {' '.join(missing)}" if missing else "It has the tags.")


def _keyword_faults(expected: Any, options: Options) -> Iterator[tuple[str, str]]:
    if expected is not None:
        return
    if not (keywords := as_list(options.get("expected_keywords"))):
        yield "expected", "is missing, and so is expected_keywords"
    elif options.get("min_matches", 0) > len(keywords):
        yield "min_matches", f"is more than the {len(keywords)} keywords"


def _tool_faults(_: Any, options: Options) -> Iterator[tuple[str, str]]:
    if not options.get("tools"):
        yield "tools", "is missing, so the model has none to call"


TEXT_CONTAINS = Evaluator(
    _contains,
    Texts | None,
    {"expected_keywords": Texts, "min_matches": Count},
    expects_text=True,
    faults=_keyword_faults,
)
TEXT_MATCH = Evaluator(_exact, str, expects_text=True)
REGEX_MATCH = Evaluator(
    _matches, Texts, expects_text=True, faults=lambda given, _: pattern_faults("expected", given)
)
STRUCTURAL_COUNT = Evaluator(
    _count,
    Count,
    {
        "unit": Literal["line", "sentence", "stanza", "paragraph", "word"],
        "op": Literal["==", "!=", ">=", "<=", ">", "<"],
    },
)
JSON_CONTAINS = Evaluator(_json_has, dict[str, Any])
TOOL_CALL = Evaluator(_tool_call, _ExpectedCall | None, faults=_tool_faults)
CODE_COMPILES = Evaluator(_compiles, str | None, expects_text=True)
HTML_VALID = Evaluator(_html, Texts, expects_text=True)


def pattern_faults(key: str, patterns: Any) -> Iterator[tuple[str, str]]:
    return ((key, fault) for pattern in as_list(patterns) if (fault := pattern_fault(pattern)))


def regex_matches(pattern: str, text: str) -> bool:
    try:
        return matches(pattern, text, REGEX_SECONDS)
    except TimeoutError:
        raise CannotMark(f"The pattern took more than {REGEX_SECONDS:g} s on this reply.") from None


def _json_equal(a: Any, b: Any) -> bool:
    """Compare two values as JSON does, where true is not 1."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_json_equal(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_json_equal, a, b))
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def _unfenced(text: str) -> str:
    """Return the contents of the first fenced code block, or else the whole text."""
    fenced = re.search(r"^[ \t]*```[^\n`]*\n(.*?)(?:```|\Z)", text, re.S | re.M)
    return fenced[1] if fenced else text.strip()


def as_list(texts: Any) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts or ())
