"""Makes the picker's rows for references, presets and the models found on this disk."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path
from lvwb_tui.models.address import server_target
from lvwb_tui.models.choice import ModelChoice, names_a_server
from lvwb_tui.models.describe import FoundModel, fits_in_memory, inspect_local
from lvwb_tui.models.presets import ModelPreset, find_preset, model_presets
from lvwb_tui.models.reference import Target, normal_quant, resolve
from lvwb_tui.models.selection import quant_in_name
from lvwb_tui.naming import short_name
from lvwb_tui.plan import Plan
from lvwb_tui.run.plans import check_plan, model_choice
from lvwb_tui.store.preferences import find_user_preset, user_preset_names

SAFETENSORS = "safetensors"
SERVER = "Server"

Key = ModelChoice | str


@dataclass(frozen=True, kw_only=True)
class Entry:
    model: FoundModel
    about: str = ""
    where: str = ""  # a path, or a repo and its file
    target: Target | None = None  # None until the disk has been asked, and for a server
    made_from: str = ""  # the stored type, when the weights are converted or quantised first
    fits: bool | None = None
    checked: bool = True  # False until the disk has been asked
    saved: bool = False  # a user's preset, which brings its own settings
    plan: Plan | None = None
    is_address: bool = False  # a server whose models have yet to be asked for

    @property
    def is_served(self) -> bool:
        return names_a_server(self.model.choice)

    @property
    def key(self) -> Key:
        return self.model.name if self.saved else self.model.choice

    @property
    def runs_as(self) -> str:
        return "F16" if self.model.quant == SAFETENSORS else self.model.quant

    def matches(self, words: Sequence[str]) -> bool:
        model = self.model
        preset = find_preset(model.choice.reference)
        fields = (model.name, self.runs_as, self.made_from, model.source, self.about, self.where)
        sight = "sees pictures vision" * model.sees
        searched = " ".join((*fields, preset.name if preset else "", sight)).casefold()
        return all(word in searched for word in words)


def model_title(model: FoundModel) -> str:
    """Return the short name that this model's runs will have."""
    quant = model.choice.quant.upper() or ("F16" if model.quant == SAFETENSORS else model.quant)
    is_gguf = not names_a_server(model.choice) and quant not in ("transformers", "adapter")
    return short_name(f"{model.name} · GGUF {quant}" if is_gguf else model.name)


def unchecked_entry(choice: ModelChoice, source: str) -> Entry:
    """Make a row from the reference alone, without reading the disk."""
    if names_a_server(choice):
        return server_entry(choice, source)
    preset = find_preset(choice.reference)
    name = _name_of(preset) if preset else PurePath(choice.reference).name or choice.reference
    model = FoundModel(choice=choice, name=name, source=source, downloaded=False)
    where = preset.repo if preset else choice.reference
    return replace(described_entry(_with_preset_figures(model, preset), where), checked=False)


def server_entry(choice: ModelChoice, source: str = "") -> Entry:
    """Make a row for a server's address or model, without contacting the server."""
    model = FoundModel(choice=choice, name="server", source=source or SERVER)
    try:
        address, wanted = server_target(choice)
    except LvwbError as error:  # the address is not shown, since it may hold a password
        return Entry(model=replace(model, problem=str(error)))
    return Entry(model=replace(model, name=wanted or address.host), where=address.root)


def checked_entry(choice: ModelChoice, source: str = "") -> Entry:
    if names_a_server(choice):
        return server_entry(choice, source)
    preset = find_preset(choice.reference)
    try:
        target = resolve(choice)
    except LvwbError as error:
        entry = unchecked_entry(choice, source or "Folder")
        model = replace(entry.model, problem=entry.model.problem or str(error))
        return replace(entry, model=model, checked=True)
    found = inspect_local(choice)
    # Another quant in the cache is not what a preset would run.
    if not found or (_is_plain_preset(choice, preset) and preset and found.quant != preset.weights):
        name, quant = target.repo.partition("/")[2], quant_in_name(target.file)
        found = FoundModel(choice=choice, name=name, source="Hub", quant=quant, downloaded=False)
        found = _with_preset_figures(found, preset)
    found = replace(found, name=_name_of(preset) if preset else found.name)
    return described_entry(replace(found, source=source or found.source), _where(target), target)


