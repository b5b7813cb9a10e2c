"""Asks a model for the box around something in a picture, and reads and scores its reply."""

import re
from typing import Any, NamedTuple

SCALE = 1000  # edges are asked for as integers, since a grammar can bound only those
BOX_TOKENS = 64
GOOD_IOU = 0.5  # the usual threshold for a right box


class Box(NamedTuple):
    """A rectangle whose edges are shares of the picture's width and height, from its top left."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(0, self.right - self.left) * max(0, self.bottom - self.top)


BOX_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        edge: {"type": "integer", "minimum": 0, "maximum": SCALE} for edge in Box._fields
    },
    "required": list(Box._fields),
    "additionalProperties": False,
}
_NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_NAMED = [re.compile(rf"\b{edge}\W{{1,8}}?({_NUMBER})", re.IGNORECASE) for edge in Box._fields]
_BARE = re.compile(rf"(?<![\w.]){_NUMBER}")  # not the digit of a name such as x1 or bbox_2d


def box_prompt(instructions: str) -> str:
    """Add the form of the reply to a sentence that says what to find."""
    return (
        f"{instructions}\nReply with its bounding box only, as a JSON object with the keys left, "
        f"top, right and bottom. Each is a whole number from 0, at the picture's left or top edge, "
        f"to {SCALE}, at its right or bottom edge."
    )


def box_text(box: Box) -> str:
    """Write a box as the reply that `box_prompt` asks for."""
    edges = (f'"{name}": {round(edge * SCALE)}' for name, edge in box._asdict().items())
    return f"{{{', '.join(edges)}}}"


def parse_box(reply: str, *, may_be_empty: bool = False) -> Box:
    """Read named edges, or else exactly four numbers. Raise `ValueError` with a sentence if not.

    Numbers that are all at most 1 are shares of the picture, which some models write regardless.
    """
    named = [found[1] for pattern in _NAMED if (found := pattern.search(reply))]
    numbers = named if len(named) == len(_NAMED) else _BARE.findall(reply)
    if len(numbers) != len(_NAMED):
        raise ValueError("The reply does not hold the four edges of one box.")
    edges = [float(number) for number in numbers]
    if not all(0 <= edge <= SCALE for edge in edges):
        raise ValueError(f"An edge of the box is not between 0 and {SCALE}.")
    scale = 1 if max(edges) <= 1 else SCALE
    box = Box(*(edge / scale for edge in edges))
    if box.left > box.right or box.top > box.bottom or not (box.area or may_be_empty):
        raise ValueError("The box is empty, or its edges are the wrong way round.")
    return box


def iou(a: Box, b: Box) -> float:
    """Return the area that two boxes share, over the area that they cover together."""
    shared = Box(
        max(a.left, b.left), max(a.top, b.top), min(a.right, b.right), min(a.bottom, b.bottom)
    ).area
    return shared / (a.area + b.area - shared) if shared else 0.0
