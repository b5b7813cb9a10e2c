"""How slow preparation (downloading, converting, hashing) reports back."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes what is being done, the bytes done and the bytes in all (0 when unknown).

It raises `Cancelled` to stop the work, so call it several times a second.
"""


def no_progress(activity: str, done: int, total: int) -> None:
    """For callers that neither show progress nor cancel."""
