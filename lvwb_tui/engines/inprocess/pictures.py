"""Puts pictures into prompts and token lists, so that prefixes are matched as they are for text.

In a token list a tile (what one encoder pass gives) takes one negative number for each of its
cache cells: `FILLER`s, and last a number that names the tile. The cache evaluates the whole tile
when it gets that last one, so a list may be cut anywhere, and two pictures never compare equal.
"""

import re
import secrets
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec.structs import replace

from lvwb_tui.engines.inprocess.vocabulary import Vocabulary
from lvwb_tui.errors import RequestRefused
from lvwb_tui.exchange import Media, Message

FILLER = -1
SHOWN_PICTURE = "[picture]"  # in the prompt that a result keeps

PictureTokens = Callable[[Media], list[int]]
"""Returns a picture's tiles within the model's framing tokens, or raises `RequestRefused`."""


def picture_prefix(tokens: list[int]) -> list[int]:
    """Return the tokens up to the end of the last tile, or none if there is no picture."""
    if min(tokens, default=0) >= 0:
        return []
    return tokens[: max((end for end, token in enumerate(tokens, 1) if token < FILLER), default=0)]


class PictureMarkers:
    """Stands a marker in for each picture while the chat template is rendered.

    A marker has a random part, so that no text can spell one.
    """

    def __init__(self, vocabulary: Vocabulary, picture_tokens: PictureTokens) -> None:
        self._vocabulary = vocabulary
        self._picture_tokens = picture_tokens
        self._secret = secrets.token_hex(8)
        self._pattern = re.compile(f"(<{self._secret}:[0-9]+>)")
        self._markers: dict[Media | str, str] = {}
        self._meanings: dict[str, Media | str] = {}

    def render(self, messages: Sequence[Message], template: Callable[[list[Message]], str]) -> str:
        """Render messages that hold pictures, and check that the template showed each once."""
        prompt = template(list(map(self._marked, messages)))
        given = sum(len(message.media) for message in messages)
        found = [self._meanings[marker] for marker in self._pattern.findall(prompt)]
        if (shown := sum(isinstance(meaning, Media) for meaning in found)) != given:
            raise RequestRefused(
                f"The chat template shows {shown} of a prompt's pictures, and it has {given}.",
                "Pass a template that shows each message once with --chat-template.",
            )
        if not self._pattern.split(prompt)[-1].strip():  # a tile gives no logits
            raise RequestRefused(
                "The chat template puts nothing after a picture, so no reply can begin.",
                "Pass a template that opens the assistant's turn with --chat-template.",
            )
        return prompt

    def tokenize(self, prompt: str) -> list[int]:
        vocabulary = self._vocabulary
        first, *rest = self._pattern.split(prompt)
        tokens = vocabulary.tokenize_prompt(first)
        for marker, text in zip(rest[::2], rest[1::2], strict=True):
            if isinstance(meaning := self._meanings[marker], Media):
                tokens += self._picture_tokens(meaning)
            else:
                tokens += vocabulary.tokenize(meaning, special=False)
            tokens += vocabulary.tokenize(text)
        return tokens

    def shown(self, prompt: str) -> str:
        def spell(marker: re.Match[str]) -> str:
            meaning = self._meanings[marker[0]]
            return SHOWN_PICTURE if isinstance(meaning, Media) else meaning

        return self._pattern.sub(spell, prompt)

    def _marked(self, message: Message) -> Message:
        def mark(part: str | Media) -> str:
            if isinstance(part, Media):
                return self._marker(replace(part, at=0))
            if message.role == "assistant":  # its thinking markers are meant as control tokens
                return part
            return self._control_spellings.sub(lambda found: self._marker(found[0]), part)

        return Message(message.role, "".join(map(mark, message.parts())))

    def _marker(self, meaning: Media | str) -> str:
        marker = self._markers.setdefault(meaning, f"<{self._secret}:{len(self._markers)}>")
        self._meanings[marker] = meaning
        return marker

    @cached_property
    def _control_spellings(self) -> re.Pattern[str]:
        """Matches text such as `<image>`, which the tokenizer would take for a picture's frame."""
        vocabulary = self._vocabulary
        texts = map(vocabulary.text, filter(vocabulary.is_control, range(vocabulary.size)))
        longest_first = sorted(filter(str.strip, texts), key=len, reverse=True)
        return re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
