"""A picture as users save it gives the same media as a clean one, or else a clear error."""

import io
import struct
import warnings
import zlib

import pytest
from PIL import ExifTags, Image, ImageOps

from lvwb_tui import media
from lvwb_tui.errors import LvwbError
from lvwb_tui.exchange import Media

COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0), (255, 255, 0)]
LEVELS = [0, 1, 100, 128, 254, 255]
UNDONE_BY = {  # each EXIF orientation, and how a camera that writes it has turned the pixels
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def picture(mode="RGB", pixels=COLOURS):
    made = Image.new(mode, (3, 2))
    for place, pixel in enumerate(pixels):
        made.putpixel((place % 3, place // 3), pixel)
    return made


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def stored(raw):
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # one would be printed across the app's screen
        return media.store_picture(raw, "mine")


def exif(**tags):
    found = Image.Exif()
    found.update({ExifTags.Base[name]: value for name, value in tags.items()})
    return found


def test_a_stored_picture_reads_back():
    kept = stored(saved(picture()))
    assert (kept.format, kept.width, kept.height) == ("png", 3, 2)
    assert media.stored_picture(kept).tobytes() == picture().tobytes()
    assert kept != stored(saved(picture(pixels=COLOURS[::-1])))


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("RGB", "PNG", {"compress_level": 0, "dpi": (300, 300)}),
        ("RGBA", "PNG", {}),
        ("P", "PNG", {}),
        ("P", "GIF", {}),
        ("RGB", "BMP", {}),
        ("RGB", "WEBP", {"lossless": True}),
        ("RGB", "TIFF", {"compression": "tiff_lzw"}),
        ("CMYK", "TIFF", {}),
    ],
)
def test_the_format_makes_no_difference(mode, format, options):
    assert stored(saved(picture().convert(mode), format, **options)) == stored(saved(picture()))


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_a_turned_picture_is_set_upright(format):
    for orientation, turn in UNDONE_BY.items():
        turned, tags = picture().transpose(turn), exif(Orientation=orientation)
        assert stored(saved(turned, format, exif=tags, lossless=True)) == stored(saved(picture()))


@pytest.mark.parametrize(("mode", "orientation"), [("RGB", 6), ("CMYK", 6), ("CMYK", 1)])
def test_a_jpeg_that_servers_would_misread_becomes_an_upright_png(mode, orientation):
    large = ImageOps.scale(picture(), 32, Image.Resampling.NEAREST).convert(mode)
    large = large.transpose(UNDONE_BY[6]) if orientation == 6 else large
    kept = stored(saved(large, "JPEG", exif=exif(Orientation=orientation), quality=95))
    assert (kept.format, kept.width, kept.height) == ("png", 96, 64)
    assert media.stored_picture(kept).getpixel((16, 16)) == pytest.approx(COLOURS[0], abs=4)


@pytest.mark.parametrize(
    "options",
    [
        {"exif": exif(Orientation=1, Artist="Private"), "comment": "Private"},
        {"exif": b"Exif\0\0II*\0\xff\xff\xff\x7fPrivate"},
        {"exif": b"Exif\0\0Private"},
    ],
)
def test_a_jpeg_is_kept_without_its_metadata(options):
    clean = saved(picture(), "JPEG")
    kept = stored(saved(picture(), "JPEG", **options))
    assert kept == stored(clean)
    assert (kept.format, media.stored_bytes(kept)) == ("jpeg", clean)


def test_what_is_transparent_is_white():
    hidden = [(9, 9, 9) if colour == (255, 255, 255) else colour for colour in COLOURS]
    clear = picture("RGBA", [(*colour, 0 if colour == (9, 9, 9) else 255) for colour in hidden])
    palette = picture("P", range(6))
    palette.putpalette([level for colour in hidden for level in colour])
    files = [
        saved(clear),
        saved(picture(pixels=hidden), transparency=(9, 9, 9)),
        saved(palette, transparency=3),
        saved(palette, "GIF", transparency=3),
    ]
    assert set(map(stored, files)) == {stored(saved(picture()))}
    assert media.store_drawing(clear) == stored(saved(picture()))


@pytest.mark.parametrize(
    ("mode", "format", "scale"),
    [
        ("L", "PNG", 1),
        ("I;16", "PNG", 257),
        ("I;16B", "TIFF", 257),
        ("I", "TIFF", 257),
        ("I", "TIFF", 1),
        ("F", "TIFF", 1 / 255),
    ],
)
def test_the_depth_of_grey_makes_no_difference(mode, format, scale):
    deep = picture(mode, [level * scale for level in LEVELS])
    assert stored(saved(deep, format)) == stored(saved(picture(pixels=[(n,) * 3 for n in LEVELS])))


def test_levels_with_no_usual_range_are_refused():
    with pytest.raises(LvwbError, match="mine holds levels from -5 to 3"):
        stored(saved(picture("F", [-5, 3]), "TIFF"))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF"])
def test_a_file_that_is_cut_short_is_refused(format):
    whole = saved(Image.effect_mandelbrot((64, 64), (-2, -1, 1, 1), 50).convert("RGB"), format)
    for length in (0, 5, 20, 40, len(whole) // 2, len(whole) * 9 // 10):
        with pytest.raises(LvwbError, match="mine is damaged"):
            stored(whole[:length])
    assert not media.folder().exists()


@pytest.mark.parametrize("side", [8_001, 10_000, 20_000])  # Pillow is silent, warns, and raises
def test_too_many_pixels_are_refused_from_the_header(side):
    raw = saved(picture())
    header = b"IHDR" + struct.pack(">II", side, side) + raw[24:29]
    with pytest.raises(LvwbError, match="mine has more than 64 million pixels"):
        stored(raw[:12] + header + struct.pack(">I", zlib.crc32(header)) + raw[33:])


def test_too_many_bytes_are_refused():
    with pytest.raises(LvwbError, match="64 MiB"):
        stored(bytes(media.MOST_BYTES + 1))


def test_a_picture_that_is_only_named_has_the_same_name_and_no_file():
    with media.not_storing():
        named = [stored(saved(picture(), format)) for format in ("PNG", "JPEG")]
    with pytest.raises(LvwbError, match="no longer stored"):
        media.stored_bytes(named[0])
    assert not media.folder().exists()
    assert [stored(saved(picture(), format)) for format in ("PNG", "JPEG")] == named


def test_a_name_from_a_result_cannot_lead_out_of_the_store():
    with pytest.raises(LvwbError, match="not the name of stored media"):
        media.path_of(Media("image", "../journal", "sqlite"))
