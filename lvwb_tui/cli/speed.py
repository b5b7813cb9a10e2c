"""The command that measures how fast one model runs."""

from dataclasses import replace
from typing import Annotated, Any

from cyclopts import Parameter

from lvwb_tui.cli.flags import RunFlags, build_plan, given_flags
from lvwb_tui.cli.studies import follow_study
from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import Plan

_INSTEAD = {
    "parallel": "Give the levels with --concurrency.",
    "answer_budget": "Give the reply's length with --max-tokens.",
    "reason_budget": "Give the reply's length with --max-tokens.",
    "out": "Nothing is saved: send --json to a file.",
}


def speed(
    model: str,
    /,
    *,
    concurrency: str | None = None,
    contexts: str | None = None,
    max_tokens: int | None = None,
    repeats: int | None = None,
    json: bool = False,
    flags: Annotated[RunFlags | None, Parameter(show=False)] = None,
) -> int:
    """Measure a model's time to first token, tokens a second and memory.

    These flags of `run` apply: --quant, --file, --subfolder, --revision, --format, --base,
    --server-model, --threads, --cpu, --backend, --dtype, --trust-remote-code, --api-key and
    --chat-template. Nothing is saved.

    Parameters
    ----------
    model
        A model as for `run`.
    concurrency
        A comma list of how many requests run at once, or none. Default: 1,4,8,16.
    contexts
        A comma list of prompt lengths in tokens, or none. Default: 500,2000,6000.
    max_tokens
        The most tokens in a reply. Default: 128.
    repeats
        Send this many times as many requests. Default: 1.
    json
        Print JSON.
    """
    from lvwb_tui.analysis.speed.grid import SpeedGrid, parse_counts
    from lvwb_tui.analysis.speed.runner import speed_study

    grid = SpeedGrid()
    if concurrency is not None:
        grid = replace(grid, concurrency=parse_counts("--concurrency", concurrency))
    if contexts is not None:
        grid = replace(grid, contexts=parse_counts("--contexts", contexts))
    if max_tokens is not None:
        grid = replace(grid, max_tokens=max_tokens)
    if repeats is not None:
        grid = replace(grid, repeats=repeats)
    study = speed_study(_plan(model, given_flags(flags)), grid)
    return follow_study(study, as_json=json, if_interrupted="Nothing is kept of a speed test.")


def _plan(model: str, given: dict[str, Any]) -> Plan:
    from lvwb_tui.analysis.speed.grid import LOCAL_FIELDS, PLAN_FIELDS
    from lvwb_tui.models.choice import names_a_server
    from lvwb_tui.run.plans import model_choice

    _refuse([f for f in given if f not in (*PLAN_FIELDS, "api_key")], "a speed test")
    plan = build_plan(model, given)
    if names_a_server(model_choice(plan)):
        _refuse([f for f in given if f in LOCAL_FIELDS], "a server that is already running")
    else:
        _refuse([f for f in given if f == "api_key"], "a model that runs here")
    return plan


def _refuse(fields: list[str], what: str) -> None:
    if fields:
        raise LvwbError(
            f"--{fields[0].replace('_', '-')} has no effect on {what}.",
            _INSTEAD.get(fields[0], "Leave it out."),
        )
