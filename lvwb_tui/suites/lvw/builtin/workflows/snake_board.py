"""Snake positions and the room that each move leaves.

The tail advances on every move, so its square is safe to enter and counts as free afterwards.
A snake that eats grows on its next turn.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from lvwb_tui.suites.draw import Draw

Square = tuple[int, int]

STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


@dataclass(frozen=True)
class Position:
    width: int
    height: int
    body: tuple[Square, ...]  # tail first
    heading: str
    rooms: dict[str, int]  # by safe move

    @property
    def free(self) -> int:
        return self.width * self.height - len(self.body)


def positions(draw: Draw, shortest: int) -> Iterator[Position]:
    """Yield random positions without end, each with at least two safe moves."""
    while True:
        yield from _grow(draw, draw.between(5, 7), draw.between(5, 6), shortest)


def _grow(draw: Draw, width: int, height: int, shortest: int) -> Iterator[Position]:
    # A set of squares is an integer with a bit for each; a spare column keeps the rows apart.
    stride = width + 1
    shifts = {move: dx + dy * stride for move, (dx, dy) in STEPS.items()}
    head = draw.between(0, width - 1) + draw.between(0, height - 1) * stride
    tail_bit = 1 << head
    empty = sum(((1 << width) - 1) << y * stride for y in range(height)) ^ tail_bit
    body = [(head % stride, head // stride)]
    heading = ""
    while onward := _open_moves(head, empty, shifts):
        if heading not in onward or draw.chance(0.55):
            heading = draw.pick(list(onward))
        head += shifts[heading]
        empty ^= 1 << head
        body.append((head % stride, head // stride))
        safe = _open_moves(head, empty | tail_bit, shifts)
        if len(body) >= shortest and len(safe) > 1:
            rooms = {move: _count_room(bit, empty | tail_bit, stride) for move, bit in safe.items()}
            yield Position(width, height, tuple(body), heading, rooms)


def _open_moves(head: int, squares: int, shifts: dict[str, int]) -> dict[str, int]:
    return {
        move: 1 << head + shift
        for move, shift in shifts.items()
        if head + shift >= 0 and squares >> head + shift & 1
    }


def _count_room(head_bit: int, squares: int, stride: int) -> int:
    """Count the squares reachable from the new head, which is not itself counted."""
    reached, before = head_bit, 0
    while reached != before:
        before = reached
        reached |= (reached << 1 | reached >> 1 | reached << stride | reached >> stride) & squares
    return reached.bit_count() - 1
