"""A progress bar for the compile, read from the build tool's output."""

import re
import shutil
from typing import TextIO

BAR_WIDTH = 20
# Ninja counts steps and Make gives a percentage. Visual Studio gives neither.
_STEP = re.compile(r"\s*\[(?:(\d+)/([1-9]\d*)| *(\d+)%)\] ")


def share_done(line: str) -> float | None:
    """Return the share of the build that a line of its output reports, if it reports one."""
    found = _STEP.match(line)
    if not found:
        return None
    return int(found[3]) / 100 if found[3] else int(found[1]) / int(found[2])


def describe(share: float, seconds: float) -> str:
    """Return the bar and the time left, for a share that took this long."""
    if not share:
        return f"Working, {int(seconds) // 60}:{int(seconds) % 60:02} so far"
    filled = int(share * BAR_WIDTH)
    bar = f"[{'#' * filled}{'-' * (BAR_WIDTH - filled)}] {int(share * 100):3}%"
    if share < 0.1:
        return f"{bar}, estimating the time left"
    minutes = round(seconds * (1 - share) / share / 60)
    left = "less than a minute" if minutes < 1 else f"about {minutes} minute{'s' * (minutes > 1)}"
    return f"{bar}, {left} left"


class Bar:
    """Redraws one line on a terminal. Anywhere else it writes a line for each tenth."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._tenth = 0

    def show(self, share: float, seconds: float) -> None:
        text = describe(share, seconds)
        if self._stream.isatty():
            width = min(60, shutil.get_terminal_size().columns - 1)
            print(f"\r{text:{width}.{width}}", end="", file=self._stream, flush=True)
        elif int(share * 10) > self._tenth:
            self._tenth = int(share * 10)
            print(text, file=self._stream, flush=True)

    def close(self) -> None:
        if self._stream.isatty():
            print(file=self._stream, flush=True)
