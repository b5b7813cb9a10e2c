"""Loads the media of a table's rows, and leaves placeholders in their cells."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from lvwb_tui.data.chats import holds_turns
from lvwb_tui.data.choices import parse_literal
from lvwb_tui.data.columns import Roles
from lvwb_tui.data.media import (
    Kind,
    MediaRow,
    asked_kind,
    file_kind,
    kind_of,
    named_kind,
    part_kind,
    slot_of,
)
from lvwb_tui.data.media_folder import MediaFolder, MissingMedia, UnusableMedia
from lvwb_tui.data.media_sources import NOUNS, Source, load, sources_in
from lvwb_tui.data.placeholders import Attached
from lvwb_tui.data.table import Row, Table, column_key
from lvwb_tui.exchange import Media

_MENTION = re.compile(r"<(image|audio|video)[ _]?(\d{0,4})>")
_EMBEDDED = re.compile(
    r"""!\[[^\]\n]{0,255}\]\(<?([^()"<>\n]+?)>?(?: "[^"\n]*")?\)"""
    r"""|<(?:img|audio|video)\b[^<>]{0,255}?\bsrc=["']?([^"'<>\n]+?)["']?(?:\s[^<>]*)?/?>"""
    r"|(data:(?:image|audio|video)/[\w.+-]+;base64,[\w+/=-]{16,})"
)
_OF_THE_ANSWER = re.compile(r"(answer|solution|explanation|rationale|target|output|gold|mask)")
_REPLYING = ("assistant", "gpt", "chatgpt", "model", "bot")


class RowMedia:
    """Collects one row's media. Its methods raise `UnusableMedia`."""

    def __init__(self, folder: MediaFolder) -> None:
        self._folder = folder
        self.attached: dict[str, tuple[Media, ...]] = {}
        self.in_text: set[str] = set()  # placeholders that replaced media within a text
        self._of_columns: list[str] = []
        self._used = 0  # of those, by placeholders without a number

    def add(self, media: Sequence[Media], kind: str, number: str = "") -> str:
        """Attach stored media, and return their placeholder."""
        word = "image" if kind == "file" else kind
        numbers = (f"<{word} {n}>" for n in count(int(number) if number.isdecimal() else 1))
        name = next(name for name in numbers if name not in self.attached)
        self.attached[name] = tuple(media)
        return name

    def columns(self, cells: Mapping[str, Any]) -> dict[str, str]:
        """Load cells that hold only media, and return the placeholders for each."""
        slots = defaultdict(list)
        for key, value in cells.items():
            slots[slot_of(key, kind_of(key, value))].append(key)
        texts: dict[str, str] = {}
        for (_, number), keys in slots.items():
            kind, loaded = self._first_usable({key: cells[key] for key in keys})
            names = [self.add(media, kind, number) for media in loaded]
            self._of_columns += names
            texts |= dict.fromkeys(keys, "".join(names))
        return texts

    def asked(self, value: Any, *, names: bool = False) -> Any:
        """Return a question, an option or a chat with placeholders in place of its media.

        With `names`, a text that names a media file stands for that file.
        """
        if isinstance(value, str):
            return self._text(value, names)
        if isinstance(value, bytes) or (isinstance(value, dict) and "bytes" in value):
            return self._inline(sources_in(value), "image")
        if isinstance(value, list) and any(map(part_kind, filter(_is_part, value))):
            return self._parts(value, names)
        if isinstance(value, list):
            return [self.asked(entry, names=names) for entry in value]
        if isinstance(value, dict) and holds_turns([value]):
            return self._turn(value, names)
        if isinstance(value, dict):
            return {key: self.asked(inner, names=names) for key, inner in value.items()}
        return value

    def _first_usable(self, cells: Mapping[str, Any]) -> tuple[Kind, list[tuple[Media, ...]]]:
        """Load the first usable one of several columns for a picture, such as name and bytes."""
        faults = []
        for key, value in cells.items():
            kind = kind_of(key, value) or "image"
            try:
                return kind, self._loaded(sources_in(value), kind)
            except UnusableMedia as fault:
                faults.append(fault)
        raise next((fault for fault in faults if not isinstance(fault, MissingMedia)), faults[0])

    def _loaded(self, sources: Sequence[Source], kind: Kind) -> list[tuple[Media, ...]]:
        if not sources:
            raise MissingMedia(f"its {NOUNS[kind]} is neither a file's name nor its content")
        return [load(source, kind, self._folder) for source in sources]

    def _inline(self, sources: Sequence[Source], kind: Kind) -> str:
        names = [self.add(media, kind) for media in self._loaded(sources, kind)]
        self.in_text.update(names)
        return "".join(names)

    def _next_of_columns(self, kind: str) -> str:
        if self._used == len(self._of_columns):
            raise MissingMedia(f"it has a place for a {NOUNS[kind]} that is missing")
        self._used += 1
        return self._of_columns[self._used - 1]

    def _text(self, text: str, names: bool) -> str:
        def mentioned(found: re.Match[str]) -> str:
            if not found[2]:
                return self._next_of_columns(found[1])
            if (name := f"<{found[1]} {int(found[2])}>") not in self._of_columns:
                raise MissingMedia(f"it mentions {found[0]}, which is missing")
            return name

        def embedded(found: re.Match[str]) -> str:
            source = found[1] or found[2] or found[3]
            kind = kind_of("", source) or file_kind(source) or ("image" if found[1] else None)
            return self._inline([source], kind) if kind else found[0]

        if self._of_columns and "<" in text:  # `sub` would make a `Numeral` plain text
            text = _MENTION.sub(mentioned, text)
        if not names:
            return text
        if _EMBEDDED.search(text):
            return _EMBEDDED.sub(embedded, text)
        kind = kind_of("", text) or asked_kind(text, self._folder.start)
        return self._inline(sources_in(text), kind) if kind else text

    def _parts(self, parts: list[Any], names: bool) -> list[Any]:
        """Return only the text parts. A placeholder joins its neighbours, with nothing between."""
        kept: list[Any] = []
        joins = False
        for part in parts:
            if kind := part_kind(part):
                sources = sources_in(part)
                text = self._inline(sources, kind) if sources else self._next_of_columns(kind)
            elif isinstance(part, dict) and isinstance(part.get("text"), str):
                text = self._text(part["text"], names)
            else:
                raise UnusableMedia("it has a part that is not text, a picture, sound or video")
            before = kept.pop()["text"] if kept and (kind or joins) else ""
            kept.append({"type": "text", "text": before + text})
            joins = bool(kind)
        return kept

    def _turn(self, turn: dict[str, Any], names: bool) -> dict[str, Any]:
        keys = {column_key(str(key)): key for key in turn}
        content = keys.get("content", keys.get("value", "content"))
        replies = str(turn[keys.get("role") or keys["from"]]).lower() in _REPLYING
        if replies and isinstance(turn.get(content), str):
            return turn
        before = len(self.attached), self._used
        own = {k: kind for k in turn if named_kind(str(k)) and (kind := kind_of(k, turn[k]))}
        opening = "".join(self._inline(sources_in(turn[key]), own[key]) for key in own)
        said = self.asked(turn.get(content), names=names)
        if replies and before != (len(self.attached), self._used):
            raise UnusableMedia("a reply of the assistant's holds media, which no engine makes")
        if opening and _is_parts(said):
            said = [said[0] | {"text": opening + said[0]["text"]}, *said[1:]]
        elif opening:
            said = f"{opening}{said or ''}"
        return {key: value for key, value in turn.items() if key not in own} | {content: said}


@dataclass
class TableMedia:
    """A table's rows with placeholders in their cells, and what those stand for."""

    rows: list[Row] = field(default_factory=list)
    by_place: dict[str, RowMedia] = field(default_factory=dict)
    unusable: list[MediaRow] = field(default_factory=list)
    columns: dict[str, None] = field(default_factory=dict)  # the keys of those that hold only media

    def attached(self, row: Row, *texts: str) -> Attached:
        """Return a row's media, without any from parts of it that are not among these texts."""
        if not (found := self.by_place.get(row.place)):
            return {}
        return {
            name: media
            for name, media in found.attached.items()
            if name not in found.in_text or any(name in text for text in texts)
        }


def attach_media(table: Table, roles: Roles) -> TableMedia:
    """Load every row's media. A row whose media cannot be used stays as it is, and is listed."""
    asked = [*roles.get("question", ()), *roles.get("choices", ())]
    taken = {key for keys in roles.values() for key in keys}
    free = [key for key in table.columns if key not in taken and not _OF_THE_ANSWER.match(key)]
    free += [key for key in roles.get("question", ()) if named_kind(key)]
    naming = {key for key in asked if _names_files(table, key, key in roles.get("question", ()))}
    found = TableMedia()
    for row in table.rows:
        media = RowMedia(_folder(table, row))
        own = {key: row.cells[key] for key in free if kind_of(key, row.cells.get(key))}
        found.columns |= dict.fromkeys(own)
        try:
            cells: dict[str, Any] = media.columns(own)
            for key in (key for key in asked if key in row.cells and key not in own):
                value = _unpacked(row.cells[key], listed=key in naming)
                value = media.asked(value, names=key in naming)
                cells[key] = "".join(_texts(value)) if _is_parts(value) else value
        except UnusableMedia as fault:
            has_text = not any(isinstance(row.cells.get(key), list | dict | bytes) for key in asked)
            has_text &= not any(holds_turns(row.cells.get(key)) for key in asked)
            found.unusable.append(MediaRow(row, str(fault), has_text))
        else:
            if media.attached:
                found.by_place[row.place] = media
                row = replace(row, cells={**row.cells, **cells})
        found.rows.append(row)
    return found


def _names_files(table: Table, key: str, is_question: bool) -> bool:
    """Tell whether the names in a column stand for files, so that one may count as missing."""
    filled = [(row, cell) for row in table.rows if (cell := row.cells.get(key))]
    if is_question and filled and all(isinstance(c, str) and kind_of("", c) for _, c in filled):
        return True
    return any(asked_kind(cell, row.folder or table.folder) for row, cell in filled)


def _folder(table: Table, row: Row) -> MediaFolder:
    start = row.folder or table.folder or Path()
    return MediaFolder(start, table.root or start)


def _unpacked(value: Any, *, listed: bool) -> Any:
    """Parse a chat, or a list of files, that a spreadsheet holds as text."""
    if isinstance(value, str) and (holds_turns(value) or (listed and value.startswith(("[", "{")))):
        return parse_literal(value) or value
    return value


def _is_part(value: Any) -> bool:
    return isinstance(value, dict) and not holds_turns([value])


def _is_parts(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and len(list(_texts(value))) == len(value)


def _texts(parts: list[Any]) -> Iterator[str]:
    return (part["text"] for part in parts if _is_part(part) and part.get("type") == "text")
