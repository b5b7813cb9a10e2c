"""Failures that a user can act on. Anything else that is raised is a bug."""


class ScorerError(Exception):
    """Input that cannot be scored, with its cause and a next step."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause} {self.next_step}"


class MissingData(ScorerError):
    """Raised when the predictions do not hold their items and no dataset was given."""
