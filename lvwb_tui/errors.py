"""Failures that a user can act on. Anything else that is raised is a bug."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class LvwbError(Exception):
    """An expected failure, shown as its cause and a next step and never as a traceback."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause} {self.next_step}"


class NotConvertible(LvwbError):
    """Raised for safetensors that cannot become a faithful GGUF. transformers may run them."""


class NoSuchQuant(LvwbError):
    """Raised when a repo or a folder has GGUF files, but none of the wanted quant."""


class UnknownColumns(LvwbError):
    """Raised when a table has no column that lvwb knows for a part of an item."""


class RequestRefused(LvwbError):
    """Raised when a template or a schema fails on one request, and may work on others."""


class Cancelled(Exception):
    """Raised when the user stops the work."""


def check_choice(what: str, given: str, choices: Collection[str]) -> None:
    if given not in choices:
        raise LvwbError(
            f"There is no {what} called {given!r}.", f"Choose from: {', '.join(choices)}."
        )


def check_range(flag: str, given: int, low: int, high: int) -> None:
    if not low <= given <= high:
        raise LvwbError(f"{flag} cannot be {given}.", f"Give a number from {low} to {high}.")


@contextmanager
def scorer_errors() -> Iterator[None]:
    """Re-raise the standalone scorer's `ScorerError` as an `LvwbError`."""
    from lvwb_scorer.errors import ScorerError

    try:
        yield
    except ScorerError as error:
        raise LvwbError(error.cause, error.next_step) from error
