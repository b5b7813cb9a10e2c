"""Draws a prediction's pictures in half-block cells, each of which holds two pixels."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from textual import work
from textual.color import Color
from textual.content import Content, Span
from textual.style import Style
from textual.widgets import Static

from lvwb_tui.analysis.pictures import (
    BOX_COLOURS,
    boxes_of,
    media_line,
    pictures_of,
    small_copy,
    stored_path,
)
from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Media
from lvwb_tui.records import Prediction
from lvwb_tui.tui.text import MUTED, WARN, Part, lines, text

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_PICTURES = 16


class PicturesView(Static):
    """It is hidden for a question without pictures."""

    ALLOW_SELECT = False
    DEFAULT_CSS = """
    PicturesView { display: none; width: auto; height: auto; margin-left: 1; text-wrap: nowrap; }
    """
    _shown: tuple[Prediction, int, int] | None = None

    def show(self, p: Prediction | None, width: int = 0, height: int = 0) -> None:
        """Draw the pictures within that many cells."""
        wanted = (p, max(8, width), max(2, height)) if p and pictures_of(p) else None
        if wanted == self._shown:
            return
        self.workers.cancel_node(self)
        if not (wanted and self._shown and wanted[0].media == self._shown[0].media):
            self.update("")  # another question's picture must not stand beside this one
        self._shown, self.display = wanted, bool(wanted)
        if wanted:
            self._draw(*wanted)

    @work(description="draw")
    async def _draw(self, p: Prediction, width: int, height: int) -> None:
        self.update(await detached(drawn, p, width, height))


def drawn(p: Prediction, width: int, height: int) -> Content:
    """Arrange a prediction's pictures in rows, in their order, as large as they can be."""
    pictures = pictures_of(p)
    shown, boxes = pictures[:_MOST_PICTURES], boxes_of(p)
    across, room = _arrangement(shown, width, height)
    try:
        blocks = [half_blocks(small_copy(one, room, boxes)) for one in shown]
    except LvwbError:
        fate = "cannot be read" if all(map(stored_path, shown)) else "is no longer stored"
        return lines(("The picture", WARN), (f"{fate}.", WARN))
    rows: list[Part] = []
    for start in range(0, len(blocks), across):
        beside = blocks[start : start + across]
        rows += [""] * bool(start)
        for y in range(max(map(len, beside))):
            cells = (b[y] if y < len(b) else text(" " * b[0].cell_length) for b in beside)
            rows.append(Content(" ").join(cells))
    if len(pictures) > len(shown):
        rows.append((f"and {len(pictures) - len(shown):,} more", MUTED))
    return lines(*rows)


def half_blocks(picture: "Image") -> list[Content]:
    """Return a line for each two rows of pixels."""
    raw, step = picture.tobytes(), 3 * picture.width
    pixels = [
        [raw[x : x + 3] for x in range(start, start + step, 3)]
        for start in range(0, len(raw), step)
    ]
    rows = []
    for y in range(0, len(pixels), 2):
        below = pixels[y + 1] if y + 1 < len(pixels) else [b""] * picture.width
        spans, x = [], 0
        for (upper, lower), run in groupby(zip(pixels[y], below, strict=True)):
            style = Style(Color(*lower) if lower else None, Color(*upper))
            spans.append(Span(x, x := x + len(list(run)), style))
        rows.append(Content("▀" * picture.width, spans))
    return rows


def box_legend(p: Prediction) -> list[Content]:
    return [text(("■ ", BOX_COLOURS[name]), name) for name in boxes_of(p)]


def media_text(p: Prediction) -> Content:
    """Give the size and the file of each picture and sound."""
    return lines(*((media_line(one), MUTED) for one in p.media))


def _arrangement(pictures: Sequence[Media], width: int, height: int) -> tuple[int, tuple[int, int]]:
    """Return how many pictures stand in a row, and the pixels that each may fill."""

    def room(across: int) -> tuple[int, int]:
        down = -(-len(pictures) // across)
        return (width + 1) // across - 1, 2 * ((height + 1) // down - 1)

    def scale(across: int) -> float:
        wide, high = room(across)
        return min(min(wide / max(1, p.width), high / max(1, p.height)) for p in pictures)

    across = max(range(len(pictures), 0, -1), key=scale)
    wide, high = room(across)
    return across, (max(1, wide), max(1, high))
