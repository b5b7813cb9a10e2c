"""Reads the turns of a chat from a row, in OpenAI's layout or ShareGPT's."""

import json
import re
from typing import Any, Literal, TypeGuard

from lvwb_scorer.items import Item
from lvwb_tui.data.choices import parse_literal
from lvwb_tui.data.media import part_kind
from lvwb_tui.data.table import Row, cell_text, column_key, normalise_text, quoted
from lvwb_tui.exchange import Message

CHAT_COLUMNS = ("messages", "conversations", "conversation")
_ROLES: dict[str, Literal["system", "user", "assistant", "tool"]] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot"), "assistant"),
    "tool": "tool",
}
_TURNS_AS_TEXT = re.compile(r"""\s*\[\s*\{\s*["'](role|from|content|value)["']""", re.IGNORECASE)
_NOT_TEXT = "a message holds something other than text, such as a picture or a tool call"


def holds_turns(value: Any) -> bool:
    """Tell whether a cell is a list of messages, or one that a spreadsheet holds as text."""
    if isinstance(value, str):
        return bool(_TURNS_AS_TEXT.match(value))
    return _is_objects(value) and any(_keyed(turn).keys() & {"role", "from"} for turn in value)


def read_turns(row: Row, column: str, *, drop_media: bool = False) -> list[Message]:
    value = row.cells.get(column) or []
    if isinstance(value, str):
        value = parse_literal(value)  # as JSON, or in Python's notation, which pandas writes
    if not _is_objects(value):
        raise row.fault(f"its {column} is not a list of messages", "Correct or delete the row.")
    turns = []
    for turn in map(_keyed, value):
        role = cell_text(turn.get("role", turn.get("from"))).lower() or "none"
        if role not in _ROLES:
            raise row.fault(f"a message has the role {quoted(role)}", "Use user or assistant.")
        if turn.get("toolcalls") or turn.get("functioncall"):
            raise row.fault(_NOT_TEXT, "Leave such rows out.")
        content = _content(row, turn.get("content", turn.get("value")), drop_media)
        turns.append(Message(_ROLES[role], content))
    return turns


def with_system(row: Row, turns: list[Message]) -> list[Message]:
    """Put the row's `system` column first, unless the turns have a system message."""
    if not turns or turns[0].role == "system" or not (text := row.text("system")):
        return turns
    return [Message("system", text), *turns]


def earlier_turns(item: Item) -> tuple[Message, ...]:
    """Return the messages that go before an item's prompt."""
    return tuple(Message(role, content) for role, content in item.meta.get("turns") or ())


def _is_objects(value: Any) -> TypeGuard[list[dict[str, Any]]]:
    return isinstance(value, list) and all(isinstance(turn, dict) for turn in value)


def _keyed(turn: dict[str, Any]) -> dict[str, Any]:
    return {column_key(str(key)): value for key, value in turn.items()}


def _content(row: Row, content: Any, drop_media: bool) -> str:
    if _is_objects(content):
        parts = [part for part in content if not (drop_media and part_kind(part))]
        if all(isinstance(part.get("text"), str) for part in parts):
            content = "".join(part["text"] for part in parts)
    if isinstance(content, int | float):  # a label that was saved as a number or a boolean
        content = json.dumps(content)
    if not isinstance(content, str):
        raise row.fault(_NOT_TEXT, "Leave such rows out.")
    row.check_unicode(content)
    return normalise_text(content)
