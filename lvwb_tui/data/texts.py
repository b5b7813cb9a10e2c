"""Reads the user's plain text, documents, prompts or chats, for a model to score."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import ascii_uppercase
from typing import Literal

from lvwb_tui.data.chats import CHAT_COLUMNS, earlier_turns, holds_turns, read_turns, with_system
from lvwb_tui.data.columns import Roles, find_roles
from lvwb_tui.data.dataset import OwnDataset
from lvwb_tui.data.entries import ids_of, set_of
from lvwb_tui.data.media import IGNORE_MEDIA, media_rows
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import (
    Row,
    Table,
    check_size,
    column_key,
    quoted,
    with_others,
)
from lvwb_tui.data.table_files import read_table
from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.exchange import Message
from lvwb_tui.files import decode, read_bytes, read_text
from lvwb_tui.formatting import counted

_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xlsm")
_TEXT_COLUMNS = ("text", "page", "content", "document")
_ASKER = "the scoring of texts"
_PROMPTS = ("prompt", "question", "instruction")


@dataclass(frozen=True)
class Example:
    place: str  # such as "Line 3 of chats.jsonl"
    messages: tuple[Message, ...] = ()  # a document has none
    text: str = ""  # the document, or the reply to the messages if the file gives one
    options: tuple[str, ...] = ()  # of a multiple-choice question, whose `text` is the right one
    set: str = ""  # if the file names sets
    id: str = ""


@dataclass(frozen=True)
class Texts:
    name: str
    # "text" is a plain file, whole and untidied, as one example.
    kind: Literal["text", "documents", "chats", "questions"]
    examples: Sequence[Example]
    notices: Sequence[str] = ()
    skipped: Sequence[str] = ()  # each a place and a reason
    columns: Mapping[str, list[str]] = field(default_factory=dict)  # their names, by role
    facts: Mapping[str, str] = field(default_factory=dict)  # such as a table's encoding


def read_texts(path: Path, options: Options) -> Texts:
    """Read a table by its columns, and a file with any other suffix as plain text."""
    if path.is_dir():
        raise LvwbError(f"{path} is a folder.", "Give --data one file.")
    if options.config:
        raise LvwbError(f"{path.name} is a file, so it has no configs.", "Leave config= out.")
    if path.suffix.lower() in _TABLE_SUFFIXES or options.columns:
        named = (column_key(name) for _, name in options.columns)
        options = replace(options, sufficient=(*CHAT_COLUMNS, *_TEXT_COLUMNS, *_PROMPTS, *named))
        return texts_in(read_table(path, options), options)
    check_size(path.name, path.stat().st_size)
    if options.encoding:
        text = re.sub("\r\n?", "\n", decode(read_bytes(path), path.name, options.encoding).text)
    else:
        text = read_text(path)
    if not text.strip():
        raise LvwbError(f"{path.name} is empty.", "Save or export it again.")
    if "\0" in text:
        raise LvwbError(f"{path.name} is not a text file.", "Save it as plain text, CSV or JSON.")
    notices = []
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        notices.append(
            f"{path.name} looks like JSON, but is scored as plain text. "
            "To have its rows read, give its name the ending .json or .jsonl."
        )
    return Texts(path.name, "text", [Example(path.name, text=text)], notices)


def texts_in(table: Table, options: Options) -> Texts:
    """Read a table as chats, documents or questions, as its columns say."""
    roles = find_roles(table, options, complete=False)
    chat = next((key for key in CHAT_COLUMNS if key in table.columns), "")
    text = next((key for key in _TEXT_COLUMNS if key in table.columns), "")
    named = any(role in ("question", "answer") for role, _ in options.columns)
    is_question = "question" in roles and (roles["question"] != [text] or "answer" in roles)
    if is_question and (named or not chat) and _has_options(table, roles):
        return _multiple_choice(table, options)
    table = _wanted_split(table, options)
    if options.media != "ignore" and (chat or is_question):
        table = _without_media(table, roles if named or not chat else {"question": [chat]})
    used = {role: keys for role, keys in roles.items() if role in ("set", "id")}
    kind: Literal["documents", "chats", "questions"]
    if chat and not named:
        kind, found = "chats", [_chat(row, read_turns(row, chat)) for row in table.rows]
        used["messages"] = [chat]
    elif text and not (named or is_question):
        kind, found = "documents", [Example(row.place, text=row.text(text)) for row in table.rows]
        used["text"] = [text]
    elif "question" in roles:
        kind, found = "questions", [_question(row, roles) for row in table.rows]
        used |= {role: keys for role, keys in roles.items() if role in ("question", "answer")}
    else:
        names = ", ".join(map(quoted, list(table.columns.values())[:30])) or "none"
        raise LvwbError(
            f"{table.name} has no messages, text or prompt column. Its columns: {names}.",
            "Name the prompts with --columns question=NAME, and any replies with answer=NAME.",
        )
    examples = [
        replace(example, set=set_of(row, roles, ""), id=own_id)
        for example, row, own_id in zip(found, table.rows, ids_of(table.rows, roles), strict=True)
        if example.messages or example.text
    ]
    if not examples:
        raise LvwbError(f"{table.name} has no row with any text.", "Add some rows.")
    skipped = [f"{one.place} has no text" for one in found if not (one.messages or one.text)]
    notices = list(table.notices)
    if skipped:
        notices.append(f"Skipped {counted(len(skipped), 'row')}. The first: {skipped[0]}.")
    columns = {role: [table.columns[key] for key in keys] for role, keys in used.items()}
    return Texts(table.name, kind, examples, notices, skipped, columns, table.facts)


def _has_options(table: Table, roles: Roles) -> bool:
    return "answer" in roles and ("choices" in roles or roles["answer"][0] in table.class_names)


def _multiple_choice(table: Table, options: Options) -> Texts:
    """Read questions as the other suites do, since an answer may be a letter or an index."""
    dataset, examples = OwnDataset(table, options, text_only=_ASKER), []
    for name in dataset.sets("answer"):
        for item in dataset.items(name) or ():
            choices = tuple(item.choices) if item.answer_type == "mc" else ()
            gold = choices[ascii_uppercase.index(item.answer)] if choices else item.answer
            place, prompt = f"Question {item.id} of {table.name}", Message("user", item.prompt)
            examples.append(
                Example(place, (*earlier_turns(item), prompt), gold, choices, name, item.id)
            )
    if not examples:
        raise _only_media(table, next(iter(dataset.not_applicable.values())))
    about = dataset.notices, dataset.skipped, dataset.columns, dataset.facts
    return Texts(table.name, "questions", examples, *about)


def _without_media(table: Table, roles: Roles) -> Table:
    """Leave out the rows whose reply depends on a picture or other media."""
    if not (media := list(media_rows(table, roles, _ASKER))):
        return table
    places, first = {one.row.place for one in media}, media[0]
    if not (rows := [row for row in table.rows if row.place not in places]):
        raise _only_media(table, first.reason)
    notice = (
        f"Left out {with_others(first.row.place, len(media))}, as {first.reason}. {IGNORE_MEDIA}"
    )
    return replace(table, rows=rows, notices=[*table.notices, notice])


def _only_media(table: Table, reason: str) -> LvwbError:
    return LvwbError(f"No row of {table.name} can be scored: {reason}.", IGNORE_MEDIA)


def _wanted_split(table: Table, options: Options) -> Table:
    """Keep the test rows, or those of the named split, if a `split` column tells them apart."""
    if "split" in table.facts:  # a Hub dataset's, which is one split already
        return table
    splits = [row.text("split").lower() for row in table.rows]
    wanted = options.split.lower() or "test"
    if options.split:
        check_choice(f"split in {table.name}", wanted, sorted(set(splits) - {""}) or ["none"])
    rows = [row for row, split in zip(table.rows, splits, strict=True) if split == wanted]
    if len(rows) in (0, len(table.rows)):
        return table
    notice = (
        f"Only the {wanted} split is used: {len(rows):,} of {len(table.rows):,} rows. "
        "--data-options split=NAME takes another."
    )
    return replace(table, rows=rows, notices=[*table.notices, notice])


def _question(row: Row, roles: Roles) -> Example:
    question, answer = roles["question"], roles.get("answer", [])
    if holds_turns(row.cells.get(question[0])):  # a prompt and a completion, as lists of messages
        return _chat(row, [turn for key in (question[0], *answer) for turn in read_turns(row, key)])
    if not (prompt := "\n\n".join(filter(None, map(row.text, question)))):
        return Example(row.place)
    reply = "\n\n".join(filter(None, map(row.text, answer)))
    return Example(row.place, tuple(with_system(row, [Message("user", prompt)])), reply)


def _chat(row: Row, turns: list[Message]) -> Example:
    """Take a last turn of the assistant's as the reply, and the others as its prompt."""
    turns = with_system(row, turns)
    if len(turns) > 1 and turns[-1].role == "assistant":
        return Example(row.place, tuple(turns[:-1]), turns[-1].content)
    return Example(row.place, tuple(turns))
