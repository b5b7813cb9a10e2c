"""Failures that a user can act on. Anything else that is raised is a bug."""


class LvwbError(Exception):
    """An expected failure, shown as its cause and a next step and never as a traceback."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause} {self.next_step}"


class Cancelled(Exception):
    """The user stopped the work."""
