"""Describes a picture as plain data, and draws it with Pillow and its built-in font."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from lvwb_tui.exchange import Media
from lvwb_tui.media import store_drawing

if TYPE_CHECKING:
    from PIL.Image import Image

COLOURS = {
    "red": "#dc1414",
    "green": "#14a028",
    "blue": "#1446e6",
    "yellow": "#fadc0a",
    "purple": "#8223b4",
    "orange": "#ff8c00",
    "cyan": "#00dce6",
    "magenta": "#ff00e6",
    "brown": "#7d4b1e",
    "black": "#000000",
    "white": "#ffffff",
    "sky": "#bee1ff",
}
Kind = Literal["circle", "square", "triangle", "cross"]
Edges = tuple[int, int, int, int]  # left, top, right and bottom, in pixels


@dataclass(frozen=True)
class Shape:
    kind: Kind  # stretched to fill its edges, so "square" also draws a bar
    colour: str
    edges: Edges


@dataclass(frozen=True)
class Text:
    text: str  # in ASCII, which is all that the font is sure to have
    at: tuple[int, int]
    size: int
    anchor: str = "mm"  # Pillow's: which point of the text lies at `at`


@dataclass(frozen=True)
class Figure:
    """Shapes and texts on white, drawn in order."""

    parts: tuple[Shape | Text, ...]
    size: tuple[int, int] = (512, 512)

    def drawn(self) -> "Image":
        from PIL import Image, ImageDraw, ImageFont

        picture = Image.new("RGB", self.size, "white")
        pen = ImageDraw.Draw(picture)
        for part in self.parts:
            if isinstance(part, Text):
                font = ImageFont.load_default(part.size)
                pen.text(part.at, part.text, "black", font, part.anchor)
            elif part.kind == "circle":
                pen.ellipse(part.edges, COLOURS[part.colour])
            else:
                pen.polygon(_corners(part), COLOURS[part.colour])
        return picture

    def stored(self) -> Media:
        return store_drawing(self.drawn())


def around(x: int, y: int, radius: int) -> Edges:
    return x - radius, y - radius, x + radius, y + radius


def _corners(shape: Shape) -> list[tuple[int, int]]:
    left, top, right, bottom = shape.edges
    if shape.kind == "triangle":
        return [(left, bottom), ((left + right) // 2, top), (right, bottom)]
    if shape.kind == "square":
        return [(left, top), (right, top), (right, bottom), (left, bottom)]
    columns, rows = (1, 2, 2, 3, 3, 2, 2, 1, 1, 0, 0, 1), (0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 1, 1)
    return [
        (left + (right - left) * column // 3, top + (bottom - top) * row // 3)
        for column, row in zip(columns, rows, strict=True)
    ]
