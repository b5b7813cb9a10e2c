"""Stores the user's choices: what the app remembers, and plans saved under a name as TOML."""

import os
import re
from pathlib import Path

import msgspec

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.files import read_text, read_utf8, replace_file, writing
from lvwb_tui.models.presets import find_preset
from lvwb_tui.plan import Plan, new_plan

PRESET_VERSION = 1
_NAME = re.compile(r"\w[\w.+-]{0,63}")
_DAMAGE = msgspec.DecodeError, ValueError, RecursionError
_DAMAGED_NAME = "preferences.damaged.json"
FIRST_PLAN = new_plan("smollm2-135m-instruct", profile="smoke")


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
        # A preset is named like a model, so nothing would show that it runs code.
        return msgspec.convert(fields | {"run_code": False}, Plan)
    except _DAMAGE as error:
        raise LvwbError(
            f"The preset {path} is damaged: {_reason(error)}.", "Correct or delete it."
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


def _reason(error: Exception) -> str:
    return "its values are nested too deeply" if isinstance(error, RecursionError) else str(error)


def _folder() -> Path:
    return paths.home() / "presets"


class Preferences(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    plan: Plan = FIRST_PLAN  # the last choice
    folders: tuple[str, ...] = ()  # where else to look for models
    theme: str = ""


def read_preferences() -> Preferences:
    """Read the preferences, or raise `LvwbError` if their file is damaged."""
    if not os.path.lexists(path := _path()):
        return Preferences()
    try:
        return msgspec.json.decode(read_utf8(path), type=Preferences)
    except (LvwbError, *_DAMAGE) as error:
        reason = error.cause.rstrip(".") if isinstance(error, LvwbError) else _reason(error)
        raise LvwbError(
            f"The preferences in {path} are damaged: {reason}.",
            f"lvwb uses its defaults, and keeps that file as {_DAMAGED_NAME} when it next saves.",
        ) from error


def load_preferences() -> Preferences:
    """Read the preferences. A damaged file counts as a first start, so the app still opens."""
    try:
        return read_preferences()
    except LvwbError:
        return Preferences()


def remember(**changes: object) -> None:
    """Store these changes on top of the file as it is now, since another lvwb may share it."""
    with writing("preferences", paths.home()):
        try:
            stored = read_preferences()
        except LvwbError:
            stored = Preferences()
            if _path().is_file():
                _path().replace(_path().with_name(_DAMAGED_NAME))
        changed = msgspec.structs.replace(stored, **changes)
        replace_file(_path(), msgspec.json.format(msgspec.json.encode(changed)) + b"\n")


def _path() -> Path:
    return paths.home() / "preferences.json"
