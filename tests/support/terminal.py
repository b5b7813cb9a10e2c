"""The real program in a pseudo-terminal."""

import os
import re
import sys
import time

import pexpect

_STYLE = re.compile(r"\x1b\[[0-9;]*m")


class Terminal:
    def __init__(self, *words, size=(120, 40), program=("-m", "lvwb_tui"), **environment):
        self.process = pexpect.spawn(
            sys.executable,
            [*program, *map(str, words)],
            dimensions=size[::-1],
            env=os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | environment,
            encoding="utf-8",
            codec_errors="replace",
        )
        self.process.delaybeforesend = None
        self.written = ""
        self._searched = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close(force=True)

    def press(self, keys):
        self.read(0)
        self._searched = len(self.written)
        self.process.send(keys)

    def read(self, seconds):
        """Gives False once the program has closed the terminal."""
        deadline = time.monotonic() + seconds
        try:
            while True:
                left = max(0, deadline - time.monotonic())
                self.written += self.process.read_nonblocking(1 << 16, left)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False

    def wait_for(self, text, seconds=120):
        """Until it is drawn, after the last key press."""
        deadline = time.monotonic() + seconds
        while text not in _STYLE.sub("", self.written[self._searched :]):
            self._searched = max(self._searched, len(self.written) - 20_000)
            try:
                left = max(0, deadline - time.monotonic())
                self.written += self.process.read_nonblocking(1 << 16, left)
            except (pexpect.TIMEOUT, pexpect.EOF):
                raise AssertionError(f"no {text!r} in {self.written[-3000:]!r}") from None

    def wait_for_exit(self):
        assert not self.read(120)
        return self.process.wait()
