"""Finds the files of a task's splits, on the Hub or in a folder, and reads their rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from msgspec.structs import asdict, replace

from lvwb_scorer.files import PlacedRow
from lvwb_tui.data.hub_layout import find_layout
from lvwb_tui.data.rows import read_rows
from lvwb_tui.data.sources import HubDataset, Snapshot, files_at
from lvwb_tui.data.table import check_size
from lvwb_tui.errors import LvwbError
from lvwb_tui.progress import Progress
from lvwb_tui.suites.likelihood.catalogue import Definition

Splits = dict[str, list[str]]
"""The names of each split's files."""

_SUFFIXES = (".jsonl", ".json", ".parquet")
_SPLIT_FILE = re.compile(r"(train|dev|validation|test)(-\d+-of-\d+\S*)?\.(jsonl|json|parquet)")
_NO_SUBJECTS = ("", "all", "auxiliary_train")  # MMLU has these beside its subjects
_layouts: dict[tuple[Path, str], Splits] = {}  # set-up asks again after every change


@dataclass(frozen=True)
class TaskFiles:
    task: Definition  # as it applies to these files
    subjects: dict[str, Splits]  # a task without subjects has the one called ""
    fetch: Callable[[Sequence[str]], list[Path]]
    notices: list[str] = field(default_factory=list)

    def rows(self, subject: str, split: str) -> list[PlacedRow]:
        paths = self.fetch(self.subjects[subject][split])
        check_size(str(paths[0]), sum(path.stat().st_size for path in paths))
        return [row for path in paths for row in read_rows(path)]


class Folder:
    """A copy of some of the tasks, with a folder for each."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name = path.resolve().name
        self.revisions: dict[str, str] = {}

    def files_of(self, name: str, task: Definition) -> TaskFiles:
        folder, notices = self._path / (task.folder or name), []
        if task.prepared and not folder.is_dir() and (self._path / f"{name}_prepared").is_dir():
            folder, task = self._path / f"{name}_prepared", replace(task, **asdict(task.prepared))
            notices.append(
                f"{name} is read from {folder.name}, whose rows were cleaned elsewhere, so its "
                "figures may differ from lm-eval's."
            )
        found = files_at(folder, _SUFFIXES) if folder.is_dir() else []
        subjects = _by_folder(task, (path.relative_to(folder).as_posix() for path in found))
        return TaskFiles(task, subjects, lambda names: [folder / one for one in names], notices)


class Hub:
    """Each task's own dataset. A file is downloaded when it is first read."""

    name = "the Hub"

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._snapshots: dict[str, Snapshot] = {}

    @property
    def revisions(self) -> dict[str, str]:
        return {repo: snapshot.commit for repo, snapshot in self._snapshots.items()}

    def files_of(self, name: str, task: Definition) -> TaskFiles:
        if task.dataset not in self._snapshots:
            with _advising_a_copy(name):
                self._snapshots[task.dataset] = HubDataset(task.dataset).snapshot(self._progress)
        snapshot = self._snapshots[task.dataset]

        def fetch(names: Sequence[str]) -> list[Path]:
            with _advising_a_copy(name):
                return snapshot.fetch(names)

        if task.by_subject:  # `datasets` would take seconds for each subject's config
            return TaskFiles(task, _by_folder(task, snapshot.sizes), fetch)
        if (key := (snapshot.folder, task.config)) not in _layouts:
            with _advising_a_copy(name):
                _layouts[key] = find_layout(snapshot, task.config).splits
        return TaskFiles(task, {"": _layouts[key]}, fetch)


@contextmanager
def _advising_a_copy(name: str) -> Iterator[None]:
    try:
        yield
    except LvwbError as error:
        raise LvwbError(
            f"The task {name} cannot be fetched. {error.cause}",
            "Check your network and Hub settings, choose other tasks with --configs, or give a "
            "copy of the tasks with --data DIR.",
        ) from error


def _by_folder(task: Definition, names: Iterable[str]) -> dict[str, Splits]:
    """Sort files such as `test.jsonl` or `anatomy/dev-00000-of-00001.parquet` into splits."""
    subjects: dict[str, Splits] = {}
    for path in map(PurePosixPath, sorted(names)):
        subject = "/".join(path.parts[:-1])
        wanted = subject not in _NO_SUBJECTS if task.by_subject else not subject
        if wanted and (match := _SPLIT_FILE.fullmatch(path.name)):
            files = subjects.setdefault(subject, {}).setdefault(match[1], [])
            if not files or files[0].endswith(path.suffix):  # not a copy in another format
                files.append(str(path))
    return subjects
