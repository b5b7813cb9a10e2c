"""The spot_snake workflow: the safest move in a position of a game of snake.

The tail advances on every move, so its square is safe to enter and counts as free afterwards.
A snake that eats grows on its next turn.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from lvwb_tui.suites.draw import Draw, deck
from lvwb_tui.suites.lvw.builtin.cases import SHARP, Case, choice, noul, score

Square = tuple[int, int]

STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
# Risk level, and whether the best move goes straight on. On an open board it nearly always does.
_MIX = deck(
    {
        (0, True): 4,
        (0, False): 1,
        (1, True): 1,
        (1, False): 4,
        (2, True): 2,
        (2, False): 3,
        (3, True): 2,
        (3, False): 3,
    }
)
_RISK_STEPS = (95, 60, 30)
_LEVELS = ("95% or more", "60% to under 95%", "30% to under 60%", "Under 30%")
_FOOD_DISTANCES = ((1, 1), (1, 1), (2, 2), (2, 12))
_LEGEND = "H head, o body, T tail, F food, . empty"
_SNAKE = (
    "The snake is {length} long and heading {heading}.",
    "Length {length}, heading {heading}.",
    "A snake of length {length} is heading {heading}.",
    "Heading {heading}, with a length of {length}.",
)
_FOOD = (
    "The food is {offset} from the head.",
    "From the head, the food lies {offset}.",
    "Food: {offset} from the head.",
)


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


def make_case(draw: Draw) -> Case:
    risk, straight = draw.deal(_MIX)
    position, best = next(
        (each, move)
        for each in positions(draw, shortest=draw.between(4, 14))
        if _risk(each) == risk
        and (move := _best_move(each))
        and (move == each.heading) == straight
        and _food_squares(each, 1, 1)
        and _food_squares(each, 2, 2)
    )
    position, best = _rotated(position, best, draw.deal(tuple(STEPS)))
    food = draw.pick(_food_squares(position, *draw.deal(_FOOD_DISTANCES)))
    moves = draw.shuffled(list(position.rooms))
    questions = {
        "move": choice(
            "Which move leaves the most room? On a tie, keep the current heading.",
            {move: f"room {position.rooms[move]}" for move in moves},
            best,
        ),
        "eats_now": noul(
            "The snake can eat the food with its next move.",
            _distance(position.body[-1], food) == 1,
            true="the food is one step away",
            false="it is further, or diagonal",
            certainty=SHARP,
        ),
        "boxed_in_risk": score(
            "Rate the risk by the largest room as a share of the free squares.", _LEVELS, risk
        ),
    }
    factors = {"body": position.body, "food": food, "rooms": position.rooms}
    return Case(_describe(draw, position, food, moves), questions, factors)


def _risk(position: Position) -> int:
    room = max(position.rooms.values())
    return sum(100 * room < step * position.free for step in _RISK_STEPS)


def _best_move(position: Position) -> str | None:
    """Return the move with the most room, or None for a tie that the heading does not break."""
    most = max(position.rooms.values())
    best = [move for move, room in position.rooms.items() if room == most]
    if position.heading in best:
        return position.heading
    return best[0] if len(best) == 1 else None


def _rotated(position: Position, best: str, wanted: str) -> tuple[Position, str]:
    """Rotate the board until the best move points the wanted way."""
    clockwise = {"up": "right", "right": "down", "down": "left", "left": "up"}
    while best != wanted:
        best = clockwise[best]
        position = Position(
            position.height,
            position.width,
            tuple((position.height - 1 - y, x) for x, y in position.body),
            clockwise[position.heading],
            {clockwise[move]: room for move, room in position.rooms.items()},
        )
    return position, best


def _distance(one: Square, other: Square) -> int:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def _food_squares(position: Position, nearest: int, furthest: int) -> list[Square]:
    return [
        (x, y)
        for y in range(position.height)
        for x in range(position.width)
        if nearest <= _distance(position.body[-1], (x, y)) <= furthest
        and (x, y) not in position.body
    ]


def _describe(draw: Draw, position: Position, food: Square, moves: list[str]) -> str:
    head = position.body[-1]
    marks = dict.fromkeys(position.body, "o") | {position.body[0]: "T", head: "H", food: "F"}
    grid = [
        "".join(marks.get((x, y), ".") for x in range(position.width))
        for y in range(position.height)
    ]
    dx, dy = food[0] - head[0], food[1] - head[1]
    legs = ((dx, "right"), (-dx, "left"), (dy, "down"), (-dy, "up"))
    offset = " and ".join(f"{count} {way}" for count, way in legs if count > 0)
    rooms = ", ".join(f"{move} {position.rooms[move]}" for move in moves)
    return "\n".join(
        [
            f"Snake board, {position.width} by {position.height} ({_LEGEND}):",
            *grid,
            draw.pick(_SNAKE).format(length=len(position.body), heading=position.heading),
            draw.pick(_FOOD).format(offset=offset),
            f"Free squares: {position.free}.",
            f"Room (squares reachable once head and tail have moved) by safe move: {rooms}.",
        ]
    )
