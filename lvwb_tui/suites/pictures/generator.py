"""Generates pictures, and questions whose answers follow from how each picture was made.

Every answer is drawn evenly from its options, so the text of a question gives nothing away.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import get_args

from lvwb_tui.drawings.figures import Edges, Figure, Kind, Shape, Text, around
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.suites.boxes import Box
from lvwb_tui.suites.draw import Draw

LETTERS = ("A", "B", "C", "D")
SIDE = 512
_KINDS: tuple[Kind, ...] = get_args(Kind)
_COLOURS = ("red", "green", "blue", "yellow", "purple", "black")
_CORNERS = ("top left", "top right", "bottom left", "bottom right")
# Each relation's pairs of corners: that of the shape asked about, and that of the other.
_RELATIONS = {
    "to its left": ((0, 1), (2, 3)),
    "to its right": ((1, 0), (3, 2)),
    "above it": ((0, 2), (1, 3)),
    "below it": ((2, 0), (3, 1)),
}
_BARS = ("apples", "pears", "plums", "figs")
_NAMES = ("Marta", "Oscar", "Priya", "Kenji", "Nadia", "Felix", "Amara", "Tomas", "Greta", "Yusuf")
_CODE_LETTERS = "EFGHKMNPRSTUVWXYZ"  # none that looks like a digit or labels an option


@dataclass(frozen=True)
class Choice:
    id: str
    text: str
    options: tuple[str, ...]
    answer: str


@dataclass(frozen=True)
class Location:
    id: str
    text: str
    box: Box


@dataclass(frozen=True)
class Picture:
    set: str
    id: str
    figure: Figure
    questions: tuple[Choice | Location, ...]

    @property
    def content_hash(self) -> str:
        """A hash of the description. The pixels may differ between versions of Pillow."""
        return fingerprint(self.figure, self.questions)


Made = tuple[Sequence[Shape | Text], Sequence[Choice | Location]]


class _Dealer(Draw):
    """Makes the choices of one set."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self._seed = seed
        self._places: dict[str, Draw] = {}

    def choice(
        self, id: str, text: str, answer: object, among: Sequence[object], rival: str = ""
    ) -> Choice:
        """Offer the answer, its rival and others. In four pictures, each letter is right once."""
        wrong = [rival] if rival else []
        rest = [str(one) for one in among if one not in (answer, rival)]
        options = self.shuffled(wrong + self.sample(rest, len(LETTERS) - 1 - len(wrong)))
        places = self._places.setdefault(id, Draw(f"{self._seed} {id}"))
        options.insert(LETTERS.index(places.deal(LETTERS)), str(answer))
        return Choice(id, text, tuple(options), str(answer))

    def pair(self, options: Sequence[str]) -> tuple[str, ...]:
        return self.deal(tuple(permutations(options, 2)))

    def cells(self, across: int, radii: tuple[int, int]) -> list[Edges]:
        """Return a square at a random place in each cell of a grid, row by row."""
        cell, squares = SIDE // across, []
        for place in range(across**2):
            radius = self.between(*radii)
            x, y = (
                cell * index + self.between(radius + 8, cell - radius - 8)
                for index in (place % across, place // across)
            )
            squares.append(around(x, y, radius))
        return squares

    def shapes(self, places: Sequence[Edges]) -> list[Shape]:
        """Put a shape in each place. No two have the same kind or colour."""
        count = len(places)
        return list(map(Shape, self.sample(_KINDS, count), self.sample(_COLOURS, count), places))


def _colours(draw: _Dealer) -> Made:
    places = draw.sample(draw.cells(2, (70, 105)), 2)
    a, b = map(Shape, draw.sample(_KINDS, 2), draw.pair(_COLOURS), places)
    named, other = draw.shuffled((a, b))
    return (a, b), (
        draw.choice("first", f"What colour is the {a.kind}?", a.colour, _COLOURS, b.colour),
        draw.choice("second", f"What colour is the {b.kind}?", b.colour, _COLOURS, a.colour),
        draw.choice("shape", f"Which shape is {named.colour}?", named.kind, _KINDS, other.kind),
    )


def _counts(draw: _Dealer) -> Made:
    totals, some = (3, 4, 5, 6), (0, 1, 2, 3)
    total, of_colour, of_kind = draw.deal(totals), draw.deal(some), draw.deal(some)
    (colour, other_colour), (kind, other_kind) = draw.pair(_COLOURS), draw.sample(_KINDS, 2)
    colours = draw.shuffled([colour] * of_colour + [other_colour] * (total - of_colour))
    kinds = [kind] * of_kind + [other_kind] * (total - of_kind)
    plural = "crosses" if kind == "cross" else f"{kind}s"
    return list(map(Shape, kinds, colours, draw.sample(draw.cells(3, (45, 60)), total))), (
        draw.choice("all", "How many shapes are there in all?", total, totals),
        draw.choice("colour", f"How many {colour} shapes are there?", of_colour, some),
        draw.choice("kind", f"How many {plural} are there?", of_kind, some),
    )


def _positions(draw: _Dealer) -> Made:
    shapes = draw.shapes(
        [around(x, y, draw.between(65, 90)) for y in (128, 384) for x in (128, 384)]
    )
    corner, kind, relation = draw.deal(_CORNERS), draw.deal(_KINDS), draw.deal(tuple(_RELATIONS))
    found = shapes[_CORNERS.index(corner)]
    named = _CORNERS[[shape.kind for shape in shapes].index(kind)]
    a, b = (shapes[place] for place in draw.pick(_RELATIONS[relation]))
    beside = f"Where is the {_name(a)}, compared with the {_name(b)}?"
    return shapes, (
        draw.choice("corner", f"In which corner is the {_name(found)}?", corner, _CORNERS),
        draw.choice("shape", f"Which shape is in the {named} corner?", kind, _KINDS),
        draw.choice("relation", beside, relation, tuple(_RELATIONS)),
    )


def _text(draw: _Dealer) -> Made:
    def alike(symbols: str, length: int) -> list[str]:
        """Return strings that differ in one place, so that none is the odd one out."""
        stem, at = "".join(draw.sample(symbols, length)), draw.between(0, length - 1)
        return [stem[:at] + one + stem[at + 1 :] for one in draw.sample(symbols, len(LETTERS))]

    rooms, codes = alike("123456789", 4), alike(_CODE_LETTERS, 6)
    name, room, code = draw.deal(_NAMES), draw.pick(rooms), draw.pick(codes)
    lines = draw.shuffled((f"Name: {name}", f"Room: {room}", f"Code: {code}"))
    size, x, y = draw.deal((18, 26, 36, 48)), draw.between(20, 110), draw.between(60, 280)
    return [
        Text(line, (x, y + 3 * size * row // 2), size, "lm") for row, line in enumerate(lines)
    ], (
        draw.choice("name", "What is the name?", name, _NAMES),
        draw.choice("room", "What is the room number?", room, rooms),
        draw.choice("code", "What is the code?", code, codes),
    )


def _chart(draw: _Dealer) -> Made:
    values = sorted(10 * tens + draw.between(0, 4) for tens in draw.sample(range(1, 10), 4))
    lowest, highest = draw.pair(_BARS)
    between = draw.shuffled([bar for bar in _BARS if bar not in (lowest, highest)])
    value_of = dict(zip((lowest, *between, highest), values, strict=True))
    colour, asked = draw.pick(_COLOURS), draw.pick(_BARS)
    parts: list[Shape | Text] = [Text("Fruit sold", (256, 32), 30)]
    for place, bar in enumerate(draw.shuffled(_BARS)):
        x, top = 82 + 116 * place, 460 - 15 * value_of[bar] // 4
        parts += [
            Shape("square", colour, (x - 40, top, x + 40, 460)),
            Text(str(value_of[bar]), (x, top - 18), 26),
            Text(bar, (x, 484), 26),
        ]
    return [*parts, Shape("square", "black", (20, 460, 492, 462))], (
        draw.choice("highest", "Which fruit has the tallest bar?", highest, _BARS),
        draw.choice("lowest", "Which fruit has the shortest bar?", lowest, _BARS),
        draw.choice("value", f"How many {asked} were sold?", value_of[asked], values),
    )


def _boxes(draw: _Dealer) -> Made:
    def square() -> Edges:
        radius = draw.between(40, 80)
        x, y = (draw.between(radius + 4, SIDE - radius - 4) for _ in "xy")
        return around(x, y, radius)

    def apart(squares: Sequence[Edges]) -> bool:
        pairs = permutations(squares, 2)
        return all(max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3]) > 8 for a, b in pairs)

    shapes = draw.shapes(draw.until(lambda _: [square() for _ in range(3)], apart))
    return shapes, [
        Location(id, f"Find the {_name(shape)}.", Box(*(edge / SIDE for edge in shape.edges)))
        for id, shape in zip(("first", "second", "third"), shapes, strict=True)
    ]


def _name(shape: Shape) -> str:
    return f"{shape.colour} {shape.kind}"


_MAKERS: dict[str, Callable[[_Dealer], Made]] = {
    "colours": _colours,
    "counts": _counts,
    "positions": _positions,
    "text": _text,
    "chart": _chart,
    "boxes": _boxes,
}


def generate(set: str, seed: int, count: int) -> list[Picture]:
    """Return the first pictures of a set. A larger count only adds to them."""
    draw = _Dealer(f"pictures {set} {seed}")
    made = (_MAKERS[set](draw) for _ in range(count))
    return [
        Picture(set, f"{set}-{number:03}", Figure(tuple(parts), (SIDE, SIDE)), tuple(questions))
        for number, (parts, questions) in enumerate(made, 1)
    ]
