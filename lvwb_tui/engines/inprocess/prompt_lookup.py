"""Finds where a text repeats itself, for prompt-lookup decoding and for loop detection."""

from itertools import takewhile

NGRAM_SIZE = 3  # tokens by which a repeat is found
TILE = 64  # rows that llama.cpp's faster attention kernel works on, whether or not they are filled
MAX_DRAFT_TOKENS = 4 * TILE - 1  # with the token before them, whole tiles
_MOST_LOGITS = 20_000_000  # of one draft, at 4 bytes each
LOOP_REPEATS = 3
LOOP_TOKENS = 64  # shorter repeats are ordinary text


def longest_draft(vocabulary_size: int) -> int:
    """Return the most draft tokens for one decode, each of which takes a row of logits."""
    tiles = max(1, _MOST_LOGITS // (vocabulary_size * TILE))
    return min(tiles * TILE - 1, MAX_DRAFT_TOKENS)


class PromptLookup:
    def __init__(self, prompt: list[int]) -> None:
        self._tokens: list[int] = []
        self._follows: dict[tuple[int, ...], int] = {}  # the place after a key's last appearance
        self._source = 0  # where the earlier copy of the text's end goes on
        self._matched = 0  # how far back the two agree
        self._start = len(prompt)
        for token in prompt:
            self.add(token)

    def add(self, token: int) -> None:
        tokens = self._tokens
        tokens.append(token)
        key = tuple(tokens[-NGRAM_SIZE:])
        if self._matched and tokens[self._source] == token:
            self._source += 1
            self._matched += 1
        else:
            self._source, self._matched = self._follows.get(key, 0), 0
            while self._matched < self._source and (
                tokens[self._source - self._matched - 1] == tokens[-self._matched - 1]
            ):
                self._matched += 1
        self._follows[key] = len(tokens)

    def draft(self, most: int) -> list[int]:
        """Return up to `most` draft tokens. A longer match gives more, and a mismatch resets it."""
        period = len(self._tokens) - self._source
        # A draft token costs about two thirds of a token on its own, so most must be right.
        count = self._matched if self._matched >= max(period, 16) else (self._matched - 3) // 3
        count = min(count, most, MAX_DRAFT_TOKENS)
        if TILE <= count < most:
            count -= (count + 1) % TILE
        if count <= 0:
            return []
        cycle = self._tokens[self._source : self._source + count]
        if min(cycle) < 0:  # a picture cannot be written
            return list(takewhile(lambda token: token >= 0, cycle))
        return (cycle * (count // period + 1))[:count]

    def is_looping(self) -> bool:
        period = len(self._tokens) - self._source
        cycling = min(self._matched + period, len(self._tokens) - self._start)
        return self._matched > 0 and cycling >= max(LOOP_REPEATS * period, LOOP_TOKENS)