def cannot_see(choice: ModelChoice) -> bool:
    """Tell whether the files on this disk show that a model takes no pictures."""
    if choice.mmproj or names_a_server(choice):
        return False
    model = checked_entry(choice).model
    return model.downloaded and not (model.sees or model.problem)


def saved_entries() -> list[Entry]:
    entries = []
    for name in user_preset_names():
        try:
            if plan := find_user_preset(name):
                check_plan(plan)
        except LvwbError as error:
            choice = ModelChoice(reference=name)
            model = FoundModel(choice=choice, name=name, source="Saved", problem=str(error))
            entries.append(Entry(model=replace(model, downloaded=False), saved=True))
            continue
        if plan:
            entry = checked_entry(model_choice(plan), "Saved")
            about = f"Your preset: {model_title(entry.model)} with the {plan.profile} profile"
            model = replace(entry.model, name=name)
            entries.append(replace(entry, model=model, about=about, saved=True, plan=plan))
    return entries


def discovered_entries(folders: Sequence[str]) -> Iterator[Entry]:
    """Yield a row for each model on this disk that no preset's row already stands for."""
    from lvwb_tui.models.discovery import discover_models

    presets = {(preset.repo, preset.subfolder, preset.weights) for preset in model_presets()}
    present = [path for folder in folders if (path := existing_path(folder))]
    for model in discover_models(present):
        try:
            target = resolve(model.choice)
        except LvwbError:  # deleted since it was found
            continue
        if target.revision or (target.repo, target.subfolder, model.quant) not in presets:
            yield described_entry(model, _where(target), target)


def described_entry(model: FoundModel, where: str, target: Target | None = None) -> Entry:
    preset = find_preset(model.choice.reference)
    repo = preset.repo if preset else target.repo if target else ""
    for other in model_presets():
        if other.unsupported and other.repo.lower() == repo.lower():
            model = replace(model, problem=other.unsupported)
    wanted = normal_quant(model.choice.quant)
    is_made = model.quant == SAFETENSORS or (wanted and model.quant not in ("", wanted))
    return Entry(
        model=replace(model, quant=wanted or model.quant),
        about=preset.description if preset else "",
        where=where,
        target=target,
        made_from=model.quant if is_made else "",
        fits=fits_in_memory(_loaded_size(model, wanted)) if model.size_bytes else None,
    )


def short_path(path: str | Path) -> str:
    home = os.path.expanduser("~") + os.sep  # noqa: PTH111 (Path.home() can raise)
    return f"~{os.sep}{str(path).removeprefix(home)}" if str(path).startswith(home) else str(path)


def _name_of(preset: ModelPreset) -> str:
    """Name a preset by its weights, as its runs are. Its own name may not say "instruct"."""
    return f"{preset.repo.partition('/')[2]}/{preset.subfolder}".rstrip("/")


def _loaded_size(model: FoundModel, wanted: str) -> int:
    if not (wanted and model.params) or wanted == model.quant:
        return model.size_bytes
    from lvwb_tui.models.convert.quants import size_allowance

    return size_allowance(model.params, wanted)


def _is_plain_preset(choice: ModelChoice, preset: ModelPreset | None) -> bool:
    return preset is not None and choice == ModelChoice(reference=choice.reference)


def _with_preset_figures(model: FoundModel, preset: ModelPreset | None) -> FoundModel:
    """Fill in the figures that a preset gives for a model that is not downloaded."""
    if not preset:
        return model
    if _is_plain_preset(model.choice, preset) or preset.weights == SAFETENSORS:
        model = replace(model, quant=preset.weights, size_bytes=preset.size_bytes)
    return replace(model, params=preset.params, sees=model.sees or preset.sees)


def _where(target: Target) -> str:
    if target.path:
        return short_path(target.path / target.subfolder / target.file)
    repo = f"{target.repo}@{target.revision}" if target.revision else target.repo
    return " · ".join(filter(None, (repo, target.subfolder, target.file)))
