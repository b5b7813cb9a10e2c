"""Opens a category's definitions and its verified data, from the Hub or from a folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from lvwb_tui.data.rows import converted, read_json, read_rows
from lvwb_tui.data.sources import (
    GitHubRepo,
    HubDataset,
    LocalData,
    Snapshot,
    has_sha256,
    resolve_data,
)
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.hub import LOG_IN, HubRefused, is_safe_path
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.s1mb import catalogue, vision_cases
from lvwb_tui.suites.s1mb.cases import Case, read_case

T = TypeVar("T")
Id = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*\Z")]
_ACTIVE, _ALL, _CHECKSUMS = "training-manifest.json", "all-data-manifest.json", "checksums.json"
_ASSETS = "vision-assets.json"  # lists the shards of a release that has pictures
_FRESH_COPY = "Fetch a fresh copy of the data."


class Definition(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: Id
    task: str
    dataset: str
    split: str
    case_count: int
    decision_count: int
    primary_metric: str
    evaluation_family: str | None = None

    @property
    def subset(self) -> str:
        return self.dataset.removeprefix("datasets/")


class _Category(Struct):
    id: Id
    benchmarks: list[Id]


class _Entry(Struct):
    dataset: str
    split: str
    cases: int | None = None
    data_files: list[str] = []
    format: str = ""


class _Manifest(Struct):
    evaluation: list[_Entry]


class _Assets(Struct):
    files: list[str]


class Release:
    """One release of S1MB's data. Files are fetched and verified when they are first needed."""

    def __init__(self, folder: Path, snapshot: Snapshot | None, progress: Progress) -> None:
        self._folder, self._snapshot, self._progress = folder, snapshot, progress
        self._checksums: dict[str, str] | None = None
        if snapshot or (folder / _CHECKSUMS).exists():
            (path,) = self._files([_CHECKSUMS])
            self._checksums = _read(path, dict[str, str])
        active = held = self._entries(_ACTIVE)
        if not all(entry.format and entry.data_files for entry in active):  # as vision's are
            held = self._entries(_ALL)
        names = {(entry.dataset, entry.split) for entry in active}
        self.subsets = {e.dataset: e for e in held if (e.dataset, e.split) in names}

    @property
    def verified(self) -> bool:
        return self._checksums is not None

    def shards(self) -> Iterator[Path]:
        """Yield the files that hold the pictures, those on this disk first, fetching the rest."""
        names = _read(self._files([_ASSETS])[0], _Assets).files
        here = {name for name in names if is_safe_path(name) and (self._folder / name).is_file()}
        for name in sorted(names, key=lambda name: name not in here):
            self._progress(f"Reading {name}", 0, 0)
            yield from self._files([name])

    def cases_of(self, subset: str, task: str) -> list[Case]:
        if not (entry := self.subsets.get(subset)):
            raise LvwbError(
                f"{subset} is not an active subset of this data.", "Choose another revision."
            )
        self._progress(f"Reading {subset}", 0, 0)
        vision = entry.format == vision_cases.FORMAT
        cases = [
            case
            for path in self._files(entry.data_files)
            for case in _cases_in(path, path.stat().st_mtime_ns, vision)
        ]
        if entry.cases not in (None, len(cases)) or len({c.id for c in cases}) < len(cases):
            raise LvwbError(
                f"{subset} does not hold the {entry.cases} distinct cases of its manifest.",
                _FRESH_COPY,
            )
        own = (replace(c, decisions=tuple(d for d in c.decisions if d.type == task)) for c in cases)
        return [case for case in own if case.decisions]

    def cases(self, definition: Definition) -> list[Case]:
        check_choice(f"task in {definition.id}", definition.task, (*catalogue.TASKS, "box"))
        cases = self.cases_of(definition.subset, definition.task)
        found = len(cases), sum(len(case.decisions) for case in cases)
        if found != (definition.case_count, definition.decision_count) or not cases:
            raise LvwbError(
                f"{definition.id} is defined with {definition.case_count} cases and "
                f"{definition.decision_count} decisions; the data has {found[0]} and {found[1]}.",
                "Give --data the revision that matches, as in english-v1@COMMIT.",
            )
        return cases

    def _entries(self, manifest: str) -> list[_Entry]:
        return _read(self._files([manifest])[0], _Manifest).evaluation

    def _files(self, names: Sequence[str]) -> list[Path]:
        snapshot = self._snapshot
        for name in names:
            if not is_safe_path(name) or (snapshot and name not in snapshot.sizes):
                raise LvwbError(f"{name} is not a file of this data.", _FRESH_COPY)
        if snapshot:
            snapshot.fetch(names)
        for name in names:
            if not (path := self._folder / name).is_file():
                raise LvwbError(f"{path} does not exist.", "Give --data a folder of S1MB data.")
            if self._checksums is not None and not has_sha256(path, self._checksums.get(name, "")):
                raise LvwbError(f"{path} does not match its entry in {_CHECKSUMS}.", _FRESH_COPY)
        return [self._folder / name for name in names]


