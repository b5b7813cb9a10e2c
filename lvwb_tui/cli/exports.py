"""Commands that pass results on, in other programs' formats."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lvwb_tui.cli.flags import Json
from lvwb_tui.cli.output import note, print_json, print_table, say
from lvwb_tui.cli.results import one_format, saved_runs
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand
from lvwb_tui.formatting import counted

if TYPE_CHECKING:
    from lvwb_tui.records import Prediction, Result


def export(
    *runs: str,
    md: bool = False,
    csv: bool = False,
    eval_results: bool = False,
    sqlite: Path | None = None,
    upstream: Path | None = None,
    exposure: Path | None = None,
    publish: bool = False,
) -> None:
    """Print a result as Markdown, CSV or YAML, or write runs as SQLite or a benchmark's files.

    Parameters
    ----------
    runs
        A result file, or a run's id or name. --sqlite takes several, and by default all.
    md
        Markdown, the default.
    csv
        One row for each track and set.
    eval_results
        For a model's page; only a standard run on the official data.
    sqlite
        Add the runs and their items to this database file.
    upstream
        Write the benchmark's own result files into this folder.
    exposure
        With --upstream, for S1MB: a JSON file that lists what the model was trained on.
    publish
        With --upstream, for S1MB: the layout that its results dataset takes. Uploads nothing.
    """
    from lvwb_tui.store.export import EXPORTS
    from lvwb_tui.store.results import find_run, load_result

    chosen = one_format(
        md=md, csv=csv, eval_results=eval_results, sqlite=bool(sqlite), upstream=bool(upstream)
    )
    if upstream:
        from lvwb_tui.analysis.loaded_run import load_run
        from lvwb_tui.analysis.suite_files import export_upstream

        named = [load_run(find_run(run)) for run in runs]
        files = export_upstream(named, expand(upstream), exposure, publish=publish)
        note(f"Wrote {counted(len(files), 'file')} under {upstream}")
    elif exposure or publish:
        raise LvwbError("--exposure and --publish belong to --upstream.", "Add --upstream DIR.")
    elif sqlite:
        _export_database(
            sqlite, [find_run(run) for run in runs] or [r.path for r in saved_runs(None)]
        )
    elif len(runs) == 1:
        sys.stdout.write(EXPORTS[chosen or "md"][1](load_result(find_run(runs[0]))))
    else:
        raise LvwbError("This format holds one run.", "Name one; `lvwb results` lists them.")


def validate(path: Path, /, *, suite: str = "s1mb", data: str = "", json: Json = False) -> int:
    """Apply a benchmark's own checks to its result files. Exits with 1 if one fails.

    Parameters
    ----------
    path
        A result file, or a folder of them.
    suite
        The benchmark. Default: s1mb.
    data
        The data that was run. Default: the Hub dataset and revision that each file names.
    """
    from lvwb_tui.progress import no_progress
    from lvwb_tui.suites.registry import find_suite

    if not (check := find_suite(suite).hooks().validate):
        raise LvwbError(f"The {suite} suite has no such checks.", "`lvwb rescore` checks its runs.")
    faults = check(expand(path), data, no_progress)
    if json:
        print_json(
            [{"file": f, "valid": not why, "fault": why or None} for f, why in faults.items()]
        )
    else:
        print_table(["File", "Verdict"], [[name, why or "valid"] for name, why in faults.items()])
    return int(any(faults.values()))


def submit(file: str, /) -> None:
    """Print the steps to submit a result to LvW-bench. Uploads nothing.

    Parameters
    ----------
    file
        A result file, or a run's id or name.
    """
    from lvwb_tui.store.export import submission_steps
    from lvwb_tui.store.results import find_run, load_result, result_path

    path = result_path(find_run(file))
    say(submission_steps(load_result(path), path).rstrip())


def _export_database(database: Path, files: list[Path]) -> None:
    from lvwb_tui.analysis.loaded_run import load_run
    from lvwb_tui.store.database import write_database

    if not files:
        raise LvwbError("There are no saved runs.", "Name a result file, or run a model first.")

    def checked(file: Path) -> "tuple[Result, Sequence[Prediction]]":
        run = load_run(file)
        for warning in run.check_predictions():
            note(f"Warning: {warning}")
        return run.result, run.predictions

    write_database(expand(database), map(checked, files))
    note(f"Wrote {counted(len(files), 'run')} to {database}: tables runs, tracks, sets and items.")
