"""Turns the text in the filter into a row for a model, or into rows for a server's models."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.models.address import is_address
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.presets import find_preset
from lvwb_tui.tui.picker.entries import Entry, checked_entry, server_entry

_LOOKS_LIKE_A_REFERENCE = re.compile(r"[/\\]|\.(gguf|safetensors)$", re.IGNORECASE)


def address_entry(address: str) -> Entry:
    """Make a row for a typed address, without contacting it."""
    # A half-typed address is another host's, so nothing is asked until the user says so.
    entry = server_entry(ModelChoice(reference=address))
    about = "" if entry.model.problem else "Press enter to ask this server for its models."
    return replace(entry, about=about, is_address=not entry.model.problem)


def while_asking(entry: Entry) -> Entry:
    return replace(entry, model=replace(entry.model, problem=""), about="Asking for its models…")


def after_failure(entry: Entry, error: LvwbError) -> Entry:
    model = replace(entry.model, problem=str(error))
    return replace(entry, model=model, about="Press enter to ask again.")


def served_entries(address: ModelChoice) -> list[Entry]:
    from lvwb_tui.engines.server import server_models

    entries = []
    for served in server_models(address):
        entry = server_entry(replace(address, server_model=served.id))
        model = replace(
            entry.model,
            name=served.name,
            quant=served.quant,
            params=served.params,
            size_bytes=served.size_bytes,
        )
        about = "" if served.writes else "A decision model: it runs only decide."
        if served.writes or served.decides:
            entries.append(replace(entry, model=model, about=about))
    if not entries:
        raise LvwbError("None of this server's models gives text or decisions.", "Load one there.")
    return entries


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
        self.entry = while_asking(address)
        redraw()
        try:
            return await detached(served_entries, address.model.choice)
        except LvwbError as error:
            self.entry = after_failure(address, error)
            return []


def typed_entry(typed: str) -> Entry | None:
    """Return the row for a path, Hub id, link or address, or None for words to filter by."""
    reference = as_dropped(typed)
    # The slash that begins a typed path is the key that opens the filter.
    if "/" in reference and not os.path.lexists(reference) and os.path.lexists(f"/{reference}"):
        reference = f"/{reference}"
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
