"""Finds the items that `--data` names."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from lvwb_scorer.dataset import DatasetFolder
from lvwb_scorer.items import SETS, WORKFLOWS, Case, Item
from lvwb_tui import official
from lvwb_tui.errors import LvwbError
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord
from lvwb_tui.suites.lvw.builtin import decide_rows, generated_rows

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CONFIGS = (*WORKFLOWS, *SETS, "decide_all", "generative_all")
_FILES = [f"{config}/*.{suffix}" for config in _CONFIGS for suffix in ("parquet", "jsonl")]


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
    notice: str = ""


def open_data(name: str, progress: Progress) -> OpenData:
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
    path = Path(name).expanduser()
    if path.exists():
        record = DataRecord(source="local", name=path.resolve().name)
        return OpenData(DatasetFolder(path), record, str(path.absolute()))
    if not _HUB_ID.fullmatch(repo) or Path(repo).parent.is_dir():
        raise LvwbError(
            f"There is no data at {name}.",
            "Give --data official, builtin, a folder, or a Hub dataset as org/name.",
        )
    return _from_hub(repo, revision, progress)


def dataset_folder(name: str, progress: Progress) -> DatasetFolder | None:
    """The files behind a `--data` value; the built-in data has none."""
    dataset = open_data(name, progress).dataset
    return dataset if isinstance(dataset, DatasetFolder) else None


def _builtin(notice: str = "") -> OpenData:
    record = DataRecord(source="builtin", name="built-in data")
    return OpenData(BuiltinDataset(), record, "builtin", notice)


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
