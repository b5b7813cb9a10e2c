import hashlib

import pytest
from PIL import Image

from lvwb_tui import LvwbError
from lvwb_tui.media import stored_bytes, stored_picture
from lvwb_tui.suites.boxes import Box
from lvwb_tui.suites.s1mb.cases import Picture
from lvwb_tui.suites.s1mb.preparing import in_source, prepare
from tests.support.s1mb_vision import encoded


def black(size, format="PNG", **options):
    return encoded(Image.new("RGB", size), format, **options)


def turned(size):
    (exif := Image.Exif())[0x0112] = 6
    return black(size, "JPEG", exif=exif)


def prepared(raw, policy="scene-896"):
    return prepare(raw, Picture(hashlib.sha256(raw).hexdigest(), policy))


@pytest.mark.parametrize(
    ("size", "policy", "sent", "content"),
    [
        ((100, 50), "scene-896", (560, 280), (0, 0, 560, 280)),
        ((2000, 200), "scene-896", (896, 280), (0, 95, 896, 90)),
        ((200, 2000), "detail-1568", (280, 1568), (61, 0, 157, 1568)),
        ((640, 480), "detail-1568", (640, 480), (0, 0, 640, 480)),
        ((1792, 201), "scene-896", (896, 280), (0, 90, 896, 100)),  # half rounds to even
        ((5000, 1), "scene-896", (896, 280), (0, 139, 896, 1)),
    ],
)
def test_a_picture_is_scaled_and_centred_on_white(size, policy, sent, content):
    found = prepared(black(size, "TIFF"), policy)
    receipt, payload = found.receipt, stored_bytes(found.media)
    assert (receipt.source_size, receipt.payload_size) == (size, sent)
    assert receipt.content_rectangle == content
    assert receipt.payload_sha256 == hashlib.sha256(payload).hexdigest()
    assert (receipt.payload_bytes, payload[1:4]) == (len(payload), b"PNG")
    x, y, width, height = content
    dark = stored_picture(found.media).point(lambda level: 255 - level)
    assert dark.getbbox() == (x, y, x + width, y + height)


def test_a_picture_is_turned_upright_first():
    assert prepared(turned((400, 300))).receipt.source_size == (300, 400)


@pytest.mark.parametrize(("mode", "format"), [("L", "JPEG"), ("RGBA", "PNG")])
def test_original_sends_the_very_bytes(mode, format):
    raw = encoded(Image.new(mode, (280, 1568)), format, compress_level=1)
    found = prepared(raw, "original")
    assert (stored_bytes(found.media), found.media.format) == (raw, format.lower())
    assert found.receipt.payload_sha256 == found.receipt.original_sha256


@pytest.mark.parametrize(
    "raw",
    [black((279, 300)), black((300, 1569)), black((300, 300), "TIFF"), turned((300, 300))],
    ids=["small", "large", "TIFF", "turned"],
)
def test_original_refuses_what_it_would_have_to_change(raw):
    with pytest.raises(LvwbError, match="must be sent unchanged"):
        prepared(raw, "original")


def test_wrong_moving_and_cut_pictures_are_refused():
    with pytest.raises(LvwbError, match="does not match its SHA-256"):
        prepare(black((9, 9)), Picture("0" * 64))
    frames = {"save_all": True, "append_images": [Image.new("RGB", (9, 9), "red")]}
    with pytest.raises(LvwbError, match="several frames"):
        prepared(black((9, 9), "GIF", **frames))
    with pytest.raises(LvwbError, match="damaged"):
        prepared(black((300, 300))[:-40])


def test_a_box_is_mapped_back_from_the_padding():
    receipt = prepared(black((2000, 200))).receipt
    assert in_source(Box(0.25, 95 / 280, 1, 0.5), receipt) == pytest.approx((0.25, 0, 1, 0.5))
    assert in_source(Box(0, 0, 1, 1), receipt) == (0, 0, 1, 1)
    assert in_source(Box(0, 0, 1, 0.3), receipt).area == 0
