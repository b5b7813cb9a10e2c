"""Fits a picture to its policy as upstream does, and maps a box back from the padding."""

import hashlib
from typing import TYPE_CHECKING

from msgspec import Struct

from lvwb_tui import media
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Media
from lvwb_tui.suites.boxes import Box
from lvwb_tui.suites.s1mb.cases import Picture

if TYPE_CHECKING:
    from PIL.Image import Image

SHORTEST_SIDE = 280
LONGEST_SIDE = {"scene-896": 896, "detail-1568": 1568, "original": 1568}
MOST_BYTES = 16 * 2**20


class Receipt(Struct, frozen=True, kw_only=True):
    """What was done to a picture, with the keys of upstream's result files."""

    policy: str
    original_sha256: str
    payload_sha256: str
    source_size: tuple[int, int]
    payload_size: tuple[int, int]
    content_rectangle: tuple[int, int, int, int]  # x, y, width, height
    payload_bytes: int


class Prepared(Struct, frozen=True):
    media: Media
    receipt: Receipt


def prepare(raw: bytes, picture: Picture) -> Prepared:
    """Check a picture's bytes, and put what the model will be sent in the media store."""
    name = f"The S1MB picture {picture.sha256[:12]}"
    if hashlib.sha256(raw).hexdigest() != picture.sha256:
        raise _refused(f"{name} does not match its SHA-256")
    source = media.open_picture(raw, name)
    upright = _upright(source, name)
    if picture.policy == "original":
        fits = all(SHORTEST_SIDE <= side <= LONGEST_SIDE["original"] for side in source.size)
        if not (fits and source.format in ("PNG", "JPEG") and media.is_upright(source)):
            raise _refused(
                f"{name} must be sent unchanged, but is not an upright PNG or JPEG with sides of "
                f"{SHORTEST_SIDE} to {LONGEST_SIDE['original']} pixels"
            )
        sent, content = media.store_unchanged(raw, source), (0, 0, *source.size)
    else:
        canvas, content = _fitted(upright, LONGEST_SIDE[picture.policy])
        sent = media.store_drawing(canvas)
    if len(payload := media.stored_bytes(sent)) > MOST_BYTES:
        raise _refused(f"{name} is larger than {MOST_BYTES >> 20} MiB when it is prepared")
    receipt = Receipt(
        policy=picture.policy,
        original_sha256=picture.sha256,
        payload_sha256=hashlib.sha256(payload).hexdigest(),
        source_size=upright.size,
        payload_size=(sent.width, sent.height),
        content_rectangle=content,
        payload_bytes=len(payload),
    )
    return Prepared(sent, receipt)


def in_source(box: Box, receipt: Receipt) -> Box:
    """Turn a box on the picture as it was sent into one on the picture without its padding."""
    offsets, sizes = receipt.content_rectangle[:2], receipt.content_rectangle[2:]
    edges = zip(box, receipt.payload_size * 2, offsets * 2, sizes * 2, strict=True)
    return Box(*(min(1.0, max(0.0, (edge * sent - at) / size)) for edge, sent, at, size in edges))


def _upright(source: "Image", name: str) -> "Image":
    """Decode a still picture. Unlike `media.decode_picture` this drops alpha, as upstream does."""
    from PIL import ImageOps

    try:
        if getattr(source, "n_frames", 1) != 1:
            raise _refused(f"{name} has several frames, and only still pictures are allowed")
        return ImageOps.exif_transpose(source).convert("RGB")
    except (OSError, ValueError, SyntaxError) as error:
        raise _refused(f"{name} is damaged: {error}") from error


def _fitted(picture: "Image", longest: int) -> tuple["Image", tuple[int, int, int, int]]:
    """Return the picture scaled and centred on white, and the rectangle that it fills."""
    from PIL import Image

    scale = min(max(1, SHORTEST_SIDE / min(picture.size)), longest / max(picture.size))
    width, height = (max(1, round(side * scale)) for side in picture.size)
    canvas = Image.new("RGB", (max(SHORTEST_SIDE, width), max(SHORTEST_SIDE, height)), "white")
    x, y = (canvas.width - width) // 2, (canvas.height - height) // 2
    canvas.paste(picture.resize((width, height), Image.Resampling.LANCZOS), (x, y))
    return canvas, (x, y, width, height)


def _refused(cause: str) -> LvwbError:
    return LvwbError(f"{cause}.", "Repair the data, or fetch a fresh copy.")
