"""Moved to `lvwb_tui.hub`."""

from pathlib import Path

from lvwb_tui.files import replace_file
from lvwb_tui.hub import Listing as Listing
from lvwb_tui.hub import is_safe_path as is_safe_path


def write_atomically(path: Path, text: str) -> None:
    replace_file(path, text.encode())
