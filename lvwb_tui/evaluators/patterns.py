"""Checks and runs a pack's regular expressions, within limits on memory and time."""

import re
from functools import lru_cache

import regex

from lvwb_tui.errors import LvwbError

MAX_LENGTH = 100_000
MAX_REPEATED = 20_000  # the parts that counts such as {1000} may add to a pattern

_FLAGS = regex.I | regex.S
_PROBE_SECONDS = 0.2
_RECURSION = re.compile(r"\(\?(R|[-+]?\d|&|P[>&])")
_VERBOSE = re.compile(r"\(\?\w*x")
_IGNORED = r"\(\?#[^)]*+\)"
_PART = r"\\.|\[\^?+\]?+(?:\\.|\[:\^?\w+:\]|[^\]])*+\]|\{(?P<least>[\d\s]*+),?+[\d\s]*+\}|."


@lru_cache(maxsize=4096)
def pattern_fault(pattern: str) -> str:
    """Return why a pattern cannot be used, or an empty string."""
    if len(pattern) > MAX_LENGTH:
        return f"is a regular expression of more than {MAX_LENGTH:,} characters"
    if _repeats_too_much(pattern):
        return f"is a regular expression whose repeats expand to more than {MAX_REPEATED:,} parts"
    try:
        compiled = regex.compile(pattern, _FLAGS)
    except Exception as error:  # bad flags, for one, raise ValueError or KeyError
        return f"is no regular expression: {error}"
    if _RECURSION.search(pattern):
        try:
            # Its own text holds the characters that lead up to the recursion.
            for text in ("", pattern):
                compiled.search(text, timeout=_PROBE_SECONDS)
        except (TimeoutError, MemoryError):
            return "is a regular expression that calls itself without end"
    return ""


def matches(pattern: str, text: str, seconds: float) -> bool:
    """Search the text. Raise `TimeoutError` if that takes too much time or memory."""
    if fault := pattern_fault(pattern):  # `rescore` takes patterns from a predictions file
        raise LvwbError(f"A case's pattern {fault}.", "Repair the pack, and run it again.")
    try:
        return bool(regex.search(pattern, text, _FLAGS, timeout=seconds))
    except MemoryError:
        raise TimeoutError from None


def _repeats_too_much(pattern: str) -> bool:
    """Tell whether compiling would take too much memory, as `regex` copies each needed repeat."""
    ignored = rf"{_IGNORED}|#[^\n]*+|\s" if _VERBOSE.search(pattern) else _IGNORED
    groups, last, added = [0], 0, 0  # the sizes of the open groups, and of what came last
    for token in re.finditer(f"(?P<ignored>{ignored})|{_PART}", pattern, re.DOTALL):
        if token["ignored"]:
            continue
        if token[0] == "(":
            groups.append(last := 1)
        elif token[0] == ")" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif token[0] == "+" or token["least"] is not None:
            digits = "1" if token[0] == "+" else "".join(token["least"].split()).lstrip("0")
            copies = last * int(digits[:12] or 0)
            groups[-1] += copies
            last, added = last + copies, added + copies
            if added > MAX_REPEATED:
                return True
        else:
            groups[-1] += (last := 1)
    return False
