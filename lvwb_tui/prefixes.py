"""Finds the start that texts or token lists share. Python 3.15 deprecates its own function."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, cast

Items = TypeVar("Items", bound=Sequence[Any])


def common_prefix(sequences: Iterable[Items]) -> Items:
    """Return the longest start of one or more sequences."""
    ordered: list[Any] = list(sequences)
    first, last = min(ordered), max(ordered)  # what these two share, all between them share
    pairs = enumerate(zip(first, last, strict=False))
    return cast(Items, first[: next((place for place, (a, b) in pairs if a != b), len(first))])
