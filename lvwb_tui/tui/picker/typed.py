"""Works out whether the text in the filter names a model or a server, or is only words."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.address import is_address
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.presets import find_preset
from lvwb_tui.tui.detached import detached
from lvwb_tui.tui.picker import servers
from lvwb_tui.tui.picker.entries import Entry, checked_entry

_LOOKS_LIKE_A_REFERENCE = re.compile(r"[/\\]|\.(gguf|safetensors)$", re.IGNORECASE)


@dataclass
class Typed:
    """One state of the filter's text. A new one is made for each edit, so late answers are lost."""

    text: str = ""
    entry: Entry | None = None  # the model or server that the text names

    async def look_up(self) -> bool:
        """Fill in `entry`, and return whether it was this call that did so."""
        if not self.text or self.entry:
            return False
        entry = await detached(typed_entry, self.text)
        if not entry or self.entry:
            return False
        self.entry = entry
        return True

    async def ask_server(self, address: Entry, redraw: Callable[[], None]) -> list[Entry]:
        """Return a server's models, or [] if it fails. `entry` shows the wait and the failure."""
        self.entry = servers.while_asking(address)
        redraw()
        try:
            return await detached(servers.served_entries, address.model.choice)
        except LvwbError as error:
            self.entry = servers.after_failure(address, error)
            return []


def typed_entry(typed: str) -> Entry | None:
    """Return the row for a path, Hub id, link or address, or None for words to filter by."""
    reference = as_dropped(typed)
    if not reference or find_preset(reference):
        return None
    if is_address(reference):
        return servers.address_entry(reference)
    is_path = os.path.lexists(Path(reference))
    if not is_path and not _LOOKS_LIKE_A_REFERENCE.search(reference):
        return None
    entry = checked_entry(ModelChoice(reference=reference))
    # A word that happens to name a folder here is still only a word.
    is_word = entry.model.problem and not _LOOKS_LIKE_A_REFERENCE.search(reference)
    return None if is_word else entry


def as_dropped(typed: str) -> str:
    """Undo what a terminal does to a dropped file: quotes, backslashes or a file: address."""
    text = typed.strip()
    bare = text
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        bare = text[1:-1].replace("'\\''", "'")
    if bare.startswith("file://"):
        bare = unquote(re.sub(r"^file://(localhost)?(/(?=[A-Za-z]:))?", "", bare))
    unescaped = re.sub(r"\\(.)", r"\1", bare) if os.name != "nt" else bare
    for candidate in (text, bare, unescaped):
        expanded = os.path.expanduser(candidate) if "\0" not in candidate else ""  # noqa: PTH111
        if os.path.lexists(expanded):
            return expanded
    return unescaped
