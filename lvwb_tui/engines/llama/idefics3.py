"""Cuts a picture into tiles as the processor of Idefics3 and SmolVLM does.

mtmd's own resizing gives other pixels, which moved a label's probability by as much as 0.04.
"""

from PIL import Image

_FILTER = Image.Resampling.LANCZOS


def cut(picture: Image.Image, columns: int, rows: int, side: int) -> list[Image.Image]:
    """Return the tiles row by row, and last the whole picture at a tile's size."""
    # The processor resizes twice: in proportion and to even sides, and then to fill the tiles.
    longest, ratio = max(columns, rows) * side, picture.width / picture.height
    shortest = int(longest / ratio if ratio >= 1 else longest * ratio)
    shortest = max(1, shortest + shortest % 2)
    scaled = picture.resize((longest, shortest) if ratio >= 1 else (shortest, longest), _FILTER)
    filled = scaled.resize((columns * side, rows * side), _FILTER)
    corners = ((column * side, row * side) for row in range(rows) for column in range(columns))
    tiles = [filled.crop((x, y, x + side, y + side)) for x, y in corners]
    return [*tiles, filled.resize((side, side), _FILTER)]


def mosaic(tiles: list[Image.Image], across: int) -> Image.Image:
    """Return a square of `across` x `across` places, with the tiles in its first ones."""
    side = tiles[0].width
    square = Image.new("RGB", (across * side, across * side))
    for place, tile in enumerate(tiles):
        square.paste(tile, (place % across * side, place // across * side))
    return square
