"""Keeps pictures and sound by their content, so that requests and results hold only a hash."""

import hashlib
import io
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, cast

from lvwb_tui import paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Media
from lvwb_tui.files import read_bytes, replace_file, writing

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_BYTES = 64 * 2**20
MOST_PIXELS = 64_000_000
# Pillow reads some other formats through outside programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_ORIENTATION = 0x0112  # the EXIF tag
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, struct.error)
# JPEG segments that hold only metadata. APP0 and APP14 are not among them: they name the colours.
_METADATA = {*range(0xE1, 0xEE), 0xEF, 0xFE}
_STORED_NAME = re.compile(r"[0-9a-f]{64}\.\w+")
_STORING = ContextVar("storing", default=True)


@contextmanager
def not_storing() -> Iterator[None]:
    """Name media without keeping it, for a look at data that may never be run."""
    token = _STORING.set(False)
    try:
        yield
    finally:
        _STORING.reset(token)


def decode_picture(raw: bytes, name: str) -> "Image":
    """Return a picture as a viewer shows it: upright, in RGB, and on white where it is clear."""
    from PIL import ImageOps

    picture = open_picture(raw, name)
    try:
        with _without_warnings():
            picture.load()
            if not is_upright(picture):
                ImageOps.exif_transpose(picture, in_place=True)
            return _opaque(_in_8_bits(picture, name))
    except _DAMAGE as error:
        raise LvwbError(f"{name} is damaged: {error}.", "Save the picture again.") from error


def _in_8_bits(picture: "Image", name: str) -> "Image":
    """Scale deep grey to 8 bits. Pillow's own conversion would clip it to white or black."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    levels = picture if picture.mode == "F" else picture.convert("I").convert("F")
    low, high = cast("tuple[float, float]", levels.getextrema())
    whites = {"F": (1, 255, 65535), "I": (255, 65535)}.get(picture.mode, (65535,))
    if not (low >= 0 and high <= whites[-1]):
        raise LvwbError(
            f"{name} holds levels from {low:g} to {high:g}, so black and white are unknown.",
            "Save it with 8 or 16 bits for each pixel.",
        )
    scale = 255 / next(white for white in whites if high <= white)
    return levels.point(lambda level: level * scale + 0.5).convert("L")


def _opaque(picture: "Image") -> "Image":
    from PIL import Image

    canvas = Image.new("RGB", picture.size, "white")  # a new picture has no metadata
    if picture.has_transparency_data:
        canvas.paste(layer := picture.convert("RGBA"), mask=layer)
    else:
        canvas.paste(picture.convert("RGB"))
    return canvas


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Hide Pillow's warnings about size and metadata. What matters becomes an error here."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


def open_picture(raw: bytes, name: str) -> "Image":
    """Read a picture's header, and refuse one that is too large before decoding it."""
    from PIL import Image

    too_large = LvwbError(
        f"{name} has more than {MOST_PIXELS // 10**6} million pixels or {MOST_BYTES >> 20} MiB.",
        "Make the picture smaller.",
    )
    if len(raw) > MOST_BYTES:
        raise too_large
    try:
        with _without_warnings():
            picture = Image.open(io.BytesIO(raw), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    except _DAMAGE as error:
        raise LvwbError(
            f"{name} is damaged, or is not a picture that lvwb reads.",
            f"Save it as {', '.join(_FORMATS[:-1])} or {_FORMATS[-1]}.",
        ) from error
    if picture.width * picture.height > MOST_PIXELS:
        raise too_large
    return picture


def store_picture(raw: bytes, name: str) -> Media:
    """Keep a picture file as every engine can take it: an upright, opaque PNG or JPEG."""
    found, shown = open_picture(raw, name), decode_picture(raw, name)
    if found.format not in ("JPEG", "MPO") or found.mode != "RGB" or not is_upright(found):
        return store_drawing(shown)
    bare = _without_metadata(raw)  # a PNG would be far larger
    return _stored(bare, Media("image", _sha256(bare), "jpeg", *shown.size))


def _without_metadata(jpeg: bytes) -> bytes:
    """Drop tags such as the camera's place, which a server would get and the hash would hold."""
    kept, at = [jpeg[:2]], 2
    while len(head := jpeg[at : at + 4]) == 4 and head[0] == 0xFF and 0xE0 <= head[1] <= 0xFE:
        end = at + 2 + int.from_bytes(head[2:], "big")
        if head[1] not in _METADATA:
            kept.append(jpeg[at:end])
        at = end
    return b"".join((*kept, jpeg[at:]))


def is_upright(picture: "Image") -> bool:
    with _without_warnings(), suppress(*_DAMAGE):  # a viewer ignores damaged metadata too
        return picture.getexif().get(_ORIENTATION) not in range(2, 9)
    return True


def store_unchanged(raw: bytes, opened: "Image") -> Media:
    """Keep the very bytes of an upright PNG or JPEG, which `open_picture` has read."""
    return _stored(raw, Media("image", _sha256(raw), str(opened.format).lower(), *opened.size))


def store_drawing(picture: "Image") -> Media:
    """Keep a picture as a PNG. Its hash is of its pixels, however they are compressed."""
    picture = picture if picture.mode == "RGB" else _opaque(picture)
    digest = _sha256(f"{picture.width}x{picture.height}".encode() + picture.tobytes())
    media = Media("image", digest, "png", *picture.size)
    if is_kept(media):
        return media
    picture.save(encoded := io.BytesIO(), "PNG")
    return _stored(encoded.getvalue(), media)


def store_blank(width: int, height: int) -> Media:
    """Keep a plain grey picture."""
    from PIL import Image

    return store_drawing(Image.new("RGB", (width, height), "grey"))


def store_sound(raw: bytes, format: str) -> Media:
    return _stored(raw, Media("audio", _sha256(raw), format))


def folder() -> Path:
    return paths.home() / "media"


def path_of(media: Media) -> Path:
    name = f"{media.sha256}.{media.format}"
    if not _STORED_NAME.fullmatch(name):  # it may come from someone else's result file
        raise LvwbError(f"{name!r} is not the name of stored media.", "Run the model again.")
    return folder() / name


def is_kept(media: Media) -> bool:
    """Tell whether there is no need to store this again."""
    return not _STORING.get() or path_of(media).exists()


def stored_bytes(media: Media) -> bytes:
    if not (path := path_of(media)).exists():
        raise LvwbError(
            f"The {media.kind} {media.sha256[:12]} is no longer stored in {folder()}.",
            "Run a model on the same data, which stores it again.",
        )
    return read_bytes(path)


def stored_picture(media: Media) -> "Image":
    return decode_picture(stored_bytes(media), "A stored picture")


def _stored(raw: bytes, media: Media) -> Media:
    if not is_kept(media):
        with writing("pictures and sound", folder()):
            replace_file(path_of(media), raw)
    return media


def _sha256(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()
