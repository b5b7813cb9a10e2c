"""Reads a dataset folder, in the Hub's parquet layout or as JSON Lines."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from lvwb_scorer.errors import ScorerError
from lvwb_scorer.files import read_json_lines, read_parquet_rows
from lvwb_scorer.items import SETS, WORKFLOWS, Case, Item

_Entry = TypeVar("_Entry", Case, Item)
_CONFIGS = (*WORKFLOWS, "decide_all", *SETS, "generative_all")
_SHARD = re.compile(r"-\d+-of-(\d+)\.parquet$")


class DatasetFolder:
    """A folder of `<config>/<split>-*.parquet` or `<config>/<split>.jsonl` files."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's can raise)
        self._loaded: dict[tuple[str, str], list[Any]] = {}
        layout = "Give the folder that holds <config>/test.jsonl or <config>/test-*.parquet files."
        try:
            if not self.path.is_dir():
                problem = "is not a folder" if self.path.exists() else "does not exist"
                raise ScorerError(f"The dataset folder {self.path} {problem}.", layout)
            found = any(self._files(config, "test") for config in _CONFIGS)
        except OSError as error:
            raise ScorerError(
                f"The dataset folder {self.path} cannot be read: {error.strerror}.",
                "Check the path and its permissions.",
            ) from None
        if not found:
            raise ScorerError(
                f"{self.path} holds none of the benchmark's configs, such as gsm8k or calendar.",
                layout,
            )

    def cases(self, workflow: str, split: str = "test") -> list[Case] | None:
        """Return the workflow's cases in file order, or None if the folder lacks them."""
        if own := self._load(workflow, split, Case.from_row, "workflow"):
            return list(own)
        joined = self._load("decide_all", split, Case.from_row, "workflow")
        return [case for case in joined if case.workflow == workflow] or None

    def items(self, config: str) -> list[Item] | None:
        """Return the set's items in file order, or None if the folder lacks them."""
        if own := self._load(config, "test", Item.from_row, "config"):
            return list(own)
        joined = self._load("generative_all", "test", Item.from_row, "config")
        return [item for item in joined if item.config == config] or None

    def _files(self, config: str, split: str) -> list[Path]:
        folder = self.path / config
        return sorted(folder.glob(f"{split}-*.parquet")) or list(folder.glob(f"{split}.jsonl"))

    def _load(
        self, config: str, split: str, build: Callable[[Mapping[str, Any]], _Entry], column: str
    ) -> list[_Entry]:
        if (config, split) not in self._loaded:
            defaults = {column: config} if config in WORKFLOWS + SETS else {}
            self._loaded[config, split] = _read(self._files(config, split), build, defaults)
        return self._loaded[config, split]


def _read(
    files: list[Path], build: Callable[[Mapping[str, Any]], _Entry], defaults: dict[str, str]
) -> list[_Entry]:
    _check_shards(files)
    entries: dict[str, _Entry] = {}
    for file in files:
        read_rows = read_parquet_rows if file.suffix == ".parquet" else read_json_lines
        for place, row in read_rows(file):
            try:
                entry = build(defaults | row)
            except ScorerError as error:
                raise ScorerError(f"{place}: {error.cause}", error.next_step) from None
            if entry.id in entries:
                raise ScorerError(
                    f"{place} repeats the id {entry.id}.", "Give every row an id of its own."
                )
            entries[entry.id] = entry
    if files and not entries:
        raise ScorerError(f"{files[0]} holds no rows.", "Fetch a fresh copy, or delete the file.")
    return list(entries.values())


def _check_shards(files: list[Path]) -> None:
    expected = max((int(m[1]) for file in files if (m := _SHARD.search(file.name))), default=0)
    if len(files) < expected:
        raise ScorerError(
            f"{files[0].parent} holds only {len(files)} of its {expected} parquet shards.",
            "Fetch the missing shards.",
        )
