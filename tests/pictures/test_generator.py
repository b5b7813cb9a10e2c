"""The golds are true of the pixels, and cannot be had from the text."""

import re
from collections import Counter, defaultdict
from functools import cache
from itertools import product
from statistics import fmean

import pytest
from PIL import ImageChops, ImageColor

from lvwb_tui.drawings.figures import COLOURS, Figure, Shape, Text
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.suites.boxes import GOOD_IOU, Box, iou
from lvwb_tui.suites.pictures.generator import SIDE, generate
from lvwb_tui.suites.pictures.marking import BOX_CHANCE
from lvwb_tui.suites.pictures.suite import PROFILE_PICTURES, SETS

CHOICE_SETS = [name for name in SETS if name != "boxes"]


@cache
def questions(name, seed):
    return [question for picture in generate(name, seed, 1000) for question in picture.questions]


def solve(figure, text):  # noqa: C901
    """Answers a question from its words and the figure alone."""
    shapes = [part for part in figure.parts if isinstance(part, Shape)]
    texts = [part for part in figure.parts if isinstance(part, Text)]
    words = re.findall(r"\w+", text)

    def the(*names):
        (shape,) = [s for s in shapes if {s.kind, s.colour} >= set(names)]
        return shape

    def corner(shape):
        left, top, *_ = shape.edges
        return ["top" if top < 256 else "bottom", "left" if left < 256 else "right"]

    def column(bar):  # its value and its label
        return [t.text for t in texts if t.at[0] == bar.edges[0] + 40]

    match words:
        case ["What", "colour", *_, kind]:
            return the(kind).colour
        case ["Which", "shape", "is", colour]:
            return the(colour).kind
        case ["How", "many", "shapes", *_]:
            return len(shapes)
        case ["How", "many", sort, *_, "there"]:
            return sum(sort.startswith((s.kind, s.colour)) for s in shapes)
        case ["In", *_, colour, kind]:
            return " ".join(corner(the(colour, kind)))
        case ["Which", "shape", *_, row, side, "corner"]:
            return next(s.kind for s in shapes if corner(s) == [row, side])
        case ["Where", _, _, _, a, *_, b]:
            (only,) = set(corner(the(a))) - set(corner(the(b)))
            return {"top": "above it", "bottom": "below it"}.get(only, f"to its {only}")
        case ["What", "is", "the", field, *_]:
            return dict(t.text.split(": ") for t in texts)[field.title()]
        case ["Which", "fruit", *_, which, "bar"]:
            bars = sorted(shapes[:4], key=lambda bar: bar.edges[1])
            return column(bars[0 if which == "tallest" else -1])[1]
        case ["How", "many", fruit, "were", "sold"]:
            return {label: value for value, label in map(column, shapes[:4])}[fruit]


@pytest.mark.parametrize("name", CHOICE_SETS)
def test_each_gold_follows_from_the_figure(name):
    for picture in generate(name, 0, PROFILE_PICTURES["full"]):
        for question in picture.questions:
            assert str(solve(picture.figure, question.text)) == question.answer
            assert len(set(question.options)) == 4


def test_a_gold_box_bounds_the_pixels_of_its_colour():
    for picture in generate("boxes", 0, 4):
        drawn = picture.figure.drawn()
        for question in picture.questions:
            colour = ImageColor.getrgb(COLOURS[question.text.split()[2]])
            bands = zip(drawn.split(), colour, strict=True)
            r, g, b = (band.point([255 * (v == own) for v in range(256)]) for band, own in bands)
            edges = ImageChops.darker(ImageChops.darker(r, g), b).getbbox()
            assert iou(Box(*(edge / SIDE for edge in edges)), question.box) > 0.97


def test_the_widest_text_stays_inside_the_picture():
    line = Text("Code: WWMMGH", (110, 280 + 144), 48, "lm")
    _, _, right, bottom = ImageChops.invert(Figure((line,), (900, 900)).drawn()).getbbox()
    assert max(right, bottom) < SIDE


def nearness(question, option):
    return sum(a == b for other in question.options for a, b in zip(option, other, strict=False))


# Each gives a feature of an option. The strategy learns how often options with it are right.
STRATEGIES = {
    "a letter": lambda q, option: q.options.index(option),
    "a word": lambda q, option: option,
    "a length": lambda q, option: sorted(q.options, key=len).index(option),
    "a rank": lambda q, option: sorted(q.options).index(option),
    "the most typical": nearness,
    "a letter for each question": lambda q, option: (q.text, q.options.index(option)),
    "a word for each question": lambda q, option: (q.text, option),
    "a word for each menu": lambda q, option: (q.text, frozenset(q.options), option),
}


def blind_score(feature, learnt_from, asked):
    marks = defaultdict(list)
    for q in learnt_from:
        for option in q.options:
            marks[q.id, feature(q, option)].append(option == q.answer)
    rates = {key: fmean(own) for key, own in marks.items()}
    return fmean(
        max(q.options, key=lambda option: rates.get((q.id, feature(q, option)), 0.25)) == q.answer
        for q in asked
    )


@pytest.mark.parametrize("name", CHOICE_SETS)
def test_no_rule_learnt_from_the_text_beats_guessing(name):
    for strategy, feature in STRATEGIES.items():
        score = blind_score(feature, questions(name, 1), questions(name, 0))
        assert score < 0.275, strategy  # three standard errors above a quarter


def test_the_learner_finds_a_leak():
    leaky = [q for q in questions("colours", 1) if q.answer != "red"]
    assert blind_score(STRATEGIES["a word"], leaky, leaky) > 0.275


@pytest.mark.parametrize("name", CHOICE_SETS)
def test_each_letter_is_right_equally_often_in_every_profile(name):
    for count in PROFILE_PICTURES.values():
        places = Counter((q.id, q.options.index(q.answer)) for q in questions(name, 0)[: 3 * count])
        assert set(places.values()) == {count // 4}


def test_no_fixed_box_beats_the_level_for_guessing():
    def hits(box, asked):
        return fmean(iou(box, question.box) >= GOOD_IOU for question in asked)

    starts = [step / 10 for step in range(8)]
    boxes = [Box(x, y, x + size, y + size) for x, y, size in product(starts, starts, (0.24, 0.3))]
    best = max(boxes, key=lambda box: hits(box, questions("boxes", 1)[:1500]))
    assert BOX_CHANCE / 2 < hits(best, questions("boxes", 0)) <= BOX_CHANCE


def test_the_pictures_never_change():
    """A change would put new runs on another board than users' earlier ones."""
    hashes = [picture.content_hash for name in SETS for picture in generate(name, 0, 120)]
    assert len(set(hashes)) == len(hashes)
    assert fingerprint(hashes) == "74f7294309ddef83"
