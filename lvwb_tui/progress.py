"""The progress callback for slow preparation: downloading, converting and hashing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes what is being done, the bytes done and the bytes in all (0 when unknown).

It raises `Cancelled` to stop the work, so call it several times a second.
"""


def no_progress(activity: str, done: int, total: int) -> None:
    """Ignore progress, for callers that neither show it nor cancel."""
