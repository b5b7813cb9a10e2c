"""The evaluators, each a small function of a reply and what its case expects. None runs code."""

import ast
import json
import operator
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from lvwb_tui.suites.pack.patterns import matches, pattern_fault
from lvwb_tui.suites.pack.tool_calls import first_call

REGEX_SECONDS = 1.0
Text = Annotated[str, Meta(min_length=1)]
Texts = Text | Annotated[list[Text], Meta(min_length=1)]
Options = Mapping[str, Any]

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


class Verdict(NamedTuple):
    passed: bool
    detail: str
    readable: bool = True  # the reply has the form that was asked for


class _ExpectedCall(Struct, forbid_unknown_fields=True):
    tool: str = ""
    args_contains: dict[str, Any] = {}
    args_json: Any = None


def _contains(text: str, expected: Any, options: Options) -> Verdict:
    wanted = _as_list(options.get("expected_keywords") if expected is None else expected)
    least = options.get("min_matches", len(wanted)) if expected is None else len(wanted)
    missing = [word for word in wanted if word.casefold() not in text.casefold()]
    detail = f"It has {len(wanted) - len(missing)} of the texts and needs {least}"
    lacks = f"; it lacks {', '.join(map(repr, missing))}" if missing else ""
    return Verdict(len(wanted) - len(missing) >= least, f"{detail}{lacks}.")


def _exact(text: str, expected: Any, _: Options) -> Verdict:
    same = text.strip().lower() == expected.strip().lower()
    return Verdict(same, f"It is {'' if same else 'not '}the expected text.")


def _matches(text: str, expected: Any, _: Options) -> Verdict:
    missing = [pattern for pattern in _as_list(expected) if not _regex_matches(pattern, text)]
    return Verdict(not missing, f"Nothing matches {missing[0]}" if missing else "It matches.")


def _count(text: str, expected: Any, options: Options) -> Verdict:
    unit, sign = options.get("unit", "line"), options.get("op", "==")
    count = sum(bool(piece.strip()) for piece in re.split(_UNITS[unit], text))
    holds = count > 0 and _COMPARISONS[sign](count, expected)
    return Verdict(holds, f"Its {unit} count is {count}, and must be {sign} {expected}.")


def _json_has(text: str, expected: Any, _: Options) -> Verdict:
    try:
        value = json.loads(_unfenced(text))
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        return Verdict(False, "It is not a JSON object.", readable=False)
    wrong = [
        key
        for key, wanted in expected.items()
        if key not in value or (wanted != "*" and not _json_equal(value[key], wanted))
    ]
    return Verdict(not wrong, f"Missing or wrong: {', '.join(wrong)}." if wrong else "It has all.")


def _tool_call(text: str, expected: Any, _: Options) -> Verdict:
    if not (call := first_call(text)):
        return Verdict(False, "It calls no tool.", readable=False)
    wanted = msgspec.convert(expected or {}, _ExpectedCall)
    raw = json.dumps(call.arguments, ensure_ascii=False, default=str)
    parts = (v if isinstance(v, str) else json.dumps(v) for v in wanted.args_contains.values())
    holds = (
        wanted.tool in ("", call.name)
        and all(part.casefold() in raw.casefold() for part in parts)
        and (wanted.args_json is None or _json_equal(call.arguments, wanted.args_json))
    )
    return Verdict(holds, f"It calls {call.name} with {raw}.")


