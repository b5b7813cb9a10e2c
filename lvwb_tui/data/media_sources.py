"""Turns what a cell or a content part holds into stored pictures, frames and sound."""

import base64
import hashlib
import re
from typing import Any

from lvwb_tui import media
from lvwb_tui.data.choices import parse_literal
from lvwb_tui.data.media import Kind, file_kind
from lvwb_tui.data.media_folder import MediaFolder, MissingMedia, UnusableMedia
from lvwb_tui.data.table import cell_text, column_key, quoted
from lvwb_tui.data.video import animation_frames, video_frames
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Media

NOUNS = {"image": "picture", "audio": "sound", "video": "video", "file": "attached file"}

Source = str | bytes
"""A file's name or its content."""

# The members that hold a source in the usual APIs and in `datasets`, best first.
_MEMBERS = (
    *("bytes", "data", "base64", "filedata", "inlinedata", "source", "path", "url", "src"),
    *("imageurl", "image", "inputaudio", "audiourl", "audio", "videourl", "video", "file"),
    *("filename", "fileuri", "fileid"),
)
_DATA_URL = re.compile(r"data:[\w/.+;=-]*base64,", re.IGNORECASE)
_BASE64 = re.compile(r"(iVBORw0KGgo|/9j/|R0lGOD|UklGR|SUQz|Qk|AAAA|//)[\w+/=\s-]{24,}")
_SEPARATOR = re.compile(r"\s*[,;|\n]\s*")
_MP3 = re.compile(rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
_VIDEO = re.compile(rb"....ftyp(?!avi[fs]|hei|mif1|M4A)|\x1a\x45\xdf\xa3|RIFF....AVI ", re.DOTALL)
# Set-up reads the data again after every change.
_decoded: dict[tuple[bytes, Kind], tuple[Media, ...]] = {}


def sources_in(value: Any) -> list[Source]:
    """Return each file that a cell or a content part names or holds."""
    if isinstance(value, list):
        return [source for entry in value for source in sources_in(entry)]
    if isinstance(value, dict):
        members = {column_key(str(key)): inner for key, inner in value.items()}
        return next(filter(None, (sources_in(members.get(key)) for key in _MEMBERS)), [])
    if isinstance(value, bytes):
        return [value] if value else []
    text = cell_text(value).strip("\"'")
    if text.startswith(("[", "{")) and (held := parse_literal(text)) is not None:
        return sources_in(held)  # a data frame's list or object, saved as CSV
    names = _SEPARATOR.split(text)
    return [name for name in (names if all(map(file_kind, names)) else [text]) if name]


def load(source: Source, kind: Kind, folder: MediaFolder) -> tuple[Media, ...]:
    """Store a picture, a sound or the frames of a video. Raise `UnusableMedia` if that fails."""
    what = f"its {NOUNS[kind]}"
    if isinstance(source, bytes):
        raw = source
    elif (start := _DATA_URL.match(source)) or _BASE64.fullmatch(source):
        try:
            raw = base64.b64decode(f"{source[start.end() if start else 0 :]}==", b"-_")
        except ValueError:
            raise UnusableMedia(f"{what} is not valid base64") from None
    else:
        what += f" {quoted(source)}" if len(source) > 200 else f" {source!r}"
        try:
            with folder.find(source, what).open("rb") as file:
                raw = file.read(media.MOST_BYTES + 1)
        except OSError as error:
            raise MissingMedia(f"{what} cannot be read: {error.strerror}") from None
    if len(raw) > media.MOST_BYTES:
        raise UnusableMedia(f"{what} is larger than {media.MOST_BYTES >> 20} MiB")
    known = _decoded.get(key := (hashlib.sha256(raw).digest(), kind))
    if not (known and all(map(media.is_kept, known))):
        known = _decoded[key] = _stored(raw, kind, what)
    return known


def _stored(raw: bytes, kind: Kind, what: str) -> tuple[Media, ...]:
    if raw[:4] + raw[8:12] == b"RIFFWAVE":
        return (media.store_sound(raw, "wav"),)
    if _MP3.match(raw):
        return (media.store_sound(raw, "mp3"),)
    if kind == "audio":
        raise UnusableMedia(f"{what} is damaged, or is not a WAV or MP3 file")
    if _VIDEO.match(raw) or (kind == "video" and not raw.startswith((b"GIF8", b"RIFF", b"\x89P"))):
        return tuple(map(media.store_drawing, video_frames(raw, what)))
    try:
        picture = media.open_picture(raw, what)
        # A camera's JPEG may hold a preview as a second frame.
        if picture.format != "MPO" and getattr(picture, "is_animated", False):
            return tuple(map(media.store_drawing, animation_frames(picture, what)))
        return (media.store_picture(raw, what),)
    except LvwbError as error:
        if not error.cause.startswith(what):  # such as a full disk, which is not the row's fault
            raise
        raise UnusableMedia(error.cause.removesuffix(".")) from None
    except (OSError, ValueError, SyntaxError, EOFError, IndexError) as error:
        raise UnusableMedia(f"{what} is damaged: {error}") from None
