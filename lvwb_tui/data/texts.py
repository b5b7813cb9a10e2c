"""Reads the user's plain text, documents, prompts or chats, for a model to score."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lvwb_tui.data.columns import Roles, find_roles
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import Row, Table, check_size, normalise_text, quoted
from lvwb_tui.data.table_files import read_table
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Message
from lvwb_tui.files import read_text
from lvwb_tui.formatting import counted

_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")
_CHAT_COLUMNS = ("messages", "conversations", "conversation")
_TEXT_COLUMNS = ("text", "page", "content", "document")
_ROLES: dict[str, Literal["system", "user", "assistant", "tool"]] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model"), "assistant"),
    "tool": "tool",
}


@dataclass(frozen=True)
class Example:
    place: str  # such as "Line 3 of chats.jsonl"
    messages: tuple[Message, ...] = ()  # a document has none
    text: str = ""  # the document, or the reply to the messages if the file gives one


@dataclass(frozen=True)
class Texts:
    name: str
    # "text" is a plain file, whole and untidied, as one example.
    kind: Literal["text", "documents", "chats", "questions"]
    examples: Sequence[Example]
    notices: Sequence[str] = ()


def read_texts(path: Path, options: Options) -> Texts:
    """Read a table by its columns, and a file with any other suffix as plain text."""
    if path.is_dir():
        raise LvwbError(f"{path} is a folder.", "Give --data one file.")
    if path.suffix.lower() in _TABLE_SUFFIXES or options.columns:
        return _from_table(read_table(path, options), options)
    check_size(path.name, path.stat().st_size)
    if not (text := read_text(path)).strip():
        raise LvwbError(f"{path.name} is empty.", "Save or export it again.")
    return Texts(path.name, "text", [Example(path.name, text=text)])


def _from_table(table: Table, options: Options) -> Texts:
    roles = find_roles(table, options, complete=False)
    chat = next((key for key in _CHAT_COLUMNS if key in table.columns), "")
    text = next((key for key in _TEXT_COLUMNS if key in table.columns), "")
    kind: Literal["documents", "chats", "questions"]
    if chat and not options.columns:
        kind, found = "chats", [_chat(row, _turns(row, chat)) for row in table.rows]
    elif text and not options.columns and roles.get("question", [text]) == [text]:
        kind, found = "documents", [Example(row.place, text=row.text(text)) for row in table.rows]
    elif "question" in roles:
        kind, found = "questions", [_question(row, roles) for row in table.rows]
    else:
        names = ", ".join(map(quoted, list(table.columns.values())[:30])) or "none"
        raise LvwbError(
            f"{table.name} has no messages, text or prompt column. Its columns: {names}.",
            "Name the prompts with --columns question=NAME, and any replies with answer=NAME.",
        )
    if not (examples := [example for example in found if example.messages or example.text]):
        raise LvwbError(f"{table.name} has no row with any text.", "Add some rows.")
    empty = len(found) - len(examples)
    skipped = [f"Skipped {counted(empty, 'row')} of {table.name} with no text."] if empty else []
    return Texts(table.name, kind, examples, [*table.notices, *skipped])


def _question(row: Row, roles: Roles) -> Example:
    question, answer = roles["question"], roles.get("answer", [])
    if _is_turns(row.cells.get(question[0])):  # a prompt and a completion, as lists of messages
        return _chat(row, [turn for key in (question[0], *answer) for turn in _turns(row, key)])
    if not (prompt := "\n\n".join(filter(None, map(row.text, question)))):
        return Example(row.place)
    system = [Message("system", text)] if (text := row.text("system")) else []
    reply = "\n\n".join(filter(None, map(row.text, answer)))
    return Example(row.place, (*system, Message("user", prompt)), reply)


def _chat(row: Row, turns: Sequence[Message]) -> Example:
    """Take a last turn of the assistant's as the reply, and the others as its prompt."""
    if len(turns) > 1 and turns[-1].role == "assistant":
        return Example(row.place, tuple(turns[:-1]), turns[-1].content)
    return Example(row.place, tuple(turns))


def _is_turns(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(turn, dict) for turn in value)


def _turns(row: Row, column: str) -> list[Message]:
    """Read messages in OpenAI's layout or ShareGPT's."""
    value = row.cells.get(column) or []
    if isinstance(value, str):  # a spreadsheet holds them as JSON text
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not _is_turns(value):
        raise row.fault(f"its {column} is not a list of messages", "Correct or delete the row.")
    turns = []
    for turn in value:
        role = str(turn.get("role", turn.get("from"))).strip().lower()
        if role not in _ROLES:
            raise row.fault(f"a message has the role {quoted(role)}", "Use user or assistant.")
        turns.append(Message(_ROLES[role], _content(row, turn.get("content", turn.get("value")))))
    return turns


def _content(row: Row, content: Any) -> str:
    if _is_turns(content) and all(isinstance(part.get("text"), str) for part in content):
        content = "".join(part["text"] for part in content)
    if not isinstance(content, str):
        raise row.fault(
            "a message holds something other than text, such as a picture or a tool call",
            "Leave such rows out.",
        )
    row.check_unicode(content)
    return normalise_text(content)
