"""The evaluator `llm_judge`, which hands a reply to a judge model and never passes one itself."""

from typing import Any

from lvwb_tui.evaluators.base import CannotMark, Evaluator, Mark, Options
from lvwb_tui.evaluators.builtin import Texts, as_list

JUDGED = "llm_judge"
NEEDS_A_JUDGE = "it needs a judge model, which --judge names"


class NeedsJudge(CannotMark):
    """Raised for a reply that only a judge can mark."""


def rubric_of(options: Options) -> str:
    """Return a case's rubric. A list of requirements must all be met."""
    parts = [part.strip() for part in as_list(options.get("rubric"))]
    return "\n- ".join(["All of these hold.", *parts]) if len(parts) > 1 else "".join(parts)


def _check(text: str, _expected: Any, _options: Options) -> Mark:
    if not text.strip():
        return Mark(False, "It is empty, so the judge was not asked.", readable=False)
    raise NeedsJudge("No judge has marked this reply.")


LLM_JUDGE = Evaluator(
    _check,
    expects=str | None,
    options={"rubric": Texts},
    expects_text=True,
    why_not=lambda _expected, options: "" if rubric_of(options) else "it has no rubric",
)
