"""Seeded choices that come out the same on every platform and Python version."""

import random
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
H = TypeVar("H", bound=Hashable)

_ALTERNATIVES = re.compile(r"\[([^\[\]]*)\]")


class Draw:
    """A seeded source of choices. It uses only `random()`, whose sequence Python keeps stable."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed).random
        self._decks: dict[tuple[Any, ...], list[Any]] = {}

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def between(self, low: int, high: int) -> int:
        """Return an integer from `low` to `high`, both included."""
        return low + int(self._random() * (high - low + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def sample(self, options: Iterable[T], count: int) -> list[T]:
        pool = list(options)
        return [pool.pop(int(self._random() * len(pool))) for _ in range(count)]

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return self.sample(options, len(options))

    def deal(self, options: tuple[H, ...]) -> H:
        """Pick an option, using every option once before any comes up again."""
        deck: list[H] = self._decks.setdefault(options, [])
        if not deck:
            deck.extend(self.shuffled(options))
        return deck.pop()

    def phrase(self, pattern: str) -> str:
        """Replace each `[one|another]` in the pattern with one of its alternatives."""
        return _ALTERNATIVES.sub(lambda found: self.pick(found[1].split("|")), pattern)

    def say(self, patterns: tuple[str, ...]) -> str:
        return self.phrase(self.deal(patterns))

    def until(self, make: Callable[["Draw"], T], accept: Callable[[T], bool]) -> T:
        while not accept(candidate := make(self)):
            pass
        return candidate


def deck(counts: Mapping[H, int]) -> tuple[H, ...]:
    """Return each key repeated by its count, for `Draw.deal`."""
    return tuple(key for key, count in counts.items() for _ in range(count))
