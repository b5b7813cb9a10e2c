"""The dialogs that export, submit and delete a run."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from textual.screen import Screen

from lvwb_tui.analysis.loaded_run import LoadedRun
from lvwb_tui.analysis.remarking import run_of
from lvwb_tui.analysis.suite_files import export_upstream, has_own_files
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand, writing
from lvwb_tui.formatting import counted
from lvwb_tui.records import Result
from lvwb_tui.store.export import EXPORTS, submission_steps
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.store.results import created_at, delete_run, predictions_path, slug
from lvwb_tui.tui.dialogs import AskLine, Choose, Confirm, Read
from lvwb_tui.tui.text import MUTED, lines, text

_FORMAT_NOTES = {
    "md": "a Markdown table, with the warnings",
    "csv": "one row for each track and set",
    "eval-results": "YAML for a model's page; standard official runs only",
    "html": "a report in one self-contained page",
    "upstream": "the benchmark's own result files",
}
_ONLY_FIGURES = "This is a published reference row, of which lvwb has only the figures"


def export(screen: Screen[None], entry: Entry) -> None:
    def chosen(index: int | None) -> None:
        try:
            if index == len(EXPORTS):
                save_report(screen, [run_of(entry)])
            elif index == len(EXPORTS) + 1:
                _save_own_files(screen, run_of(entry))
            elif index is not None:
                suffix, render = list(EXPORTS.values())[index]
                _ask_where(screen, render(entry.result), slug(entry.result) + suffix)
        except LvwbError as error:
            screen.notify(str(error), severity="warning", timeout=10)

    names = [*EXPORTS, "html", "upstream"] if has_own_files(entry.result) else [*EXPORTS, "html"]
    formats = [text(f"{name:<14}", (_FORMAT_NOTES[name], MUTED)) for name in names]
    screen.app.push_screen(Choose(f"Export {entry.result.title}", formats), chosen)


def save_report(screen: Screen[None], runs: Sequence[LoadedRun], *settings: Any) -> None:
    """Ask where to save a report. `settings` are the further arguments of `build_report`."""
    from lvwb_tui.analysis.report.page import build_report  # numpy is slow to import

    _ask_where(screen, build_report(runs, *settings).html(), report_name([r.result for r in runs]))


def report_name(results: Sequence[Result]) -> str:
    """Name a report after its one run, its two models, or the number of its runs."""
    if len(results) == 1:
        return f"{slug(results[0])}.html"
    names = [slug(result).partition("__")[0][:25] for result in results]
    subject = "_vs_".join(names) if len(set(names)) == len(names) == 2 else f"{len(names)}_runs"
    return f"{subject}__{max(map(created_at, results)):%Y%m%d-%H%M%S}.html"


def _save_own_files(screen: Screen[None], run: LoadedRun) -> None:
    def save(name: str) -> None:
        files = export_upstream([run], expand(name.strip("'\"")).absolute())
        screen.notify(f"Saved {counted(len(files), 'file')} in {files[0].parent}")

    screen.app.push_screen(AskLine("Export", "Save into this folder.", save, slug(run.result)))


def _ask_where(screen: Screen[None], content: str, name: str) -> None:
    def save(name: str) -> None:
        screen.notify(f"Saved {_write_new(name, content)}")

    body = "Save as this file. A relative name starts from the folder where lvwb was started."
    screen.app.push_screen(AskLine("Export", body, save, name))


def show_submit_steps(screen: Screen[None], entry: Entry) -> None:
    if entry.origin == "published" or entry.path is None:
        screen.notify("This run is already published.")
        return
    try:
        steps = submission_steps(entry.result, entry.path)
    except LvwbError as error:
        screen.app.push_screen(Read("This run cannot be submitted", str(error)))
    else:
        screen.app.push_screen(Read("Submit", steps.rstrip()))


def delete(screen: Screen[None], entry: Entry, deleted: Callable[[], object]) -> None:
    if (path := entry.path) is None:
        screen.notify(f"{_ONLY_FIGURES}: there is no file to delete.", severity="warning")
        return

    def answered(yes: bool | None) -> None:
        if not yes:
            return
        try:
            delete_run(path)
        except LvwbError as error:
            screen.notify(str(error), severity="error", timeout=10)
        else:
            screen.notify(f"Deleted {path.name}")
        deleted()

    effect = (
        "The published row stays, without its predictions."
        if entry.origin == "published"
        else f"The run leaves every board ({', '.join(entry.result.tracks)})."
    )
    body = lines(
        (entry.result.title, "bold"),
        (path.name, MUTED),
        (predictions_path(path).name, MUTED),
        "",
        f"{effect} This cannot be undone.",
    )
    screen.app.push_screen(Confirm("Delete this run?", body, "Delete", "Keep"), answered)


def _write_new(name: str, content: str) -> Path:
    try:
        path = expand(name.strip("'\"")).absolute()
        with writing("the export", path.parent):
            if path.is_dir():
                raise LvwbError(f"{path} is a folder.", "Add a file name.")
            path.parent.mkdir(parents=True, exist_ok=True)
            _create(path, content.encode())
    except (RuntimeError, ValueError) as error:
        raise LvwbError(f"{name} is not a usable path.", "Type another name.") from error
    return path


def _create(path: Path, content: bytes) -> None:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        raise LvwbError(f"{path} already exists.", "Type another name.") from None
    try:
        path.write_bytes(content)
    except OSError:
        path.unlink(missing_ok=True)
        raise
