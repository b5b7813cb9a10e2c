"""Commands that run a model."""

import sys
from typing import TYPE_CHECKING

from lvwb_tui.cli.flags import Json, RunFlags, Whole, build_plan, given_flags
from lvwb_tui.cli.output import INTERRUPTED, complain, note, print_json, print_table, say
from lvwb_tui.errors import LvwbError

if TYPE_CHECKING:
    from lvwb_tui.run.runner import Run


def run(model: str, /, *, flags: RunFlags | None = None, json: bool = False) -> int:
    """Benchmark a model and save the result.

    Parameters
    ----------
    model
        A preset, a GGUF file, a safetensors folder, a Hub id or link, or a server's address.
    json
        Print the result as JSON.
    """
    from lvwb_tui.run.runner import Run

    return _follow(Run(build_plan(model, given_flags(flags))), json)


def resume(run: str = "", /, *, list: bool = False, json: Json = False) -> int:
    """Finish an interrupted run.

    Parameters
    ----------
    run
        Its id or its name. Default: the newest.
    list
        List the unfinished runs instead.
    """
    from lvwb_tui.run.resuming import find_unfinished, stored_plan
    from lvwb_tui.run.runner import Run

    if list:
        _list_unfinished(json)
        return 0
    entry = find_unfinished(run)
    return _follow(Run(stored_plan(entry), resumes=entry.id), json)


def tui(
    model: str = "", /, *, flags: RunFlags | None = None, web: bool = False, port: Whole = 8000
) -> int:
    """Open the full-screen app.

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


def _follow(run: "Run", as_json: bool) -> int:
    from lvwb_tui.cli.printer import follow, print_summary
    from lvwb_tui.run.events import RunFailed, RunFinished
    from lvwb_tui.store.results import result_json

    ending = follow(run)
    if isinstance(ending, RunFinished):
        if as_json:
            sys.stdout.write(result_json(ending.result))
        else:
            print_summary(ending.result)
        sys.stdout.flush()
        note(f"Saved {ending.path}")
        return 0
    if isinstance(ending, RunFailed):
        complain(ending.error)
    else:
        note("Interrupted.")
    if ending.run_id:
        note(f"Finished replies are kept: run the same command, or `lvwb resume {ending.run_id}`.")
    return 1 if isinstance(ending, RunFailed) else INTERRUPTED


def _list_unfinished(as_json: bool) -> None:
    from lvwb_tui.run.resuming import stored_plan, unfinished_runs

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
    else:
        say("No run is unfinished.")