@dataclass(frozen=True)
class Category:
    id: str
    benchmarks: Sequence[str]
    release: Release
    record: DataRecord
    pinned: str
    repo: str = ""
    defined: dict[str, Definition] = field(default_factory=dict)  # if empty, the data decides
    notices: tuple[str, ...] = ()

    def definition(self, name: str) -> Definition:
        if self.defined:
            return self.defined[name]
        stem, task = catalogue.ENGLISH[name]
        stems = {subset.lower().replace("_", "-"): subset for subset in self.release.subsets}
        cases = self.release.cases_of(subset := stems.get(stem, stem), task)
        return Definition(
            id=name,
            task=task,
            dataset=f"datasets/{subset}",
            split="test",
            case_count=len(cases),
            decision_count=sum(len(case.decisions) for case in cases),
            primary_metric=catalogue.TASKS[task],
        )


def open_category(data: str, progress: Progress) -> Category:
    named = {name: HubDataset(source.dataset) for name, source in catalogue.SOURCES.items()}
    source = resolve_data(data, named, f"{', '.join(named)} or a folder")
    if isinstance(source, LocalData):
        return _local(source.path.absolute(), progress)
    name = data.partition("@")[0]
    try:
        return _published(name, source.snapshot(progress), progress)
    except HubRefused as error:
        if name not in catalogue.PRIVATE:
            raise
        raise LvwbError(
            f"S1MB's {name} is private. {error.cause}",
            f"Ask its owner for access and {LOG_IN}, or give --data a folder in its format.",
        ) from None


def _published(name: str, snapshot: Snapshot, progress: Progress) -> Category:
    definitions = GitHubRepo(catalogue.REPOSITORY, catalogue.SOURCES[name].commit)
    release = Release(snapshot.folder, snapshot, progress)
    record = DataRecord(source="official", name=f"S1MB {name}", revision=snapshot.commit)
    known = release, record, f"{name}@{snapshot.commit}", snapshot.repo

    def fetched(kind: str, ids: Sequence[str]) -> list[Path]:
        return definitions.fetch([f"evaluator/data/{kind}/{one}.json" for one in ids], progress)

    try:
        ids = _read(fetched("categories", [name])[0], _Category).benchmarks
        defined = [_read(path, Definition) for path in fetched("benchmarks", ids)]
    except LvwbError as error:
        if name not in catalogue.BENCHMARKS:
            raise
        notice = f"The benchmarks are defined by lvwb's own list, unchecked. {error.cause}"
        return Category(name, catalogue.BENCHMARKS[name], *known, notices=(notice,))
    return Category(name, ids, *known, dict(zip(ids, defined, strict=True)))


def _local(path: Path, progress: Progress) -> Category:
    """Open a folder that defines one category, or one category's file in a folder of several."""
    folder = path if path.is_dir() else path.parent.parent
    files = sorted((folder / "categories").glob("[!.]*.json")) if path.is_dir() else [path]
    if len(files) != 1:
        raise LvwbError(
            f"{folder / 'categories'} defines {len(files)} categories.",
            "Give --data a folder with one, or the file of one.",
        )
    category = _read(files[0], _Category)
    ids = list(dict.fromkeys(category.benchmarks))
    defined = {name: _read(folder / "benchmarks" / f"{name}.json", Definition) for name in ids}
    if not ids or any(name != definition.id for name, definition in defined.items()):
        raise LvwbError(f"{files[0]} lists no benchmarks, or one under another id.", "Repair it.")
    release = Release(folder, None, progress)
    notices = () if release.verified else (f"There is no {_CHECKSUMS}, so nothing was verified.",)
    record = DataRecord(source="local", name=f"{category.id} (local)")
    return Category(category.id, ids, release, record, str(path), "", defined, notices)


def _read(path: Path, kind: type[T]) -> T:
    return converted(read_json(path), kind, str(path))


@lru_cache(maxsize=4)  # a subset serves up to three benchmarks in a row
def _cases_in(path: Path, _modified: int, vision: bool) -> list[Case]:
    read = vision_cases.read_vision_case if vision else read_case
    return [read(place, row) for place, row in read_rows(path)]
