import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lvwb_tui.files import decode, read_text

ROWS = "Capital of Peru?,Lima\n" * 20_000
UTF8 = {
    "empty": "",
    "one letter": "é",
    "ASCII": "question,answer\n",
    "late accent": ROWS + "café",
    "terminal colours": "\x1b[1mBold\x1b[0m",
    "late terminal colours": ROWS + "\x1b[0m",
    "DOS end mark": "Q,1\n\x1a",
    "control characters": "Q\x00\x01\x02,1",
    "like UTF-7": "1+AGE-2,+ZeVnLIqe-",
    "like ISO 2022": "\x1b$B$3$s$K$A$O\x1b(B",
    "like a picture": "GIF89a is a format.",
    "names another encoding": '<meta charset="windows-1251"> é',
}


@pytest.mark.parametrize("kind", UTF8)
def test_valid_utf8_is_read_as_utf8(kind):
    assert decode(UTF8[kind].encode(), "file") == (UTF8[kind], "utf-8")


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\x00\ufeff")))
def test_any_text_survives_utf8_and_a_byte_order_mark(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert decode(text.encode(encoding), "file").text == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_long_file_from_windows_reads_with_lf_line_ends(tmp_path, encoding):
    text = ROWS + "The café’s open.\n"
    (tmp_path / "prompt.txt").write_text(text, encoding=encoding, newline="\r\n")
    assert read_text(tmp_path / "prompt.txt") == text
