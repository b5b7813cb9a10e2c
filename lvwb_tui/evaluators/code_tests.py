"""Marks a reply by running its code, and then a case's assertions, in the sandbox."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta

from lvwb_tui import sandbox
from lvwb_tui.evaluators.base import CannotMark, Evaluator, Mark, Options
from lvwb_tui.evaluators.code_finding import find_code, parsed

SECONDS = 30.0  # smf-bench allows native Python 10, and WebAssembly is slower
MOST_SECONDS = 600
_SHOWN_OUTPUT = 2000


def _check(text: str, expected: Any, options: Options) -> Mark:
    if not (code := find_code(text, options.get("stub", ""))).strip():
        return Mark(False, "The reply holds no Python code.", readable=False)
    seconds = options.get("time_limit", SECONDS)
    # Under this name, a demonstration below `if __name__ == "__main__"` does not run.
    ran = sandbox.run_python(code, tests=expected, name="solution", seconds=seconds)
    if ran.ending in ("unsupported", "unchecked", "crashed"):
        raise CannotMark(f"The code could not be tested. {ran.error}")
    printed = ran.stdout[:_SHOWN_OUTPUT] + "…" * (len(ran.stdout) > _SHOWN_OUTPUT)
    sections = {
        "Failed assertion": ran.statement and f"{ran.statement}\n{ran.error}",
        "Code that was tested": code.strip("\n"),
        "What it printed": printed,
    }
    shown = tuple((title, text) for title, text in sections.items() if text)
    return Mark(ran.ending == "finished", _why(ran), ran.ending != "syntax", shown)


def _why(ran: sandbox.Ran) -> str:
    if ran.ending == "finished":
        return "Every assertion held."
    if ran.ending == "syntax":
        return f"The code is not valid Python. {ran.error}"
    if ran.statement:
        return f"It failed `{' '.join(ran.statement.split())[:200]}`. {ran.error}"
    return f"The code stopped before the assertions ended. {ran.error}"


def _faults(expected: Any, options: Options) -> Iterator[tuple[str, str]]:
    if isinstance(tree := parsed(expected), SyntaxError):
        yield "expected", f"is not Python: {tree.msg} (its line {tree.lineno or 1})"
    elif not any(isinstance(node, ast.Assert | ast.Raise) for node in ast.walk(tree)):
        yield "expected", "has no assert statement, so it would not check the code"


def _other_form(expected: Any, options: Options) -> str:
    if options.get("eval_type") == "unit_test":
        return ""
    return "lvwb runs `programmatic` only with `eval_type: unit_test`, and never a pack's checker"


UNIT_TEST = Evaluator(
    _check,
    expects=str,
    options={
        "stub": str,
        "time_limit": Annotated[float, Meta(gt=0, le=MOST_SECONDS)],
        "eval_type": str,
    },
    expects_text=True,
    runs_code=True,
    faults=_faults,
)
# Its other forms are N/A, so they are no mistake in a pack.
PROGRAMMATIC = replace(
    UNIT_TEST,
    expects=Any,
    faults=lambda expected, options: (
        () if _other_form(expected, options) else _faults(str(expected or ""), options)
    ),
    why_not=_other_form,
)
