"""lvwb's own pictures for the generators that smf-bench's vision cases name and do not publish.

Each holds the facts that those cases ask about. The rest of it is our choice.
"""

from lvwb_tui.drawings.figures import Figure, Shape, Text, around
from lvwb_tui.errors import check_choice
from lvwb_tui.exchange import Media

# Part of the title of a board that shows them, by which a verdict knows a stored result.
OWN_PICTURES = "lvwb's own pictures"

_GRID = (  # eight colours, of which red alone is the commonest
    ("red", "cyan", "yellow", "blue"),
    ("green", "purple", "red", "orange"),
    ("blue", "red", "magenta", "green"),
    ("yellow", "orange", "purple", "red"),
)
_REVENUE = (120, 185, 95, 210)
_NOTICE = (
    "The quick brown fox jumps over the lazy dog.",
    "Hermes version 1.0",
    "API_KEY = sk-example-1234",
    "Build Date: 2025-03-14, Temperature: 0.7",
)
_CODE = (
    "def fibonacci(n):",
    "    if n < 2:",
    "        return n",
    "    return fibonacci(n - 1) + fibonacci(n - 2)",
    "",
    "print(fibonacci(10))",
)


def _grid() -> Figure:
    return Figure(
        tuple(
            Shape("square", colour, around(70 + 124 * column, 70 + 124 * row, 54))
            for row, colours in enumerate(_GRID)
            for column, colour in enumerate(colours)
        )
    )


def _scene() -> Figure:
    return Figure(
        (
            Shape("square", "sky", (0, 0, 640, 480)),
            Shape("square", "green", (0, 370, 640, 480)),
            Shape("circle", "yellow", around(550, 80, 50)),
            Shape("square", "red", (240, 250, 420, 390)),
            Shape("triangle", "brown", (220, 160, 440, 250)),
            Shape("square", "brown", (345, 310, 390, 390)),
            Shape("square", "white", around(287, 305, 22)),
            Shape("square", "brown", (88, 280, 118, 395)),
            Shape("circle", "green", around(103, 230, 68)),
        ),
        (640, 480),
    )


def _chart() -> Figure:
    parts: list[Shape | Text] = [Text("Quarterly Revenue", (320, 36), 32)]
    for index, value in enumerate(_REVENUE):
        x, top = 110 + 140 * index, 420 - value * 3 // 2
        parts += [
            Shape("square", "blue", (x - 45, top, x + 45, 420)),
            Text(f"${value}K", (x, top - 18), 26),
            Text(f"Q{index + 1}", (x, 446), 26),
        ]
    return Figure((*parts, Shape("square", "black", (40, 420, 600, 422))), (640, 480))


def _lines(lines: tuple[str, ...]) -> Figure:
    # The font's spaces are too narrow to show an indent.
    texts = (
        Text(line.lstrip(), (24 + 12 * (len(line) - len(line.lstrip())), 50 + 46 * row), 28, "lm")
        for row, line in enumerate(lines)
    )
    return Figure(tuple(texts), (680, 54 + 46 * len(lines)))


def _equation() -> Figure:
    power = Text("2", (164, 126), 36, "ls")
    sides = Text("3x", (162, 150), 60, "rs"), Text("- 12x + 9 = 0", (200, 150), 60, "ls")
    return Figure((*sides, power), (640, 280))


def _labelled(shape: Shape, label: str) -> Figure:
    return Figure((shape, Text(label, (256, 450), 44)))


FIGURES: dict[str, tuple[Figure, ...]] = {
    "gen_color_grid": (_grid(),),
    "gen_scene_image": (_scene(),),
    "gen_bar_chart": (_chart(),),
    "gen_code_screenshot": (_lines(_CODE),),
    "gen_text_image": (_lines(_NOTICE),),
    "gen_two_images": (
        _labelled(Shape("square", "red", around(256, 220, 150)), "Image A"),
        _labelled(Shape("circle", "blue", around(256, 220, 150)), "Image B"),
    ),
    "gen_math_equation": (_equation(),),
    "gen_number_sequence": (Figure((Text("2, 6, 12, 20, 30, ?", (320, 140), 60),), (640, 280)),),
}


def smf_pictures(name: str) -> list[Media]:
    """Draw and store the pictures of a case's `image_generator`, which `FIGURES` must hold."""
    check_choice("image generator", name, FIGURES)
    return [figure.stored() for figure in FIGURES[name]]
