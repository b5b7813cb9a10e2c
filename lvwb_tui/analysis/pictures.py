"""Describes the pictures and sound of a prediction, and makes small copies to show."""

import base64
import io
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Media
from lvwb_tui.media import path_of, stored_picture
from lvwb_tui.records import Prediction
from lvwb_tui.suites.boxes import Box, parse_box

if TYPE_CHECKING:
    from PIL.Image import Image

EXPECTED, GIVEN = "Expected box", "Model's box"
BOX_COLOURS = {EXPECTED: "#00b050", GIVEN: "#ff00c8"}
NOT_STORED = "no longer stored on this machine"
_LONGEST_SIDE = 512  # of the copy that is kept in memory
_THUMBNAIL_SIDE = 256


def pictures_of(p: Prediction) -> list[Media]:
    return [one for one in p.media if one.kind == "image"]


def boxes_of(p: Prediction) -> dict[str, Box]:
    """Return the expected box and the model's, if the question asks for one."""
    from lvwb_scorer.marking import visible_text  # slow to import

    boxes = {}
    if p.type == "box" and len(pictures_of(p)) == 1:
        with suppress(ValueError):
            boxes[EXPECTED] = _on_shown_picture(parse_box(p.expected), p)
        with suppress(ValueError):
            boxes[GIVEN] = parse_box(visible_text(p.output))
    return boxes


def _on_shown_picture(box: Box, p: Prediction) -> Box:
    """Allow for the padding that S1MB puts around a picture. Its expected box does not."""
    match p.item.get("receipts"):
        case [{"payload_size": [width, height], "content_rectangle": [x, y, w, h]}] if (
            width and height
        ):
            left, right = ((x + edge * w) / width for edge in (box.left, box.right))
            top, bottom = ((y + edge * h) / height for edge in (box.top, box.bottom))
            return Box(left, top, right, bottom)
    return box


def media_title(media: Media) -> str:
    if media.kind == "audio":
        return f"{media.format.upper()} sound"
    return f"{media.width} x {media.height} {media.format.upper()} picture"


def stored_path(media: Media) -> str:
    """Return the file that holds a picture or a sound, or "" if there is none."""
    try:
        path = path_of(media)
    except LvwbError:
        return ""
    return str(path) if path.is_file() else ""


def media_line(media: Media) -> str:
    return f"{media_title(media)}, {stored_path(media) or NOT_STORED}"


def small_copy(media: Media, room: tuple[int, int], boxes: Mapping[str, Box]) -> "Image":
    """Scale a stored picture to fill `room`, and only then outline the boxes, so that they show."""
    from PIL import Image, ImageDraw

    picture = _reduced(media)
    scale = min(room[0] / picture.width, room[1] / picture.height)
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    picture = picture.resize(size, Image.Resampling.BOX)
    for name, edges in boxes.items():
        left, top, right, bottom = (
            round(edge * (side - 1)) for edge, side in zip(edges, size * 2, strict=True)
        )
        ImageDraw.Draw(picture).rectangle(
            (left, top, right, bottom), outline=BOX_COLOURS[name], width=1 + max(size) // 200
        )
    return picture


class Thumbnails:
    """Makes the data URLs of one page, until they fill its allowance of bytes."""

    def __init__(self, allowance: int) -> None:
        self._left = allowance

    def of(self, media: Media, boxes: Mapping[str, Box]) -> tuple[str, str]:
        """Return a picture's data URL, or else why it has none."""
        if not stored_path(media):
            return "", NOT_STORED
        if self._left > 0:
            try:
                picture = small_copy(media, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), boxes)
            except LvwbError:
                return "", "its stored file cannot be read"
            picture.save(encoded := io.BytesIO(), "JPEG", quality=80, subsampling=0)
            url = f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
            self._left -= len(url)
            if self._left >= 0:
                return url, ""
        return "", "left out to keep this page small"


@lru_cache(maxsize=32)
def _reduced(media: Media) -> "Image":
    picture = stored_picture(media)
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return picture
