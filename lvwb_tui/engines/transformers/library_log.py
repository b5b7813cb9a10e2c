"""Keeps what the libraries and a model's own code write off the terminal, where the app is."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lvwb_tui.engines.base import Log

_LOGGERS = ("transformers", "huggingface_hub", "peft", "accelerate", "torch")
_this_thread = threading.local()  # `written` collects its output while it is being captured


class _ThreadRedirect:
    """A stream that diverts only a capturing thread's writes, and not those of the UI."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        written = getattr(_this_thread, "written", None)
        if written is None:
            return int(self.stream.write(text) or 0)
        written.append(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class _Collector(logging.Handler):
    def __init__(self, written: list[str]) -> None:
        super().__init__()
        self._written = written

    def emit(self, record: logging.LogRecord) -> None:
        self._written.append(f"{self.format(record)}\n")


class LibraryLog:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._written: list[str] = []
        self._taken: dict[logging.Logger, tuple[list[logging.Handler], bool]] = {}
        # Native code writes to the descriptors, and can only be asked to keep quiet.
        os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

    def take_over_loggers(self) -> None:
        """Replace the libraries' log handlers. Call it after the imports, which add them."""
        for logger in map(logging.getLogger, _LOGGERS):
            self._taken.setdefault(logger, (logger.handlers, logger.propagate))
            logger.handlers, logger.propagate = [_Collector(self._written)], False

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Collect this thread's prints and warnings, and log them at the end."""
        streams = {name: _ThreadRedirect(getattr(sys, name)) for name in ("stdout", "stderr")}
        for name, redirect in streams.items():
            setattr(sys, name, redirect)
        _this_thread.written = self._written
        try:
            yield
        finally:
            _this_thread.written = None
            for name, redirect in streams.items():
                if getattr(sys, name) is redirect:  # else the app has ended, and put back its own
                    setattr(sys, name, redirect.stream)
            self._flush()

    def write(self, line: str) -> None:
        """Log a line while capturing, when `log` itself would be captured if it printed."""
        self._written.append(f"{line}\n")

    def close(self) -> None:
        while self._taken:
            logger, former = self._taken.popitem()
            logger.handlers, logger.propagate = former

    def _flush(self) -> None:
        text = "".join(self._written)
        self._written.clear()
        for line in filter(str.strip, text.splitlines()):
            self._log(line)
