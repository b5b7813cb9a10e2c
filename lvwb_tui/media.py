"""Keeps pictures and sound by their content, so that requests and results hold only a hash."""

import hashlib
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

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
_STORED_NAME = re.compile(r"[0-9a-f]{64}\.\w+")


def decode_picture(raw: bytes, name: str) -> "Image":
    """Return a picture as a viewer shows it: upright, in RGB, and on white where it is clear."""
    from PIL import Image, ImageOps

    picture = open_picture(raw, name)
    try:
        upright = ImageOps.exif_transpose(picture)
        if upright.mode.startswith("I;16"):  # converting would clip it to white
            upright = upright.convert("I").point(lambda level: level / 256)
        layer = upright.convert("RGBA")
    except (OSError, ValueError, SyntaxError) as error:
        raise LvwbError(f"{name} is damaged: {error}.", "Save the picture again.") from error
    return Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB")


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
        picture = Image.open(io.BytesIO(raw), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError) as error:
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
    if found.format == "JPEG" and found.mode == "RGB" and is_upright(found):
        return store_unchanged(raw, found)  # a PNG would be far larger
    return store_drawing(shown)


def is_upright(picture: "Image") -> bool:
    return bool(picture.getexif().get(_ORIENTATION, 1) == 1)


def store_unchanged(raw: bytes, opened: "Image") -> Media:
    """Keep the very bytes of an upright PNG or JPEG, which `open_picture` has read."""
    return _stored(raw, Media("image", _sha256(raw), str(opened.format).lower(), *opened.size))


def store_drawing(picture: "Image") -> Media:
    """Keep an RGB picture as a PNG. Its hash is of its pixels, however they are compressed."""
    digest = _sha256(f"{picture.width}x{picture.height}".encode() + picture.tobytes())
    media = Media("image", digest, "png", *picture.size)
    if path_of(media).exists():
        return media
    picture.save(encoded := io.BytesIO(), "PNG")
    return _stored(encoded.getvalue(), media)


def store_sound(raw: bytes, format: str) -> Media:
    return _stored(raw, Media("audio", _sha256(raw), format))


def path_of(media: Media) -> Path:
    name = f"{media.sha256}.{media.format}"
    if not _STORED_NAME.fullmatch(name):  # it may come from someone else's result file
        raise LvwbError(f"{name!r} is not the name of stored media.", "Run the model again.")
    return paths.home() / "media" / name


def stored_bytes(media: Media) -> bytes:
    return read_bytes(path_of(media))


def stored_picture(media: Media) -> "Image":
    return decode_picture(stored_bytes(media), "A stored picture")


def _stored(raw: bytes, media: Media) -> Media:
    if not (path := path_of(media)).exists():
        with writing("pictures and sound", path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, raw)
    return media


def _sha256(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()
