"""Turns the rows of a fine-tuning file into items that are sent as the file has them."""

import json
import re
from dataclasses import replace
from typing import Any

from lvwb_scorer.items import Item
from lvwb_scorer.marking import visible_text
from lvwb_tui.data.chats import CHAT_COLUMNS, holds_turns, read_turns, with_system
from lvwb_tui.data.columns import Roles, find_roles
from lvwb_tui.data.entries import Entries
from lvwb_tui.data.items import read_items
from lvwb_tui.data.options import Options
from lvwb_tui.data.table import Row, Table, normalise_text, with_others
from lvwb_tui.exchange import Message

_REPLY_COLUMNS = ("output", "completion", "response")
_UNSEEN = re.compile("[\\x00\\x1a\\x1b\\xa0\\u200b\\u202f\\ufeff]")  # what other tables are rid of
_ASKED, _GOLD = "last user turn", "gold turn"  # no column's key has a space


def roles_with_chats(table: Table, options: Options) -> Roles:
    """Return the table's roles. In a chat file, one column may be both question and answer."""
    roles = find_roles(table, options, complete=False)
    named = any(role == "question" for role, _ in options.columns)
    chats = [key for key in CHAT_COLUMNS if key in table.columns and _has_turns(table, key)]
    if chats and not (named or "state" in roles or {"question", "answer"} <= roles.keys()):
        roles["question"] = chats[:1]
    if not _is_chat(table, roles):
        return find_roles(table, options)
    ideal = ["ideal"] if "ideal" in table.columns else []  # as in OpenAI's evals
    return {"question": roles["question"], "answer": ideal or roles["question"][-1:]} | roles


def extra_columns(table: Table, roles: Roles, options: Options) -> Roles:
    """Return the columns that are sent only with rows that go untouched."""
    keys = ("system", "history") if _is_verbatim(table, roles, options) else ()
    return {key: [key] for key in keys if key in table.columns}


def read_own_items(table: Table, roles: Roles, options: Options) -> Entries:
    """Read the rows as items: untouched if they are chats, or if the options ask for that."""
    table = replace(table, rows=[_with_json_as_text(row, roles) for row in table.rows])
    if _is_verbatim(table, roles, options):
        return _read_verbatim(table, roles, options)
    entries = read_items(table, roles, options)
    entries.items = [
        _with_written(item, row.cells.get(roles["answer"][0]))
        for item, row in zip(entries.items, entries.rows, strict=True)
    ]
    for key in ("system", "history"):
        if not any(key in keys for keys in roles.values()) and _filled(table, key):
            entries.notices.append(
                f"The column {table.columns[key]!r} is not sent. To send the rows as a "
                "fine-tune saw them, give --data-options prompt=verbatim."
            )
    return entries


def _is_verbatim(table: Table, roles: Roles, options: Options) -> bool:
    return "state" not in roles and (options.prompt == "verbatim" or _is_chat(table, roles))


def _is_chat(table: Table, roles: Roles) -> bool:
    return any(_has_turns(table, key) for key in roles.get("question", ()))


def _has_turns(table: Table, key: str) -> bool:
    return any(holds_turns(row.cells.get(key)) for row in table.rows)


def _filled(table: Table, key: str) -> bool:
    return any(row.cells.get(key) not in (None, "", [], "[]") for row in table.rows)


def _with_json_as_text(row: Row, roles: Roles) -> Row:
    """Write out a reply that is stored as an object. One with a `text` is a wrapped answer."""
    key = roles["answer"][0]
    if (
        key in _REPLY_COLUMNS
        and isinstance(gold := row.cells.get(key), dict)
        and "text" not in gold
    ):
        text = json.dumps(gold, ensure_ascii=False, default=str)
        return replace(row, cells={**row.cells, key: text})
    return row


def _with_written(item: Item, gold: Any) -> Item:
    """Keep the gold as the file wrote it, if reading changed it, as from 3,5 to 3.5."""
    if item.answer_type == "mc" or "accept" in item.meta or not isinstance(gold, str):
        return item
    written = normalise_text(gold).strip()
    # Marking ignores letter case, but the loss is on the very text that a fine-tune was taught.
    same = written.casefold() == item.answer.casefold() and not item.meta.get("verbatim")
    if same or written in ("", item.answer):
        return item
    return replace(item, meta={**item.meta, "written": written})


