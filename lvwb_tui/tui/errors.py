"""Rewords messages that were written for the command line."""

import re
from collections.abc import Mapping

from lvwb_tui.plan import OPTIONS, flag_of

_TITLES = {
    flag: option.title
    for name, option in OPTIONS.items()
    if option.title
    for flag in (flag_of(name), f"--{name}".replace("_", "-"))
}
# A command in backticks and a quoted value are matched whole, so that they stay as they are.
_FLAG = re.compile(r"`[^`\n]*`|(?<!\w)'[^'\n]*'|(?<![^\s(])--[a-z]+(?:-[a-z]+)*(?![\w/=]|\.\w)")


def in_app_words(text: str, own: Mapping[str, str] | None = None) -> str:
    """Name each setting as Set-up labels it, and not by its flag. `own` adds a screen's labels."""
    titles = {**_TITLES, **(own or {})}
    return _FLAG.sub(lambda m: f"“{titles[m[0]]}”" if m[0] in titles else m[0], text)
