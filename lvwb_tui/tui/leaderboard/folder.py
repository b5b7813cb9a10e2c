"""Follows the results folder, and reads again only the files that changed."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from lvwb_tui.analysis.remarking import rankings_marked_alike
from lvwb_tui.errors import LvwbError
from lvwb_tui.store.leaderboard import Ranking, rankings
from lvwb_tui.store.results import NotAResult, SavedRun, load_result

Stamp = tuple[int, ...]


@dataclass(frozen=True)
class Standings:
    runs: dict[Path, SavedRun]
    rankings: list[Ranking]
    problems: dict[Path, LvwbError]

    def saved(self, path: Path) -> SavedRun | None:
        namesakes = (run for known, run in self.runs.items() if known.name == path.name)
        return self.runs.get(path.absolute()) or next(namesakes, None)


class FolderWatch:
    def __init__(self) -> None:
        self._lock = threading.Lock()  # the overview and the full tables share one watch
        self._standings = Standings({}, [], {})
        self._stamps: dict[str, Stamp] | None = None
        self._files: dict[str, SavedRun | LvwbError] = {}

    def current(self, folder: Path) -> Standings:
        """Return the standings, which are the same object for as long as no file changes."""
        with self._lock:
            self._standings = self.changes(folder) or self._standings
            return self._standings

    def changes(self, folder: Path) -> Standings | None:
        """Return the new standings, or None if no file has changed since the last call."""
        try:
            stamps = _stamps(folder)
        except OSError as error:
            return self._unreadable(folder, error)
        if stamps == self._stamps:
            return None
        known = self._stamps or {}
        self._files = {
            name: self._files[name] if known.get(name) == stamp else _read(Path(name))
            for name, stamp in sorted(stamps.items())
        }
        self._stamps = stamps
        runs = {run.path: run for run in self._files.values() if isinstance(run, SavedRun)}
        problems = {
            Path(name): problem
            for name, problem in self._files.items()
            if isinstance(problem, LvwbError) and not isinstance(problem, NotAResult)
        }
        return Standings(runs, rankings_marked_alike(list(runs.values())), problems)

    def _unreadable(self, folder: Path, error: OSError) -> Standings | None:
        stamps: dict[str, Stamp] = {str(folder): ()}
        if stamps == self._stamps:
            return None
        self._stamps = stamps
        problem = LvwbError(
            f"The results folder {folder} cannot be read: {error.strerror}.",
            "Check that it is a folder that you may read.",
        )
        return Standings({}, rankings([]), {folder: problem})


def _stamps(folder: Path) -> dict[str, Stamp]:
    try:
        with os.scandir(folder) as entries:
            return {
                entry.path: _stamp(entry)
                for entry in entries
                if entry.name.lower().endswith(".json")
                and not entry.name.startswith(".")
                and not entry.is_dir()
            }
    except FileNotFoundError:
        return {}


def _stamp(entry: os.DirEntry[str]) -> Stamp:
    try:
        status = entry.stat()
    except OSError:  # reading it will say what is wrong
        return (0,)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read(path: Path) -> SavedRun | LvwbError:
    try:
        return SavedRun(load_result(path), path)
    except LvwbError as problem:
        return problem
