"""The rows for a server's address and for its models. Only `served_entries` contacts it."""

from dataclasses import replace

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.tui.picker.entries import Entry, server_entry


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
