"""Recognises a reply that has fallen into a cycle."""

_MIN_REPEATS = 3
# Shorter repeats are ordinary text: a rule of dashes, "ha ha ha", a run of zeros.
_MIN_LENGTH = 100


def is_looping(text: str) -> bool:
    """Whether the text ends in three or more exact repeats that cover 100 characters or more."""
    return _ends_in_cycle(text) or _ends_in_cycle(text.rstrip())


def _ends_in_cycle(text: str) -> bool:
    # A cycle that is cut off midway is still a whole cycle when read from the end.
    backwards = text[::-1]
    period = 0
    while True:
        # A longer period must repeat a longer ending, which keeps the candidates few.
        period = backwards.find(backwards[: max(_MIN_LENGTH // 2, period)], period + 1)
        length = max(_MIN_REPEATS * period, _MIN_LENGTH)
        if period < 0 or length > len(backwards):
            return False
        if backwards.startswith(backwards[period:length]):
            return True
