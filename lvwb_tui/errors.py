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
    """Safetensors that cannot become a faithful GGUF. transformers may still run them."""


class RequestRefused(LvwbError):
    """A template or a schema that fails on one request, and may work on others."""


class Cancelled(Exception):
    """The user stopped the work."""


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
    """The scorer stands alone, so it has an error type of its own."""
    from lvwb_scorer.errors import ScorerError

    try:
        yield
    except ScorerError as error:
        raise LvwbError(error.cause, error.next_step) from error
