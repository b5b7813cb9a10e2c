"""Checks a case's settings, and marks its reply, with the evaluator that it names."""

from collections.abc import Iterator
from typing import Any

import msgspec

from lvwb_tui.evaluators.base import CannotMark, Mark, Options
from lvwb_tui.evaluators.builtin import Texts, as_list, pattern_faults, regex_matches
from lvwb_tui.evaluators.registry import NOT_RUN, find

_COMMON_OPTIONS: dict[str, Any] = {"must_not_match": Texts, "tools": list[dict[str, Any]]}

NEEDS_RUN_CODE = "it runs the model's code, which needs --run-code"


def evaluate(name: str, text: str, expected: Any, options: Options) -> Mark:
    """Mark a reply with the named evaluator, or raise `CannotMark`."""
    if not (evaluator := find(name)):
        raise CannotMark(f"No evaluator named {name} is installed.")
    for pattern in as_list(options.get("must_not_match")):
        if regex_matches(pattern, text):
            return Mark(False, f"It must not match {pattern}")
    return evaluator.check(text, expected, options)


def why_not(name: str, expected: Any, options: Options, *, run_code: bool) -> str:
    """Return why a case is N/A for every model, or an empty string."""
    if not (evaluator := find(name)):
        return NOT_RUN.get(name, "")
    if (reason := evaluator.why_not(expected, options)) or run_code or not evaluator.runs_code:
        return reason
    return NEEDS_RUN_CODE


def runs_code(name: str) -> bool:
    """Tell whether the evaluator runs code, and so may be used only in a run with --run-code."""
    return bool((evaluator := find(name)) and evaluator.runs_code)


def expects_text(name: object) -> bool:
    """Tell whether `expected` is read as it was written, and not as numbers and booleans."""
    evaluator = find(name) if isinstance(name, str) else None
    return evaluator.expects_text if evaluator else True


def options_used(name: str, expected: Any) -> tuple[str, ...]:
    evaluator = find(name)
    overruled = name == "text_contains" and expected is not None
    return *_COMMON_OPTIONS, *(evaluator.options if evaluator and not overruled else ())


def faults(name: str, expected: Any, options: Options) -> Iterator[tuple[str, str]]:
    """Yield (key, problem) for each setting that would keep the evaluator from working."""
    if not (evaluator := find(name)):
        return
    kinds = {**evaluator.options, **_COMMON_OPTIONS}
    given = {key: (options[key], kind) for key, kind in kinds.items() if key in options}
    wrong = {}
    for key, (value, kind) in ({"expected": (expected, evaluator.expects)} | given).items():
        try:
            msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            problem = str(error).replace("`", "").replace("$", key)
            wrong[key] = "is missing" if value is None else f"is wrong for {name}: {problem}"
    yield from wrong.items()
    if not wrong:
        yield from evaluator.faults(expected, options)
        yield from pattern_faults("must_not_match", options.get("must_not_match"))
