"""Records what a run's replies depend on, and says in words what has changed since."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from lvwb_tui.engines.base import EngineInfo
from lvwb_tui.formatting import counted, listed, one_line
from lvwb_tui.plan import OPTIONS, flag_of
from lvwb_tui.records import Figure, ModelRecord
from lvwb_tui.store.journal import Journal, RunEntry
from lvwb_tui.suites.base import Track

_LONGEST_SHOWN = 100


class Basis(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The parts of a run's identity, which the journal keeps until the run ends."""

    weights: dict[str, str] = {}
    server_facts: dict[str, str] = {}
    engine: dict[str, str] = {}
    settings: dict[str, str] = {}
    items: dict[str, dict[str, str]] = {}  # by track, each item's content hash
    vouched: bool = False  # it went on because the user said that the weights were the same


def basis_of(
    model: ModelRecord, engine: EngineInfo, tracks: Sequence[Track], settings: Mapping[str, Figure]
) -> Basis:
    weights = {
        "name": model.label,
        "hash": model.file_sha256[:12],
        "size in bytes": str(model.size_bytes or ""),
        "quant": model.quant,
        "parameter count": model.params,
    }
    if any(track.has_media() for track in tracks):
        weights["the projector's hash"] = model.projector_sha256[:12]
    return Basis(
        weights=weights,
        server_facts=dict(engine.weights_facts),
        engine={"backend": engine.backend, "build": engine.build},
        settings={flag_of(n) if n in OPTIONS else n: str(value) for n, value in settings.items()},
        items={
            track.name: {f"{task.config}/{task.id}": task.content_hash for task in track.tasks}
            for track in tracks
        },
    )


def stored_basis(journal: Journal, run_id: str) -> Basis | None:
    """Return a run's basis, or None if it is damaged or the run was begun by release 0.2.0."""
    try:
        return msgspec.json.decode(journal.basis(run_id), type=Basis)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def describe_changes(entry: RunEntry, then: Basis | None, now: Basis, *, same_engine: bool) -> str:
    """Say what differs for a run that cannot go on. `same_engine` compares engine identities."""
    if then is None:
        if same_engine:
            return "The data or the settings have changed."
        return f"The weights or the engine have changed: it began on {one_line(entry.label)}."
    weights = _changed(then.weights | then.server_facts, now.weights | now.server_facts)
    engine = _changed(then.engine, now.engine)
    settings = _changed(then.settings, now.settings)
    if not (same_engine or weights or engine or settings):
        engine = ["its device, its chat template or the way that lvwb drives it is another"]
    parts = {
        "The weights have": weights,
        "The engine has": engine,
        "The settings have": settings,
        "The data has": list(_changed_items(then.items, now.items)),
    }
    said = [f"{what} changed: {'; '.join(how)}." for what, how in parts.items() if how]
    return " ".join(said) or "The way that the items are asked or marked has changed."


def _changed(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    changes = []
    for name in {**then, **now}:
        old, new = then.get(name, ""), now.get(name, "")
        if old == new:
            continue
        if max(len(old), len(new)) > _LONGEST_SHOWN:
            changes.append(f"{name} differs")
        else:
            old, new = (f'"{one_line(text)}"' if text else "not given" for text in (old, new))
            changes.append(f"{name} was {old} and is now {new}")
    return changes


def _changed_items(
    then: Mapping[str, Mapping[str, str]], now: Mapping[str, Mapping[str, str]]
) -> Iterator[str]:
    if then.keys() != now.keys():
        yield f"the tracks that can run were {listed(list(then))} and are now {listed(list(now))}"
    changes: dict[str, dict[str, None]] = {"edited": {}, "added": {}, "removed": {}}
    for track in (track for track in then if track in now):
        old, new = then[track], now[track]
        for item in {**old, **new}:
            if old.get(item) != new.get(item):
                kind = "added" if item not in old else "edited" if item in new else "removed"
                changes[kind][one_line(item)] = None
    for kind, items in changes.items():
        if items:
            verb = "was" if len(items) == 1 else "were"
            yield f"{counted(len(items), 'item')} {verb} {kind} ({listed(list(items))})"