def _read_verbatim(table: Table, roles: Roles, options: Options) -> Entries:
    rows, prompts, skipped, trimmed = [], {}, [], []
    for row in table.rows:
        turns, gold, unanswered = _conversation(row, roles, options)
        if turns and turns[-1].role != "user":
            skipped.append(f"{row.place} has no user's turn just before its answer")
            continue
        trimmed += [row.place] * unanswered
        cells = {**row.cells, _ASKED: turns[-1].content if turns else ""}
        if gold is not None:  # a thought that the file holds is not part of the answer
            cells[_GOLD] = gold = visible_text(gold)
            cells |= dict.fromkeys(roles["answer"])
        rows.append(replace(row, cells=cells))
        prompts[row.place] = turns, gold or row.cells.get(roles["answer"][0])
    answers = [key for key in roles["answer"] if key not in roles["question"]]
    flat = roles | {"question": [_ASKED], "answer": [*answers, _GOLD]}
    entries = read_items(replace(table, rows=rows), flat, options)
    for at, row in enumerate(entries.rows):
        (*earlier, last), gold = prompts[row.place]
        item = entries.items[at]
        meta = {**item.meta, "verbatim": True, "turns": [[t.role, t.content] for t in earlier]}
        entries.items[at] = _with_written(replace(item, prompt=last.content, meta=meta), gold)
    entries.skipped += skipped
    entries.facts["prompt"] = "verbatim"
    if trimmed:
        entries.notices.append(
            f"{with_others(trimmed[0], len(trimmed))}: the turns after the assistant's last one "
            "are left out."
        )
    if odd := [
        p for p, (turns, _) in prompts.items() if any(_UNSEEN.search(t.content) for t in turns)
    ]:
        entries.notices.append(
            f"{with_others(odd[0], len(odd))}: a message holds no-break spaces or invisible "
            "characters, which are sent as they are."
        )
    if _filled(table, "tools") or _filled(table, "functions"):
        entries.notices.append("The tools that the rows list are not sent to the model.")
    return entries


def _conversation(
    row: Row, roles: Roles, options: Options
) -> tuple[list[Message], str | None, bool]:
    """Return a row's prompt, its gold if that is a turn, and whether later turns were left out."""
    drop_media = options.media == "ignore"
    answer = roles["answer"][0]
    chats = [key for key in roles["question"] if key == answer or holds_turns(row.cells.get(key))]
    turns = [turn for key in chats for turn in read_turns(row, key, drop_media=drop_media)]
    texts = [row.text(key) for key in roles["question"] if key not in chats]
    if text := "\n\n".join(filter(None, texts)):
        asked = turns.pop().content if turns and turns[-1].role == "user" else ""
        turns.append(Message("user", f"{text}\n\n{asked}" if asked else text))
    turns = with_system(row, [*_history(row), *turns])
    if answer not in chats and holds_turns(row.cells.get(answer)):
        turns += read_turns(row, answer, drop_media=drop_media)
    elif answer not in chats and row.cells.get(answer) not in (None, ""):
        named = any(role == "answer" for role, _ in options.columns)
        if not (turns and turns[-1].role == "assistant"):
            return turns, None, False
        if named:
            return turns[:-1], None, False
    replies = [at for at, turn in enumerate(turns) if turn.role == "assistant"]
    if not replies or (answer not in chats and replies[-1] < len(turns) - 1):
        return turns, "", False
    return turns[: replies[-1]], turns[replies[-1]].content, replies[-1] < len(turns) - 1


def _history(row: Row) -> list[Message]:
    """Read an Alpaca row's earlier turns: messages, or pairs of a question and its reply."""
    value = row.cells.get("history") or []
    if not (isinstance(value, list) and all(isinstance(pair, list) for pair in value)):
        return read_turns(row, "history")
    if any(len(pair) != 2 for pair in value):
        raise row.fault("its history is not a list of pairs", "Correct or delete the row.")
    return [
        turn
        for asked, reply in value
        for turn in (Message("user", row.clean(asked)), Message("assistant", row.clean(reply)))
    ]
