"""Fills the picker's catalogue from this disk, in threads, so that the screen stays responsive."""

import time
from collections.abc import Callable, Iterator

from lvwb_tui.store.preferences import load_preferences
from lvwb_tui.tui.detached import detached
from lvwb_tui.tui.picker.catalogue import Catalogue, by_key
from lvwb_tui.tui.picker.entries import Entry, Key, checked_entry, discovered_entries

_REDRAW_SECONDS = 0.25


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
