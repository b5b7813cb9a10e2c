import pytest

from lvwb_tui.drawings.smf import FIGURES, smf_pictures
from lvwb_tui.errors import LvwbError
from lvwb_tui.media import stored_picture
from lvwb_tui.suites.boxes import Box, box_text, iou, parse_box

BOX = Box(0.1, 0.2, 0.5, 1.0)


@pytest.mark.parametrize(
    "reply",
    [
        box_text(BOX),
        '```json\n{"top": 200, "bottom": 1000, "left": 100, "right": 500, "id": 7}\n```',
        '[{"bbox_2d": [100, 200, 500, 1000]}]',
        "x1=100 y1=200 x2=500 y2=1000.",
        "(0.1, .2), (0.5, 1)",
    ],
)
def test_a_box_is_read_in_the_usual_forms(reply):
    assert parse_box(reply) == BOX


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("top left", "four edges"),
        ("1 2 3 4 5", "four edges"),
        ("[-5, 0, 10, 10]", "between"),
        ('{"left": -5, "top": 0, "right": 10, "bottom": 10}', "between"),
        ("[0, 0, 1e999, 10]", "between"),
        ("[500, 500, 100, 100]", "wrong way"),
        ("[0, 0, 0, 0]", "empty"),
    ],
)
def test_what_is_no_box_is_refused_with_the_reason(reply, why):
    with pytest.raises(ValueError, match=why):
        parse_box(reply)


def test_iou():
    assert iou(BOX, BOX) == pytest.approx(1)
    assert iou(Box(0, 0, 0.5, 0.5), Box(0.25, 0, 0.75, 0.5)) == pytest.approx(1 / 3)
    assert iou(Box(0, 0, 0.1, 0.1), Box(0.5, 0.5, 1, 1)) == 0
    assert iou(Box(0, 0, 0, 0), Box(0, 0, 0, 0)) == 0


def test_each_smf_generator_stores_pictures_of_its_own():
    stored = [media for name in FIGURES for media in smf_pictures(name)]
    assert len({media.sha256 for media in stored}) == 9
    square, circle = map(stored_picture, smf_pictures("gen_two_images"))
    assert square.getpixel((110, 74)) == (220, 20, 20)
    assert [circle.getpixel(at) for at in ((110, 74), (256, 220))] == [(255,) * 3, (20, 70, 230)]
    with pytest.raises(LvwbError, match="gen_cat"):
        smf_pictures("gen_cat")