def _compiles(text: str, expected: Any, _: Options) -> Verdict:
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(code := _unfenced(text)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        statements = []
    if not statements:
        return Verdict(False, "It does not parse as Python.", readable=False)
    has = (expected or "").lower() in code.lower()
    return Verdict(has, "It parses." if has else f"It lacks {expected!r}.")


def _html(text: str, expected: Any, _: Options) -> Verdict:
    wanted = [*(f"<{tag}" for tag in _as_list(expected)), ">"]
    missing = [part for part in wanted if part.lower() not in text.lower()]
    return Verdict(not missing, f"It lacks {' '.join(missing)}" if missing else "It has the tags.")


class Evaluator(NamedTuple):
    judge: Callable[[str, Any, Options], Verdict]
    expects: Any  # the type of `expected`


EVALUATORS = {
    "text_contains": Evaluator(_contains, Texts | None),
    "text_match": Evaluator(_exact, str),
    "regex_match": Evaluator(_matches, Texts),
    "structural_count": Evaluator(_count, Annotated[int, Meta(ge=0)]),
    "json_contains": Evaluator(_json_has, dict[str, Any]),
    "tool_call": Evaluator(_tool_call, _ExpectedCall | None),
    "code_compiles": Evaluator(_compiles, str | None),
    "html_valid": Evaluator(_html, Texts),
}
OF_VALUES = ("structural_count", "json_contains", "tool_call")  # the others expect text
_NO_CODE = "lvwb runs no code from a model or a pack"
NOT_RUN = {
    "programmatic": _NO_CODE,
    "unit_test": _NO_CODE,
    "agentic_file_check": f"{_NO_CODE}, and gives it no files; see --suite workspace",
    "binary_exists": "no engine writes files",
    "llm_judge": "it needs a judge model",
    "perceptual_clip": "it needs a judge model",
    "performance": "it measures speed: use `lvwb speed`",
}
_OPTION_TYPES: dict[str, Any] = {
    "expected_keywords": Texts,
    "min_matches": Annotated[int, Meta(ge=0)],
    "must_not_match": Texts,
    "unit": Literal["line", "sentence", "stanza", "paragraph", "word"],
    "op": Literal["==", "!=", ">=", "<=", ">", "<"],
    "tools": list[dict[str, Any]],
}


def evaluate(name: str, text: str, expected: Any, options: Options) -> Verdict:
    """Judge a reply with the named evaluator. A slow pattern raises `TimeoutError`."""
    for pattern in _as_list(options.get("must_not_match")):
        if _regex_matches(pattern, text):
            return Verdict(False, f"It must not match {pattern}")
    return EVALUATORS[name].judge(text, expected, options)


def options_used(name: str, expected: Any) -> tuple[str, ...]:
    keywords = ("expected_keywords", "min_matches") if expected is None else ()
    own = {"text_contains": keywords, "structural_count": ("unit", "op")}.get(name, ())
    return "must_not_match", "tools", *own


def faults(name: str, expected: Any, options: Options) -> Iterator[tuple[str, str]]:
    """Yield (key, problem) for each setting that would keep the evaluator from working."""
    given = {key: (options[key], kind) for key, kind in _OPTION_TYPES.items() if key in options}
    wrong = {}
    for key, (value, kind) in ({"expected": (expected, EVALUATORS[name].expects)} | given).items():
        try:
            msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            problem = str(error).replace("`", "").replace("$", key)
            wrong[key] = "is missing" if value is None else f"is wrong for {name}: {problem}"
    yield from wrong.items() or _value_faults(name, expected, options)


def _value_faults(name: str, expected: Any, options: Options) -> Iterator[tuple[str, str]]:
    if name == "text_contains" and expected is None:
        if not (keywords := _as_list(options.get("expected_keywords"))):
            yield "expected", "is missing, and so is expected_keywords"
        elif options.get("min_matches", 0) > len(keywords):
            yield "min_matches", f"is more than the {len(keywords)} keywords"
    if name == "tool_call" and not options.get("tools"):
        yield "tools", "is missing, so the model has none to call"
    patterns = {"must_not_match": options.get("must_not_match")}
    if name == "regex_match":
        patterns["expected"] = expected
    for key, given in patterns.items():
        for pattern in _as_list(given):
            if fault := pattern_fault(pattern):
                yield key, fault


def _regex_matches(pattern: str, text: str) -> bool:
    return matches(pattern, text, REGEX_SECONDS)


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


def _as_list(texts: Any) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts or ())
