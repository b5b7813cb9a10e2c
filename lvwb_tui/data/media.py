"""Recognises pictures, sound and video in a table's cells and in a message's parts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from lvwb_tui.data.columns import Roles
from lvwb_tui.data.table import Row, Table, column_key, with_others
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path
from lvwb_tui.formatting import counted

Kind = Literal["image", "audio", "video", "file"]

IGNORE_MEDIA = "If the text is enough to answer, give --data-options media=ignore."

_WORDS: dict[Kind, str] = {
    "image": "image|img|picture|pic|photo|screenshot|figure|diagram|bild|imagen|图片|画像",
    "audio": "audio|sound|speech|wav|recording",
    "video": "video",
    "file": "media|attachment|pdf",
}
_NAMES = {
    kind: re.compile(
        rf"(input|question|decoded|base64)?({words})s?"
        r"(url|uri|link|path|file|filename|name|id|data|bytes|base64|b64)?s?(\d{0,4}|[a-e])"
    )
    for kind, words in _WORDS.items()
}
# These also name columns of plain values, such as `figure: 12` or `sound: moo`.
_EVERYDAY_NAMES = re.compile(r"(figure|diagram|sound|speech|recording|media|attachment|pdf)s?\d*")
_FILE_NAMES = re.compile(r"file(name|path)?|path|(coco|flickr)?url")
_MOST_REASONS = 20
_NOTICED_REASONS = 3
_ADDRESS = re.compile(r"://|\.pdf\Z", re.IGNORECASE)
_SUFFIXES: dict[str, Kind] = {
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff"), "image"),
    **dict.fromkeys(("svg", "heic", "avif"), "image"),
    **dict.fromkeys(("wav", "mp3", "flac", "ogg", "opus", "m4a", "aac"), "audio"),
    **dict.fromkeys(("mp4", "mov", "avi", "mkv", "webm"), "video"),
}
_FILE_END = re.compile(rf"\.({'|'.join(_SUFFIXES)})(\?\S*)?['\"]?\]?\Z", re.IGNORECASE)
_INLINE = re.compile(r"data:(image|audio|video)/[\w.+-]+;base64,[A-Za-z0-9+/]{16}")
_BASE64_PICTURE = re.compile(r"(iVBORw0KGgo|/9j/4|R0lGOD[dl])[A-Za-z0-9+/]{16}")
_EMBEDDED = re.compile(r"""(?:\]\(|\bsrc=["']?)([^()"'<>\n]{1,255})""")  # Markdown or HTML
_NOTHING = ("", "na", "n/a", "nan", "none", "null", "no", "false", "0", "-", "[]", "{}")
_PLURALS: dict[Kind, str] = {
    "image": "pictures",
    "audio": "sound",
    "video": "video",
    "file": "attached files",
}


@dataclass(frozen=True)
class MediaRow:
    """A row that cannot be asked, because of its media."""

    row: Row
    reason: str
    has_text: bool  # its question and options can still be read as text


def media_rows(table: Table, roles: Roles, asker: str) -> Iterator[MediaRow]:
    """Yield the rows with media in what is asked, or in a column that lvwb would leave out.

    `asker` names what takes only text, such as "the likelihood suite".
    """
    role_of = {key: role for role, keys in roles.items() for key in keys}
    role_of |= dict.fromkeys(roles.get("question", ()), "question")  # a chat holds its answer too
    keys = [key for role in ("question", "choices", "state") for key in roles.get(role, ())]
    keys += [key for key in table.columns if key not in role_of]
    for row in table.rows:
        for key in keys:
            value, role = row.cells.get(key), role_of.get(key)
            in_parts = role == "question" and isinstance(value, list | dict)
            kind = asked_kind(value, table.folder) if role else kind_of(key, value)
            if kind := kind or (_kind_in_parts(value) if in_parts else None):
                column = table.columns[key]
                reason = (
                    f"the column {column!r} holds {_PLURALS[kind]}, which {asker} does not send"
                )
                yield MediaRow(row, reason, has_text=not role or isinstance(value, str))
                break


def reasons_by_place(rows: Sequence[MediaRow]) -> dict[str, str]:
    """Return why rows are N/A. Those with one reason share an entry, and so do the last of many."""
    places: dict[str, list[str]] = {}
    for one in rows:
        listed = one.reason in places or len(places) < _MOST_REASONS
        reason = one.reason if listed else "their media cannot be used either"
        places.setdefault(reason, []).append(one.row.place)
    return {with_others(found[0], len(found)): reason for reason, found in places.items()}


def set_aside_notice(rows: Sequence[MediaRow], *, has_text: bool = True) -> str:
    """Say which rows cannot be asked and why, and how to ask their text if the table has any."""
    reasons = list(reasons_by_place(rows).items())
    named = [f"{place}: {reason}." for place, reason in reasons[:_NOTICED_REASONS]]
    more = ["`lvwb tasks` lists the others."] if reasons[_NOTICED_REASONS:] else []
    advice = [IGNORE_MEDIA] if has_text else []
    return " ".join([f"{counted(len(rows), 'row')} cannot be asked.", *named, *more, *advice])


def no_usable_row(name: str, reasons: Mapping[str, str], *, has_text: bool = True) -> LvwbError:
    place, reason = next(iter(reasons.items()))
    advice = f" {IGNORE_MEDIA}" if has_text else ""
    return LvwbError(
        f"Every row of {name} is N/A. {place}: {reason}.",
        f"Media files belong in the table's folder or below it.{advice}",
    )


def file_kind(name: str) -> Kind | None:
    """Return the kind of media that a file's name ends in."""
    return _SUFFIXES[end[1].lower()] if (end := _FILE_END.search(name)) else None


def slot_of(name: str, kind: Kind | None) -> tuple[str, str]:
    """Return what a column holds and its number, which `image_2` and `image_url_2` share."""
    key = column_key(name)
    if (named := named_kind(key)) and (found := _NAMES[named].fullmatch(key)):
        whose = found[1] if found[1] in ("input", "question") else ""
        return whose + found[2].replace("img", "image"), found[4]
    return (kind if kind and _FILE_NAMES.fullmatch(key) else key), ""


def kind_of(name: str, value: Any) -> Kind | None:
    """Return the kind of media in a field that is not the question, by its name or its content."""
    named = named_kind(name)
    if isinstance(value, list):
        return next(filter(None, (kind_of(name, entry) for entry in value)), None)
    if isinstance(value, dict):
        inner = (kind_of(str(key), entry) for key, entry in value.items())
        found = part_kind(value) or next(filter(None, inner), None)
        return (named or found) if found or any(value.values()) else None
    if isinstance(value, bytes):
        return (named or "file") if value else None
    text = str(value).strip()
    if text.lower() in _NOTHING:
        return None
    one_word = not re.search(r"\s", text)  # several words under `picture` are a description
    if (end := _FILE_END.search(text)) and (named or one_word or re.search(r"[/\\]", text)):
        return _SUFFIXES[end[1].lower()]
    if named and _EVERYDAY_NAMES.fullmatch(column_key(name)) and not _ADDRESS.search(text):
        named = None
    return _inline_kind(text) or (named if one_word or text.startswith(("{", "[")) else None)


@lru_cache(maxsize=1024)
def named_kind(name: str) -> Kind | None:
    """Return the kind of media that a name such as `image_url` or `audio 2` stands for."""
    key = column_key(name)
    return next((kind for kind, names in _NAMES.items() if names.fullmatch(key)), None)


def part_kind(part: Any) -> Kind | None:
    """Return the kind of media in a part of a message's content, in any of the usual APIs."""
    if not isinstance(part, dict):
        return None
    for name in map(str, [part["type"]] if "type" in part else filter(part.get, part)):
        if column_key(name) in ("file", "inputfile", "document", "inlinedata", "filedata"):
            return "file"
        if kind := named_kind(name):
            return kind
    return None


def asked_kind(value: Any, folder: Path | None) -> Kind | None:
    """Return the kind of media in a question. It may mention a file's name without needing it."""
    if isinstance(value, list | dict):
        entries = value.values() if isinstance(value, dict) else value
        return next(filter(None, (asked_kind(entry, folder) for entry in entries)), None)
    if isinstance(value, bytes):
        return "file"
    if not isinstance(value, str):
        return None
    for name in (value.strip(), *_EMBEDDED.findall(value)):
        if (end := _FILE_END.search(name)) and folder and existing_path(str(folder / name)):
            return _SUFFIXES[end[1].lower()]
    return _inline_kind(value)


def _kind_in_parts(value: Any) -> Kind | None:
    """Return the kind of media in a content part, a message, or a list of either."""
    if isinstance(value, list):
        return next(filter(None, map(_kind_in_parts, value)), None)
    if isinstance(value, dict):
        beside = (kind_of(key, value[key]) for key in value if named_kind(str(key)))  # Ollama's
        found = part_kind(value) or _kind_in_parts(value.get("content"))
        return found or next(filter(None, beside), None)
    return None


def _inline_kind(text: str) -> Kind | None:
    if found := _INLINE.search(text):
        return named_kind(found[1])
    return "image" if _BASE64_PICTURE.match(text) else None
