"""Prompts that no cache has seen, of a chosen length in any model's tokens."""

import itertools
import random
from collections.abc import Iterator

from lvwb_tui.exchange import Generate, Message

CHARACTERS_PER_TOKEN = 4  # where the engine counts none

_TASKS = (
    "Write a long story about a ferry pilot who finds an island that is on no chart.",
    "Explain at length, step by step, how to work out the area of an L-shaped garden.",
    "Write a Python class that keeps a library's loans, with comments and examples of its use.",
    "Write a detailed guide in twelve numbered steps to repairing a bicycle's flat tyre.",
)
_AFTER_NOTES = "\n\nWrite a long, detailed story about the people in these notes."
_WORDS = (
    ("The baker", "A young sailor", "Our neighbour", "The old teacher", "One farmer", "Her cousin"),
    ("carried", "painted", "counted", "repaired", "borrowed", "sold", "found"),
    ("three baskets", "a wooden chair", "the blue boat", "some tools", "two heavy doors"),
    ("near the bridge", "behind the school", "at the market", "on the hill", "by the river"),
    ("before noon.", "in the rain.", "last winter.", "after dark.", "on a quiet morning."),
)


class Prompts:
    def __init__(self) -> None:
        # A server keeps its cache from one test to the next, so the numbers start anywhere.
        self._numbers = itertools.count(random.SystemRandom().randrange(10_000))
        self._counted: dict[int, int] = {}  # a prompt's tokens, by the characters of its notes

    def short(self, count: int, max_tokens: int) -> list[Generate]:
        return [self._request(_TASKS[i % len(_TASKS)], max_tokens) for i in range(count)]

    def with_notes(self, characters: int, max_tokens: int) -> Generate:
        return self._request(_notes(characters) + _AFTER_NOTES, max_tokens)

    def learn(self, characters: int, prompt_tokens: int) -> None:
        self._counted[characters] = prompt_tokens

    def characters_for(self, tokens: int) -> int:
        """Estimate a prompt's characters from the shortest and longest that were counted."""
        counted = sorted(self._counted.items()) or [(0, 0)]
        (short, few), (long, many) = counted[0], counted[-1]
        each = (long - short) / (many - few) if many > few else CHARACTERS_PER_TOKEN
        each = min(each, 2 * CHARACTERS_PER_TOKEN)  # a server that cuts prompts counts too few
        return max(0, round(short + (tokens - few) * each))

    def _request(self, text: str, max_tokens: int) -> Generate:
        tag = f"[measurement {next(self._numbers) % 10_000:04}] "
        return Generate((Message("user", tag + text),), max_tokens)


def _notes(characters: int) -> str:
    def sentences() -> Iterator[str]:
        chance = random.Random(0)
        while True:
            yield " ".join(map(chance.choice, _WORDS)) + " "

    return "".join(itertools.islice(itertools.chain.from_iterable(sentences()), characters))
