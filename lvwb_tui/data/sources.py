"""Works out what a `--data` value names, and finds and verifies the files there."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lvwb_tui.data.hub import HubDataset
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path, read_text
from lvwb_tui.records import DataRecord

T = TypeVar("T")

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx")


@dataclass(frozen=True)
class LocalData:
    """A file or a folder that exists."""

    path: Path

    @property
    def record(self) -> DataRecord:
        return DataRecord(source="local", name=self.path.resolve().name)

    @property
    def pinned(self) -> str:
        """The `--data` value that names it from any folder."""
        return str(self.path.absolute())


def resolve_data(
    value: str, named: Mapping[str, T], expected: str, *, any_hub_id: bool = False
) -> T | LocalData | HubDataset:
    """Return what `--data` names: an entry of `named`, or else a path, or else a Hub dataset.

    `auto` is the entry called "". A Hub dataset, named or not, may be followed by `@revision`.
    `expected` completes the advice "Give --data …" for a value that names nothing.
    """
    name, _, revision = value.partition("@")
    if isinstance(entry := named.get(name), HubDataset):
        return HubDataset(entry.repo, revision)
    if (key := "" if value == "auto" else value) in named:
        return named[key]
    if path := existing_path(value):
        return LocalData(path)
    mistyped_path = name.lower().endswith(_FILE_SUFFIXES) or existing_path(name.partition("/")[0])
    if any_hub_id and _HUB_ID.fullmatch(name) and not mistyped_path:
        return HubDataset(name, revision)
    raise LvwbError(f"There is no data at {value}.", f"Give --data {expected}.")


def files_at(path: Path, suffixes: Sequence[str]) -> list[Path]:
    """Return the file itself, or a folder's files with these suffixes, except hidden ones."""
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in suffixes)
    hidden = (".", "__MACOSX")
    return [
        file
        for file in found
        if file.is_file() and not any(p.startswith(hidden) for p in file.relative_to(path).parts)
    ]


def has_sha256(path: Path, wanted: str) -> bool:
    """Tell whether a file has this digest. Text may have been saved in another way since."""
    try:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == wanted.lower():
                return True
        text = read_text(path)
    except (OSError, LvwbError):
        return False
    forms = (text, text.rstrip(), f"{text.rstrip()}\n")
    return any(hashlib.sha256(form.encode()).hexdigest() == wanted.lower() for form in forms)
