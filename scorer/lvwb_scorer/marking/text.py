"""Text handling that both sets of rules share, as version 0.1.0 defines it."""

import json
import re
from typing import Any, NoReturn

# Go's \s, which unlike Python's leaves out the vertical tab and everything beyond ASCII.
SPACE = r"[ \t\n\f\r]"
# What Go trims. Python's str.strip would also take U+001C to U+001F.
_TRIMMED = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_FENCED_BLOCK = re.compile(r"```[A-Za-z]*+[ \t\f\r]*+\n(.*?)```", re.DOTALL)
NOT_JSON = object()


def trim(text: str) -> str:
    return text.strip(_TRIMMED)


def thinking_is_unclosed(output: str) -> bool:
    return "<think>" in output and "</think>" not in output


def visible_text(output: str) -> str:
    return "" if thinking_is_unclosed(output) else trim(output.rpartition("</think>")[2])


def normalise(text: str) -> str:
    text = trim(text).lower().strip(" .!*\"'`")
    return re.sub(" ?, ?", ", ", re.sub(f"{SPACE}+", " ", text))


def fenced_blocks(text: str) -> list[str]:
    return _FENCED_BLOCK.findall(text)


def parse_json(text: str) -> Any:
    """The value, or `NOT_JSON`. NaN, Infinity and nesting too deep to follow do not parse."""
    try:
        return json.loads(text, parse_int=float, parse_constant=_refuse)
    except (ValueError, RecursionError):
        return NOT_JSON


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def quoted(text: str, limit: int = 40) -> str:
    """A piece of a reply, short enough to stand in a one-line explanation."""
    flat = " ".join(text.split())
    return f'"{flat if len(flat) <= limit else flat[: limit - 1] + "…"}"'
