"""Commands that read saved results."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lvwb_tui.cli.output import note, print_json, print_table, say
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import NOTHING, counted

if TYPE_CHECKING:
    from lvwb_tui.store.results import SavedRun


def results(folder: Path | None = None, /, *, json: bool = False) -> None:
    """List saved runs, newest first.

    Parameters
    ----------
    folder
        Default: results/ under LVWB_HOME.
    json
        Print JSON.
    """
    from lvwb_tui.store.results import created_at

    runs = _scan(folder)
    if json:
        print_json([_listed(run) for run in runs])
        return
    if not runs:
        say("No results yet. Try `lvwb run smollm2-135m-instruct --profile smoke`.")
        return
    tracks = list(dict.fromkeys(name for run in reversed(runs) for name in run.result.tracks))
    rows = []
    for run in runs:
        result = run.result
        shown = {name: t.shown(careful=True)[0] for name, t in result.tracks.items()}
        rows.append(
            [
                f"{created_at(result).astimezone():%Y-%m-%d %H:%M}",
                result.run_id or NOTHING,
                result.title,
                result.profile,
                result.data.name if result.data else "imported",
                *(shown.get(name, NOTHING) for name in tracks),
            ]
        )
    print_table(["Date", "Run", "Model", "Profile", "Data", *tracks], rows)
    say(f"\nLvW scores are careful ones, or 0.1.0 if imported. Files: {runs[0].path.parent}")


def leaderboard(
    folder: Path | None = None,
    /,
    *,
    profile: str | None = None,
    md: bool = False,
    json: bool = False,
) -> None:
    """Rank saved runs, like with like.

    Parameters
    ----------
    folder
        Default: results/ under LVWB_HOME.
    profile
        Boards of this profile, or of any with "". Default: standard, and in plain text also
        the boards of your newest run; if that is not LvW, only those of its suite.
    md
        Print Markdown.
    json
        Print JSON.
    """
    from lvwb_tui.cli.boards import board_json, print_board
    from lvwb_tui.store.leaderboard import rankings

    _one_format(md=md, json=json)
    runs = _scan(folder)
    boards = rankings(runs)
    wanted = "standard" if profile is None else profile
    newest = runs[0].result.tracks if runs and profile is None and not (md or json) else {}
    shown = [
        board
        for board in boards
        if not wanted
        or any(row.entry.result.profile == wanted for row in board.rows)
        or any(track.board and track.board.id == board.board.id for track in newest.values())
    ]
    if newest and (suite := runs[0].result.suite) not in ("", "lvw"):
        shown = [board for board in shown if board.rows[0].entry.result.suite == suite]
    if not shown:
        known = sorted({row.entry.result.profile for board in boards for row in board.rows})
        note(f"No run has the profile {wanted!r}. There are runs of: {', '.join(known)}.")
    if json:
        print_json({"boards": [board_json(board) for board in shown]})
        return
    for board in reversed(shown) if newest else shown:
        print_board(board, markdown=md)
    if shown and len(shown) < len(boards):
        note(f'{len(boards) - len(shown)} more boards: `lvwb leaderboard --profile ""` shows all.')


def rescore(file: str, /, *, data: str = "", json: bool = False) -> None:
    """Score a run again from its predictions, with no model. Prints JSON.

    Parameters
    ----------
    file
        Either file of a run, or its id or name, or a JF100 outcome file.
    data
        The dataset, for upstream's files, which hold no items. Default: official.
    json
        Changes nothing.
    """
    from lvwb_tui.run import rescoring
    from lvwb_tui.store.results import find_run

    report = rescoring.rescore(find_run(file), data)
    print_json(report)
    for track, figures in report.items():
        if missing := figures.get("missing"):
            note(f"Warning: the predictions file lacks {missing:,} of the run's {track} lines.")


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

    chosen = _one_format(
        md=md, csv=csv, eval_results=eval_results, sqlite=bool(sqlite), upstream=bool(upstream)
    )
    if upstream:
        from lvwb_tui.analysis.contenders import load_contender
        from lvwb_tui.analysis.exporting import export_upstream

        named = [load_contender(find_run(run)) for run in runs]
        files = export_upstream(named, upstream.expanduser(), exposure, publish=publish)
        note(f"Wrote {counted(len(files), 'file')} under {upstream}")
    elif exposure or publish:
        raise LvwbError("--exposure and --publish belong to --upstream.", "Add --upstream DIR.")
    elif sqlite:
        _export_database(sqlite, [find_run(run) for run in runs] or [r.path for r in _scan(None)])
    elif len(runs) == 1:
        sys.stdout.write(EXPORTS[chosen or "md"][1](load_result(find_run(runs[0]))))
    else:
        raise LvwbError("This format holds one run.", "Name one; `lvwb results` lists them.")


def validate(path: Path, /, *, suite: str = "s1mb", data: str = "", json: bool = False) -> int:
    """Apply a benchmark's own checks to its result files. Exits with 1 if one fails.

    Parameters
    ----------
    path
        A result file, or a folder of them.
    suite
        The benchmark. Default: s1mb.
    data
        The data that was run. Default: the Hub dataset and revision that each file names.
    json
        Print JSON.
    """
    from lvwb_tui.progress import no_progress
    from lvwb_tui.suites.registry import find_suite

    if not (check := find_suite(suite).validate):
        raise LvwbError(f"The {suite} suite has no such checks.", "`lvwb rescore` checks its runs.")
    faults = check(path.expanduser(), data, no_progress)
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
    from lvwb_tui.analysis.contenders import load_contender
    from lvwb_tui.store.database import write_database

    if not files:
        raise LvwbError("There are no saved runs.", "Name a result file, or run a model first.")
    runs = map(load_contender, files)
    write_database(database.expanduser(), ((run.result, run.predictions) for run in runs))
    note(f"Wrote {counted(len(files), 'run')} to {database}: tables runs, tracks, sets and items.")


def _one_format(**flags: bool) -> str:
    chosen = [name.replace("_", "-") for name, given in flags.items() if given]
    if len(chosen) > 1:
        raise LvwbError(f"--{chosen[0]} and --{chosen[1]} cannot go together.", "Choose one.")
    return chosen[0] if chosen else ""


def _scan(folder: Path | None) -> list["SavedRun"]:
    from lvwb_tui import paths
    from lvwb_tui.store.results import scan_results

    if folder and not folder.expanduser().is_dir():
        raise LvwbError(f"{folder} is not a folder.", "Name a folder of result files.")
    runs, problems = scan_results(folder.expanduser() if folder else paths.results_folder())
    for problem in problems:
        note(f"Skipped: {problem}")
    return runs


def _listed(run: "SavedRun") -> dict[str, object]:
    result = run.result
    return {
        "file": str(run.path),
        "run_id": result.run_id,
        "name": result.name,
        "created": result.created,
        "model": result.model.label,
        "mode": result.mode,
        "profile": result.profile,
        "data": result.data.name if result.data else None,
        "tracks": {
            name: {"n": t.n, "accuracy": t.accuracy, "careful_accuracy": t.careful_accuracy}
            | ({"score": t.ranked_score()} if t.score_title else {})
            for name, t in result.tracks.items()
        },
    }
