"""Finds the items that `--data` names."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

from lvwb_scorer.dataset import DatasetFolder
from lvwb_scorer.items import SETS, WORKFLOWS, Case, Item
from lvwb_tui import official
from lvwb_tui.data.dataset import OwnDataset, open_file
from lvwb_tui.data.options import Options, parse_options
from lvwb_tui.data.sources import is_hub_id
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path
from lvwb_tui.plan import Plan
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.lvw.builtin import decide_rows, generated_rows

_CONFIGS = (*WORKFLOWS, *SETS, "decide_all", "generative_all")
_FILES = [f"{config}/*.{suffix}" for config in _CONFIGS for suffix in ("parquet", "jsonl")]
_NO_OPTIONS = Options()


class Dataset(Protocol):
    """Both methods give None for a config that the data lacks."""

    def cases(self, workflow: str, split: str = "test") -> list[Case] | None: ...

    def items(self, config: str) -> list[Item] | None: ...


class BuiltinDataset:
    def __init__(self, seed: int = 0) -> None:
        self._seed = seed

    def cases(self, workflow: str, split: str = "test") -> list[Case]:
        return [Case.from_row(row) for row in decide_rows(workflow, split)]

    def items(self, config: str) -> list[Item] | None:
        if config != "generated":
            return None
        return [Item.from_row(row) for row in generated_rows(self._seed)]


@dataclass(frozen=True)
class OpenData:
    dataset: Dataset
    record: DataRecord
    pinned: str
    notices: Sequence[str] = ()

    @property
    def own(self) -> OwnDataset | None:
        """Data that is not in the benchmark's layout, and so names its own sets."""
        return self.dataset if isinstance(self.dataset, OwnDataset) else None

    def sets(self, track: str) -> Sequence[str]:
        if self.own:
            return list(self.own.sets(track))
        return WORKFLOWS if track == "decide" else SETS

    def why_not(self, track: str) -> str:
        if not self.own:
            return f"{self.record.name} has none of its sets"
        lacking = "typed decisions" if track == "decide" else "questions with answers"
        return f"{self.record.name} has no {lacking}"


def open_selected(plan: Plan, progress: Progress) -> OpenData:
    options = parse_options(plan.columns, plan.data_options)
    return open_data(plan.data, progress, options)


def open_data(name: str, progress: Progress, options: Options = _NO_OPTIONS) -> OpenData:
    """An empty name takes the official data if it can be had, and the built-in data if not."""
    if name == "builtin":
        return _builtin()
    if name in ("", "auto"):
        try:
            return _from_hub(official.DATASET, "", progress, prefer_cached=True)
        except LvwbError as error:
            return _builtin(
                f"Using the built-in data, which does not compare with the published table: "
                f"the official data cannot be had. {error.cause}"
            )
    repo, _, revision = name.partition("@")
    if repo == "official":
        return _from_hub(official.DATASET, revision, progress)
    if path := existing_path(name):
        return _from_disk(path, options)
    if not is_hub_id(repo):
        raise LvwbError(
            f"There is no data at {name}.",
            "Give --data official, builtin, a file, a folder, or a Hub dataset as org/name.",
        )
    if repo == official.DATASET and options == _NO_OPTIONS:
        return _from_hub(repo, revision, progress)
    return _from_any_repo(repo, revision, options, progress)


def dataset_folder(name: str, progress: Progress) -> DatasetFolder | None:
    """The files behind a `--data` value; the built-in data has none."""
    dataset = open_data(name, progress).dataset
    return dataset if isinstance(dataset, DatasetFolder) else None


def _from_disk(path: Path, options: Options) -> OpenData:
    pinned = str(path.absolute())
    if not path.is_dir():
        dataset = open_file(path, options)
        return OpenData(
            dataset, DataRecord(source="local", name=path.name), pinned, dataset.notices
        )
    if options != _NO_OPTIONS:
        raise LvwbError(
            f"{path} is a folder, and --columns and --data-options describe a file.",
            "Give --data the file that holds the questions.",
        )
    record = DataRecord(source="local", name=path.resolve().name)
    return OpenData(DatasetFolder(path), record, pinned)


def _from_any_repo(repo: str, revision: str, options: Options, progress: Progress) -> OpenData:
    from lvwb_tui.data.hub_tables import open_hub
    from lvwb_tui.models.hub import cached_dataset, list_dataset

    plain = options == _NO_OPTIONS
    if plain and cached_dataset(repo, _FILES, revision):
        return _from_hub(repo, revision, progress)
    listing = list_dataset(repo, revision, progress)
    if plain and any(fnmatchcase(path, glob) for path in listing.sizes for glob in _FILES):
        return _from_hub(repo, revision, progress)
    dataset = open_hub(listing, options, progress)
    part = ", ".join(filter(None, (options.config, options.split)))
    name = f"{repo} ({part})" if part else repo
    record = DataRecord(source="hub", name=name, revision=listing.commit)
    return OpenData(dataset, record, f"{repo}@{listing.commit}", dataset.notices)


def _builtin(*notices: str) -> OpenData:
    record = DataRecord(source="builtin", name="built-in data")
    return OpenData(BuiltinDataset(), record, "builtin", notices)


def _from_hub(
    repo: str, revision: str, progress: Progress, *, prefer_cached: bool = False
) -> OpenData:
    from lvwb_tui.models.hub import cached_dataset, fetch_dataset

    cached = cached_dataset(repo, _FILES, revision) if prefer_cached else None
    folder, commit = cached or fetch_dataset(repo, _FILES, progress, revision=revision)
    if repo == official.DATASET:
        record = DataRecord(source="official", name="official data", revision=commit)
    else:
        record = DataRecord(source="hub", name=repo, revision=commit)
    return OpenData(DatasetFolder(folder), record, f"{repo}@{commit}")
