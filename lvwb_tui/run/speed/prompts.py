"""Prompts that no cache has seen, of a chosen length in any model's tokens."""

import itertools
import random
from collections.abc import Iterator

from msgspec.structs import replace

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

    def own(self, request: Generate, characters: int) -> Generate:
        """Tag a request's first message, and put that much of the notes before its last."""
        turns = list(request.messages)
        if characters:
            turns[-1] = replace(turns[-1], content=f"{_notes(characters)}\n\n{turns[-1].content}")
        turns[0] = replace(turns[0], content=self._tag() + turns[0].content)
        return replace(request, messages=tuple(turns))

    def characters_before(self, request: Generate, tokens: int) -> int:
        """Estimate the characters of notes that bring a request to so many tokens."""
        own = sum(len(turn.content) for turn in request.messages)
        return max(0, self.characters_for(tokens) + len(_AFTER_NOTES) - own)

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
        return Generate((Message("user", self._tag() + text),), max_tokens)

    def _tag(self) -> str:
        return f"[measurement {next(self._numbers) % 10_000:04}] "


def _notes(characters: int) -> str:
    def sentences() -> Iterator[str]:
        chance = random.Random(0)
        while True:
            yield " ".join(map(chance.choice, _WORDS)) + " "

    return "".join(itertools.islice(itertools.chain.from_iterable(sentences()), characters))
