"""Plans that the user saved under a name, as TOML files in the home folder."""

import re
from pathlib import Path

import msgspec

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.files import read_text, replace_file, writing
from lvwb_tui.models.presets import find_preset
from lvwb_tui.plan import Plan

PRESET_VERSION = 1
_NAME = re.compile(r"\w[\w.+-]{0,63}")


def user_preset_names() -> list[str]:
    return sorted(path.stem for path in _folder().glob("*.toml") if _NAME.fullmatch(path.stem))


def find_user_preset(name: str) -> Plan | None:
    if name not in user_preset_names():
        return None
    path = _folder() / f"{name}.toml"
    try:
        fields = msgspec.toml.decode(read_text(path))
        if fields.pop("format_version", PRESET_VERSION) != PRESET_VERSION:
            raise LvwbError(f"The preset {path} was written by a newer lvwb.", "Upgrade lvwb.")
        for field in fields:
            check_choice(f"setting for {path}", field, Plan.__struct_fields__)
        return msgspec.convert(fields, Plan)
    except msgspec.DecodeError as error:
        raise LvwbError(
            f"The preset {path} is damaged: {error}.", "Correct or delete it."
        ) from error


def check_preset_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise LvwbError(
            f"{name!r} cannot name a preset.", "Use letters, digits, dots, hyphens and underscores."
        )
    if find_preset(name):
        raise LvwbError(f"{name} is a built-in preset.", "Choose another name.")


def save_user_preset(name: str, plan: Plan) -> Path:
    """Save a plan whose paths are already absolute."""
    check_preset_name(name)
    fields = {"format_version": PRESET_VERSION} | msgspec.to_builtins(plan)
    path = _folder() / f"{name}.toml"
    with writing("the preset", path.parent):
        replace_file(path, msgspec.toml.encode(fields))
    return path


def _folder() -> Path:
    return paths.home() / "presets"
