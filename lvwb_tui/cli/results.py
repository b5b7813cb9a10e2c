"""Commands that read saved results."""

from pathlib import Path
from typing import TYPE_CHECKING

from lvwb_tui.cli.flags import Json
from lvwb_tui.cli.output import note, print_json, print_table, say
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand
from lvwb_tui.formatting import NOTHING

if TYPE_CHECKING:
    from lvwb_tui.records import Result, TrackResult
    from lvwb_tui.store.results import SavedRun

_FIRST_RUN = "lvwb run smollm2-135m-instruct --profile smoke"


def show(run: str = "", /, *, mistakes: bool = False, json: Json = False) -> None:
    """Print a saved run's verdict and scores, or its mistakes.

    Parameters
    ----------
    run
        Its id, its name, its model or its file. Default: the newest run.
    mistakes
        List each question that the model did not get right, with its reply.
    """
    from lvwb_tui.analysis.loaded_run import find_and_load, load_run
    from lvwb_tui.cli.mistakes import print_mistakes
    from lvwb_tui.cli.run_tables import print_run

    if run:
        found = find_and_load(run)
    elif runs := saved_runs(None):
        found = load_run(runs[0].path)
    else:
        raise LvwbError("No run has been saved yet.", f"Try `{_FIRST_RUN}`.")
    (print_mistakes if mistakes else print_run)(found, as_json=json)


def results(folder: Path | None = None, /, *, json: Json = False) -> None:
    """List saved runs, newest first.

    Parameters
    ----------
    folder
        Default: results/ under LVWB_HOME.
    """
    from msgspec.structs import replace

    from lvwb_tui.naming import run_names, track_title
    from lvwb_tui.store.results import created_at
    from lvwb_tui.store.wording import wording_of

    runs = saved_runs(folder)
    if json:
        print_json([_listed(run) for run in runs])
        return
    if not runs:
        say(f"No results yet. Try `{_FIRST_RUN}`.")
        return
    tracks = list(dict.fromkeys(name for run in reversed(runs) for name in run.result.tracks))
    wordings = [wording_of(run.result) for run in runs]
    prompt = ["Prompt"] if any(wordings) else []
    models = {_model_key(run.result): replace(run.result, name="") for run in runs}
    names = dict(zip(models, run_names(list(models.values())), strict=True))
    named = any(run.result.name for run in runs)
    rows = []
    for run, wording in zip(runs, wordings, strict=True):
        result = run.result
        shown = {name: _score(t) for name, t in result.tracks.items()}
        rows.append(
            [
                f"{created_at(result).astimezone():%Y-%m-%d %H:%M}",
                result.run_id or NOTHING,
                names[_model_key(result)],
                *([result.name] if named else []),
                result.profile,
                result.data.name if result.data else "imported",
                *(shown.get(name, NOTHING) for name in tracks),
                *([wording] if prompt else []),
            ]
        )
    about = ["Date", "Run", "Model", *(["Name"] if named else []), "Profile", "Data"]
    print_table([*about, *map(track_title, tracks), *prompt], rows)
    say(
        "\nA score with nothing named beside it is the share of right answers. `lvwb show RUN` "
        f"gives a run's verdict. The files are in {runs[0].path.parent}"
    )


def _model_key(result: "Result") -> tuple[str, ...]:
    return result.model.label, result.model.file_sha256


def _score(track: "TrackResult") -> str:
    """Write a track's score, with the name of its metric unless that is the usual one."""
    from lvwb_tui.metrics import ORIGINAL
    from lvwb_tui.naming import column_title

    metric, score = track.metric, track.shown(track.metric)[0]
    usual = metric.counts_right and metric.title != ORIGINAL.title
    return score if usual or track.score is None else f"{score} ({column_title(metric.title)})"


def leaderboard(
    folder: Path | None = None,
    /,
    *,
    profile: str | None = None,
    md: bool = False,
    json: Json = False,
) -> None:
    """Say which of your models to use, and rank saved runs like with like.

    Parameters
    ----------
    folder
        Default: results/ under LVWB_HOME.
    profile
        Boards of this profile, or of any with "". Default: standard, and in plain text also
        the boards of your newest run, and only those of its suite.
    md
        Print Markdown.
    """
    from lvwb_tui.analysis.remarking import rankings_marked_alike
    from lvwb_tui.cli.boards import board_json, conclusion_json, print_board, print_own_first
    from lvwb_tui.suites.registry import suite_of

    one_format(md=md, json=json)
    runs = saved_runs(folder)
    boards = rankings_marked_alike(runs)
    wanted = "standard" if profile is None else profile
    newest = runs[0].result.tracks if runs and profile is None and not (md or json) else {}
    shown = [
        board
        for board in boards
        if not wanted
        or any(row.entry.result.profile == wanted for row in board.rows)
        or any(track.board and track.board.id == board.board.id for track in newest.values())
    ]
    if newest:
        suite = suite_of(runs[0].result)
        shown = [board for board in shown if suite_of(board.rows[0].entry.result) is suite]
    if not shown:
        known = sorted({row.entry.result.profile for board in boards for row in board.rows})
        note(f"No run has the profile {wanted!r}. There are runs of: {', '.join(known)}.")
    if json:
        print_json({"boards": [board_json(board) for board in shown]} | conclusion_json(shown))
        return
    if profile is None and not md:
        print_own_first(boards, shown)
    else:
        for board in shown:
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
    from lvwb_tui.analysis import suite_files
    from lvwb_tui.store.results import find_run

    report = suite_files.rescore(find_run(file), data)
    print_json(report)
    for track, figures in report.items():
        if missing := figures.get("missing"):
            note(f"Warning: the predictions file lacks {missing:,} of the run's {track} lines.")


def one_format(**flags: bool) -> str:
    chosen = [name.replace("_", "-") for name, given in flags.items() if given]
    if len(chosen) > 1:
        raise LvwbError(f"--{chosen[0]} and --{chosen[1]} cannot go together.", "Choose one.")
    return chosen[0] if chosen else ""


def saved_runs(folder: Path | None) -> list["SavedRun"]:
    from lvwb_tui import paths
    from lvwb_tui.store.results import scan_results

    if folder and not expand(folder).is_dir():
        raise LvwbError(f"{folder} is not a folder.", "Name a folder of result files.")
    runs, problems = scan_results(expand(folder) if folder else paths.results_folder())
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
            | {"score": t.score}
            for name, t in result.tracks.items()
        },
    }
