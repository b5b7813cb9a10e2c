"""Holds the picker's rows and marks, and fills them from this disk without blocking the screen."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from lvwb_tui.background import detached
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.presets import model_presets
from lvwb_tui.store.preferences import load_preferences
from lvwb_tui.tui.picker.entries import (
    Entry,
    Key,
    checked_entry,
    discovered_entries,
    unchecked_entry,
)

if TYPE_CHECKING:
    from lvwb_tui.tui.picker.history import History

_REDRAW_SECONDS = 0.25


class Catalogue:
    def __init__(self) -> None:
        self.presets = by_key(
            unchecked_entry(ModelChoice(reference=preset.name), "Preset")
            for preset in model_presets()
        )
        self.added: dict[Key, Entry] = {}  # named by the user, now or last time
        self.saved: dict[Key, Entry] = {}
        self.found: dict[Key, Entry] = {}
        self.served: dict[Key, Entry] = {}
        self.ran: dict[Key, Entry] = {}  # known only from their runs
        self.histories: dict[Key, History] = {}
        self._marks: list[Key] = []  # in the order they will run

    def get(self, key: object) -> Entry | None:
        if not isinstance(key, Key):
            return None
        groups = (self.presets, self.saved, self.found, self.served, self.added, self.ran)
        return next((group[key] for group in groups if key in group), None)

    def add(self, entry: Entry) -> None:
        groups = (self.presets, self.found, self.served, self.ran)
        if not any(entry.key in group for group in groups):
            self.added[entry.key] = entry

    def replace_served(self, entries: list[Entry]) -> None:
        """Replace one server's rows with the models that it has now."""
        others = (entry for entry in self.served.values() if entry.where != entries[0].where)
        self.served = by_key([*entries, *others])

    def replace_found(self, found: dict[Key, Entry]) -> None:
        marked, self.found = self.marked, found
        for entry in marked:
            self.add(entry)

    def sections(self, typed: str) -> list[tuple[str, list[Entry]]]:
        """Return the rows that have every typed word, by section, without empty sections."""
        presets, listed = self.presets.values(), self.found.keys() | self.served.keys()
        groups = {
            "On servers": list(self.served.values()),
            "Added": [entry for key, entry in self.added.items() if key not in listed],
            "Run before": [e for key, e in self.ran.items() if key not in self.added],
            "Your presets": list(self.saved.values()),
            "On this disk": list(self.found.values()),
            "Presets": sorted(presets, key=lambda entry: bool(entry.model.problem)),
        }
        words = typed.casefold().split()
        matching = {name: [e for e in group if e.matches(words)] for name, group in groups.items()}
        return [(name, entries) for name, entries in matching.items() if entries]

    def __len__(self) -> int:
        return len(self.entries())

    def entries(self) -> list[Entry]:
        return list((self.ran | self.added | self._listed()).values())

    def _listed(self) -> dict[Key, Entry]:
        return self.presets | self.saved | self.found | self.served

    async def load_history(self, folder: Path) -> None:
        """Find each model's runs in a results folder."""
        entries = list((self.added | self._listed()).values())
        self.histories, ran = await detached(_read_history, folder, entries)
        self.ran = by_key(ran)

    @property
    def marked(self) -> list[Entry]:
        entries = map(self.get, self._marks)
        return [entry for entry in entries if entry and not entry.model.problem]

    def mark(self, entry: Entry) -> None:
        """Mark a model, and add it, so that it outlives the filter that showed it."""
        self.add(entry)
        if entry.key not in self._marks:
            self._marks.append(entry.key)

    def toggle(self, entry: Entry) -> None:
        if entry.key in self._marks:
            self._marks.remove(entry.key)
        else:
            self.mark(entry)

    def clear_marks(self) -> None:
        self._marks.clear()


def _read_history(folder: Path, entries: list[Entry]) -> "tuple[dict[Key, History], list[Entry]]":
    from lvwb_tui.tui.picker.history import read_history  # kept out of the first paint

    return read_history(folder, entries)


def by_key(entries: Iterable[Entry]) -> dict[Key, Entry]:
    return {entry.key: entry for entry in entries}


async def scan_disk(catalogue: Catalogue, redraw: Callable[[], None]) -> None:
    """Check the rows that are listed, then search for other models. Redraw as they are found."""
    for group in (catalogue.added, catalogue.presets):
        for key, old in list(group.items()):
            new = await detached(checked_entry, old.model.choice, old.model.source)
            # Only the Hub knows the size of a file that is not downloaded.
            if not old.checked or old.model.downloaded or new.model.downloaded:
                group[key] = new
    redraw()
    found: dict[Key, Entry] = {}
    entries = discovered_entries((await detached(load_preferences)).folders)
    while batch := by_key(await detached(_next_batch, entries)):
        found |= batch
        catalogue.found |= batch
        redraw()
    catalogue.replace_found(found)


def _next_batch(entries: Iterator[Entry]) -> list[Entry]:
    """Take entries until the next redraw is due."""
    batch, deadline = [], time.monotonic() + _REDRAW_SECONDS
    for entry in entries:
        batch.append(entry)
        if time.monotonic() > deadline:
            break
    return batch
