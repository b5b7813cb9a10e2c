"""What the app remembers between starts."""

from pathlib import Path

import msgspec

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import read_utf8, replace_file, writing
from lvwb_tui.plan import Plan

FIRST_PLAN = Plan(model="smollm2-135m-instruct", profile="smoke")


class Preferences(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    plan: Plan = FIRST_PLAN  # the last choice
    folders: tuple[str, ...] = ()  # where else to look for models
    theme: str = ""


def load_preferences() -> Preferences:
    """Read the preferences. A damaged file counts as a first start, so the app still opens."""
    try:
        return msgspec.json.decode(read_utf8(_path()), type=Preferences)
    except (LvwbError, msgspec.DecodeError, ValueError):
        return Preferences()


def remember(**changes: object) -> None:
    """Store these changes on top of the file as it is now, since another lvwb may share it."""
    changed = msgspec.structs.replace(load_preferences(), **changes)
    with writing("preferences", paths.home()):
        replace_file(_path(), msgspec.json.format(msgspec.json.encode(changed)) + b"\n")


def _path() -> Path:
    return paths.home() / "preferences.json"
