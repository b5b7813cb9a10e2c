"""Reads JSON files however an editor or a shell saved them."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lvwb_scorer.errors import ScorerError

# str.splitlines would also split at U+2028, which JSON strings may hold unescaped.
_LINE_BREAK = re.compile(r"\r\n|\n|\r")


def read_text(path: Path) -> str:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise ScorerError(
            f"{path} cannot be read: {error.strerror}.", "Check the path and its permissions."
        ) from None
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise ScorerError(
            f"Line {line} of {path} is not valid {'UTF-16' if wide else 'UTF-8'} text.",
            "Save the file as UTF-8, or fetch a fresh copy.",
        ) from None


def read_json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each object with its place, such as "Line 3 of test.jsonl"."""
    for number, line in enumerate(_LINE_BREAK.split(read_text(path)), start=1):
        # Files joined with cat keep a BOM at the start of each part.
        if not (content := line.removeprefix("\ufeff").strip()):
            continue
        place = f"Line {number} of {path}"
        try:
            value = json.loads(content)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise ScorerError(
                f"{place} is not a complete JSON object.",
                "Repair or delete that line, or fetch a fresh copy of the file.",
            )
        yield place, value
