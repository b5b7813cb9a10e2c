"""Fetches and reads JF100's item file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from lvwb_tui.data.rows import converted, read_rows
from lvwb_tui.data.sources import GitHubRepo, LocalData, has_sha256, resolve_data
from lvwb_tui.errors import LvwbError
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.progress import Progress
from lvwb_tui.records import DataRecord

REPOSITORY = "softpudding/jev-frontier-100"
COMMIT = "c9ca4529db22757f61a1492ad43eeb256de4b62f"
SHA256 = "dd107ba90de381eaa479408492e81d7222115782e5fe601ab43986f94cd1d0fa"
LETTERS = ("A", "B", "C", "D")
SEEDS = (101, 202, 303)  # by trial
_UPSTREAM = GitHubRepo(REPOSITORY, COMMIT)


class Item(Struct, frozen=True, kw_only=True):
    id: str
    pair_id: str
    domain: str
    difficulty: str
    state: Any
    question: str
    options: dict[str, str]
    answer: Literal["A", "B", "C", "D"]
    rationale: str | None = None

    def shown(self, trial: int) -> dict[str, str]:
        """Return the options as a trial shows them: each trial rotates them by one place."""
        return {x: self.options[LETTERS[(j + trial) % 4]] for j, x in enumerate(LETTERS)}

    def gold(self, trial: int) -> str:
        return LETTERS[(LETTERS.index(self.answer) - trial) % 4]

    def content_hash(self) -> str:
        return fingerprint(self.state, self.question, self.shown(0), self.answer)


@dataclass(frozen=True)
class ItemFile:
    items: list[Item]
    record: DataRecord
    pinned: str


def open_items(data: str, progress: Progress) -> ItemFile:
    official = DataRecord(source="official", name="JF100 0.1.0", revision=COMMIT)
    source = resolve_data(data, {"": _UPSTREAM}, "a file of JF100 items")
    if isinstance(source, LocalData):
        inside = (source.path / name for name in ("items.jsonl", "data/items.jsonl"))
        path = next((file for file in inside if file.is_file()), source.path)
        custom = DataRecord(source="local", name=f"custom items ({path.name})")
        record = official if has_sha256(path, SHA256) else custom
        return ItemFile(_read(path), record, str(path.absolute()))
    (path,) = _UPSTREAM.fetch(["data/items.jsonl"], progress)
    if not has_sha256(path, SHA256):
        path.unlink()
        raise LvwbError(
            "The JF100 item file does not have its published SHA-256.",
            "Run the command again to download it afresh.",
        )
    return ItemFile(_read(path), official, "")


def _read(path: Path) -> list[Item]:
    items: dict[str, Item] = {}
    domains: dict[str, str] = {}
    for place, row in read_rows(path):
        item = converted(row, Item, place)
        if sorted(item.options) != list(LETTERS):
            raise LvwbError(f"{place} does not have the options A to D.", "Give it those four.")
        if item.id in items:
            raise LvwbError(f"{place} repeats the id {item.id}.", "Give each item its own.")
        if domains.setdefault(item.pair_id, item.domain) != item.domain:
            raise LvwbError(f"{place} puts {item.pair_id} in a second domain.", "Keep it in one.")
        items[item.id] = item
    if not items:
        raise LvwbError(f"{path} holds no items.", "Give --data a file of JF100 items.")
    return list(items.values())
