"""Commands that run a model."""

import re
import sys
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from lvwb_tui.cli.flags import FOR_SCRIPTS, Json, RunFlags, Whole, build_plan, given_flags
from lvwb_tui.cli.output import (
    GATE_FAILED,
    INTERRUPTED,
    complain,
    note,
    print_json,
    print_table,
    say,
)
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.plan import OPTIONS, Plan, command_line, flag_of

if TYPE_CHECKING:
    from lvwb_tui.analysis.score_gate import ScoreGate
    from lvwb_tui.run.events import RunFinished
    from lvwb_tui.run.runner import Run

FailUnder = Annotated[
    str | None,
    Parameter(
        group=FOR_SCRIPTS,
        help="Exit with 3 if a track scores under this, such as 0.8, 80% or 80, has no score, or "
        "could not be run. A loss needs --fail-over instead.",
    ),
]
FailOver = Annotated[
    str | None,
    Parameter(
        group=FOR_SCRIPTS,
        help="The same for a loss, where lower is better: exit with 3 if it is over this.",
    ),
]


def run(
    model: str,
    /,
    *,
    flags: RunFlags | None = None,
    fail_under: FailUnder = None,
    fail_over: FailOver = None,
    json: Annotated[bool, Parameter(group=FOR_SCRIPTS)] = False,
) -> int:
    """Put questions to one model, and say whether it is any good.

    For a first look, try `lvwb run smollm2-135m-instruct --profile smoke`. To ask your own
    questions, add `--data FILE`. The result is saved, and `lvwb show` prints it again.

    Parameters
    ----------
    model
        A name from `lvwb models`, a GGUF file, a safetensors folder, a Hugging Face id or link,
        or a server's address.
    json
        Print the result as JSON.
    """
    from lvwb_tui.analysis.score_gate import parse_gate
    from lvwb_tui.run.runner import Run

    gate = parse_gate(fail_under, fail_over)
    plan = build_plan(model, given_flags(flags))
    if "," in plan.quant:
        raise LvwbError(
            f"A run takes one quant, and {plan.quant!r} is a list.",
            "`lvwb sweep` takes a list and compares their scores, and `lvwb drift` measures how "
            "far each is from the original.",
        )
    return _follow(Run(plan), json, gate)


def resume(
    run: str = "",
    /,
    *,
    list: bool = False,
    drop: bool = False,
    same_weights: bool = False,
    fail_under: FailUnder = None,
    fail_over: FailOver = None,
    json: Annotated[Json, Parameter(group=FOR_SCRIPTS)] = False,
) -> int:
    """Finish an interrupted run.

    Parameters
    ----------
    run
        Its id or its name. Default: the newest.
    list
        List the unfinished runs instead.
    drop
        Give the named run up instead, so that it is no longer offered.
    same_weights
        Go on where a server's replies leave it unclear whether its weights have changed.
    """
    from lvwb_tui.analysis.score_gate import parse_gate
    from lvwb_tui.run import resuming
    from lvwb_tui.run.runner import Run

    gate = parse_gate(fail_under, fail_over)
    if gate and (list or drop):
        raise LvwbError(
            f"--list and --drop run nothing for {gate.flags} to judge.", "Leave it out."
        )
    if list:
        _list_unfinished(json)
        return 0
    if drop and not run:
        raise LvwbError("--drop needs a run's id or name.", "`lvwb resume --list` shows them.")
    entry = resuming.find_unfinished(run)
    if drop:
        resuming.drop(entry.id)
        note(f"Run {entry.id} is dropped.")
        return 0
    job = Run(resuming.stored_plan(entry), resumes=entry.id, same_weights=same_weights)
    return _follow(job, json, gate, resumed=True)


def tui(
    model: str = "", /, *, flags: RunFlags | None = None, web: bool = False, port: Whole = 8000
) -> int:
    """Open the full-screen app, which is the easiest way to begin.

    Parameters
    ----------
    model
        Start this model at once, with the flags given.
    web
        Serve the app to a browser on this machine.
    port
        The port for --web. Default: 8000.
    """
    from lvwb_tui.run.plans import check_settings
    from lvwb_tui.tui.launch import launch, starting_plan

    plan = build_plan(model, given_flags(flags), base=None if model else starting_plan())
    check_settings(plan)
    if web:
        from lvwb_tui.tui.web import serve

        return serve(plan, start=bool(model), port=port)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise LvwbError("The app needs a terminal.", "In a script or a pipe, use `lvwb run`.")
    return launch(plan, start=bool(model))


def _follow(run: "Run", as_json: bool, gate: "ScoreGate | None", *, resumed: bool = False) -> int:
    from lvwb_tui.analysis.loaded_run import LoadedRun
    from lvwb_tui.cli.printer import follow
    from lvwb_tui.cli.run_tables import print_run
    from lvwb_tui.run.events import RunFailed, RunFinished
    from lvwb_tui.store.results import load_predictions

    ending = follow(run)
    if isinstance(ending, RunFinished):
        if not as_json:
            note("")
        print_run(
            LoadedRun(ending.result, ending.path, load_predictions(ending.path)), as_json=as_json
        )
        sys.stdout.flush()
        note(f"Saved {ending.path}")
        return _judge(gate, run.plan, ending) if gate else 0
    if isinstance(ending, RunFailed):
        complain(_advised_for_resume(ending.error, run.plan) if resumed else ending.error)
    else:
        note("Interrupted.")
    if ending.run_id:
        again = "" if resumed else " the same command, or"
        limits = f" {gate.flags}" if gate else ""
        note(f"Finished replies are kept: run{again} `lvwb resume {ending.run_id}{limits}`.")
    return 1 if isinstance(ending, RunFailed) else INTERRUPTED


def _judge(gate: "ScoreGate", plan: Plan, ending: "RunFinished") -> int:
    findings = gate.judge(plan, ending)
    passed = all(finding.passed for finding in findings)
    reasons = " ".join(finding.sentence for finding in findings if finding.passed == passed)
    note(one_line(f"{gate.flags} {'passes' if passed else 'fails'}: {reasons}"))
    return 0 if passed else GATE_FAILED


def _advised_for_resume(error: LvwbError, plan: Plan) -> LvwbError:
    """Add the run's own command to advice that names a flag, since `resume` does not take it."""
    command = command_line(plan)
    named = set(re.findall(r"--[a-z-]+", str(error))) & set(map(flag_of, OPTIONS))
    if not named or command in error.next_step:
        return error
    return LvwbError(
        error.cause,
        f"{error.next_step}\n`lvwb resume` cannot change a run's flags, so make that change in "
        f"the command that began it: {command}",
    )


def _list_unfinished(as_json: bool) -> None:
    from lvwb_tui.run.resuming import damaged_plan, damaged_runs, stored_plan, unfinished_runs

    damaged = damaged_runs()
    for entry in damaged:
        note(str(damaged_plan(entry)))
    rows = [
        {
            "id": entry.id,
            "created": entry.created,
            "model": entry.label,
            "name": stored_plan(entry).name,
            "profile": stored_plan(entry).profile,
            "done": entry.done,
            "total": entry.tasks,
        }
        for entry in unfinished_runs()
    ]
    if as_json:
        print_json(rows)
    elif rows:
        header = ["Run", "Began (UTC)", "Model", "Name", "Profile", "Done", "Of"]
        for row in rows:
            row["created"] = str(row["created"])[:16].replace("T", " ")
        print_table(header, [[str(value) for value in row.values()] for row in rows])
    elif not damaged:
        say("No run is unfinished.")
