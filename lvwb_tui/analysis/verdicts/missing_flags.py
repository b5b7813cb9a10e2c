"""Says which of a pack's cases were left out only for want of a flag, and how to run them."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from lvwb_tui.analysis.verdicts.base import Step
from lvwb_tui.evaluators.checking import NEEDS_RUN_CODE
from lvwb_tui.evaluators.rubric import NEEDS_A_JUDGE
from lvwb_tui.formatting import counted
from lvwb_tui.plan import Plan, command_line
from lvwb_tui.records import Result


def cases_left_out(result: Result) -> Iterator[str]:
    code, judged = _counts(result)
    kinds = ((code, "code test"), (judged, "judged case"))
    if named := [counted(count, noun) for count, noun in kinds if count]:
        yield f"The score leaves out {' and '.join(named)}."


def flag_steps(result: Result, plan: Plan | None) -> Iterator[Step]:
    """Yield steps without an action, so that no single key in the app turns code on."""
    code, judged = _counts(result)
    if code:
        yield Step(
            f"Run the {counted(code, 'code test')} too, in a sandbox, with --run-code",
            command=command_line(replace(plan, run_code=True)) if plan else "",
        )
    if judged:
        yield Step(
            f"Run the {counted(judged, 'judged case')} too: add --judge and a stronger model"
        )


def _counts(result: Result) -> tuple[int, int]:
    reasons = Counter(result.not_applicable.values())
    return reasons[NEEDS_RUN_CODE], reasons[NEEDS_A_JUDGE]
