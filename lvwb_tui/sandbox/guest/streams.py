"""Standard input and output in memory, as text, as bytes and as the descriptors 0, 1 and 2."""

import builtins
import codecs
import io
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import system


class TooMuchOutput(BaseException):
    pass


class _Input(io.BytesIO):
    def fileno(self) -> int:
        return 0


class _Output(io.BufferedIOBase):
    def __init__(self, streams: "Streams", number: int) -> None:
        self.streams, self.number = streams, number

    def fileno(self) -> int:
        return self.number

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self.streams.write(self.number, data)


class Streams:
    """Keeps what both outputs were sent, in order, even if a script closes or replaces them."""

    def __init__(self, stdin: str, most: int) -> None:
        self.input, self.room = _Input(stdin.encode(errors="replace")), most
        self.printed = io.StringIO()
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def install(self) -> None:
        """Replace the streams. The folder's `open` must be in place, as this one builds on it."""
        self.open_file = builtins.open
        builtins.open = io.open = self.open
        os.read, os.write, os.fstat = self.read, self.write, self.fstat
        # These three would ask the system whether a descriptor is a terminal.
        builtins.input, os.isatty, os.get_terminal_size = _input, lambda _: False, _no_terminal
        sys.stdin = sys.__stdin__ = self.open(0)
        sys.stdout = sys.__stdout__ = self.open(1, "w")
        sys.stderr = sys.__stderr__ = self.open(2, "w")

    def open(self, file: Any, mode: str = "r", *more: Any, **named: Any) -> Any:
        if not isinstance(file, int):
            return self.open_file(file, mode, *more, **named)
        _check(file, 0, 1, 2)
        binary = _Output(self, file) if file else self.input
        if "b" in mode:
            return binary
        return _Text(binary, "utf-8", "replace", write_through=True)

    def read(self, number: int, size: int) -> bytes:
        _check(number, 0)
        return self.input.read(size)

    def write(self, number: int, data: Any) -> int:
        _check(number, 1, 2)
        text = self.decoder.decode(data)
        self.printed.write(text[: max(0, self.room)])
        self.room -= len(text)
        if self.room < 0:
            raise TooMuchOutput
        return len(data)

    def fstat(self, number: int) -> os.stat_result:
        _check(number, 0, 1, 2)
        size = 0 if number else len(self.input.getvalue())
        return os.stat_result((stat.S_IFREG | 0o644, number, 0, 1, 0, 0, size, 0, 0, 0))

    def text(self, names: Iterable[Any]) -> str:
        """Return the output, after flushing the script's own wrappers as Python would on exit."""
        for value in (sys.stdout, sys.stderr, *names):
            if type(value) in (_Text, io.TextIOWrapper, io.BufferedWriter):
                with suppress(Exception, TooMuchOutput):
                    value.flush()
        return self.printed.getvalue()


class _Text(io.TextIOWrapper):
    def __del__(self) -> None:
        """Leave the bytes open, as every wrapper of the input shares them."""


def _input(prompt: Any = "", /) -> str:
    sys.stdout.write(str(prompt))
    if not (line := sys.stdin.readline()):
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


def _no_terminal(*_: Any) -> None:
    raise OSError("The sandbox has no terminal.")


def _check(number: int, *allowed: int) -> None:
    if number not in allowed:
        raise system.Unsupported("The sandbox has no file descriptors but the standard three.")
