"""The command that runs lm-evaluation-harness with lvwb as its model."""

import json
import sys
from typing import Annotated

from cyclopts import Parameter

from lvwb_tui.cli.flags import RunFlags, Whole, build_plan, given_flags
from lvwb_tui.cli.studies import refuse_flags
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import DEFAULTS

_USAGE = "Write it like `lvwb lm-eval MODEL --quant Q8_0 -- --tasks piqa --limit 100`."


def lm_eval(
    model: str,
    /,
    *arguments: str,
    max_length: Whole | None = None,
    flags: Annotated[RunFlags | None, Parameter(show=False)] = None,
) -> int:
    """Run any task of lm-evaluation-harness on a model. It needs the lm-eval extra.

    For example: lvwb lm-eval MODEL --quant Q8_0 -- --tasks piqa,gsm8k --limit 100

    These flags of `run` apply before the two dashes: those that choose weights, --chat-template,
    --thinking-markers, --parallel, --threads, --cpu, --fresh and --seed. The same command goes on
    after an interruption.

    Parameters
    ----------
    model
        A model as for `run`, but not a server.
    arguments
        After two dashes, the flags of `lm-eval run`, without --model and --model_args.
    max_length
        The most tokens that the model reads at once. Default: as it was trained.
    """
    from lvwb_tui.lm_eval.model import PLAN_OPTIONS

    given, taken = given_flags(flags), (*PLAN_OPTIONS, "seed")
    refused = [name for name in given if name not in taken]
    elsewhere = f"The flags of lm-eval go after two dashes. {_USAGE}"
    refuse_flags(refused, "lvwb's side of lm-eval", dict.fromkeys(refused, elsewhere))
    if not arguments:
        raise LvwbError("No task is named.", _USAGE)
    if {word.partition("=")[0] for word in arguments} & {"--model", "-M", "--model_args", "-a"}:
        raise LvwbError("The model and its options go before the two dashes.", _USAGE)
    plan = build_plan(model, given)
    chosen = {n: getattr(plan, n) for n in taken if getattr(plan, n) != getattr(DEFAULTS, n)}
    chosen |= {"max_length": max_length} if max_length else {}
    # JSON, since a path can hold the commas and equals signs that part lm-eval's other form.
    model_args = json.dumps({"model": plan.model, **chosen})
    return _run(["--model", "lvwb", "--model_args", model_args, *arguments])


def _run(arguments: list[str]) -> int:
    from lm_eval.__main__ import cli_evaluate

    own, sys.argv = sys.argv, ["lm-eval", "run", *arguments]  # it takes them in no other way
    try:
        cli_evaluate()
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else int(bool(end.code))
    finally:
        sys.argv = own
    return 0
