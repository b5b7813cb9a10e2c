"""Tells a reference to a model from words to filter by."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from lvwb_tui.models.address import is_address
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.presets import find_preset
from lvwb_tui.tui.picker.entries import Entry, checked_entry
from lvwb_tui.tui.picker.servers import address_entry

_LOOKS_LIKE_A_REFERENCE = re.compile(r"[/\\]|\.(gguf|safetensors)$", re.IGNORECASE)


def typed_entry(typed: str) -> Entry | None:
    reference = as_dropped(typed)
    if not reference or find_preset(reference):
        return None
    if is_address(reference):
        return address_entry(reference)
    is_path = os.path.lexists(Path(reference))
    if not is_path and not _LOOKS_LIKE_A_REFERENCE.search(reference):
        return None
    entry = checked_entry(ModelChoice(reference=reference))
    # A word that happens to name a folder here is still only a word.
    is_word = entry.model.problem and not _LOOKS_LIKE_A_REFERENCE.search(reference)
    return None if is_word else entry


def as_dropped(typed: str) -> str:
    """Undoes what a terminal does to a dropped file: quotes, backslashes or a file: address."""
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
