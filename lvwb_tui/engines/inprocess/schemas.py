"""Constrains a reply to a JSON schema, with llguidance."""

import json
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper
from numpy.typing import NDArray

from lvwb_tui.engines.inprocess.vocabulary import Vocabulary
from lvwb_tui.errors import RequestRefused

_SPACE = r" |\n{1,2}[ \t]{0,20}"  # what llama-server allows between two JSON tokens


class Guide:
    """The state of one reply within its schema's grammar."""

    def __init__(self, matcher: LLMatcher, size: int) -> None:
        self._matcher, self._size = matcher, size

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return type(self)(self._matcher.deep_copy(), self._size)

    @property
    def over(self) -> bool:
        return self._matcher.is_stopped()

    def allows(self, token: int) -> bool:
        return self._matcher.validate_tokens([token]) == 1

    def allowed(self) -> NDArray[np.bool_]:
        return np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: self._size] > 0

    def take(self, token: int) -> None:
        self._matcher.consume_token(token)


class Schemas:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._size = vocabulary.size
        self._tokenizer = _tokenizer(vocabulary)
        self._compiled = lru_cache(maxsize=64)(self._compile)

    def guide(self, schema: dict[str, Any]) -> Guide:
        return Guide(self._compiled(json.dumps(schema)).deep_copy(), self._size)

    def _compile(self, schema: str) -> LLMatcher:
        spaced = json.loads(schema) | {"x-guidance": {"whitespace_pattern": _SPACE}}
        # With forcing, fixed text could be spelt in one way only, and not as the model would.
        grammar = f'%llguidance {{"no_forcing": true}}\nstart: %json {json.dumps(spaced)}'
        matcher = LLMatcher(self._tokenizer, LLMatcher.grammar_from_lark(grammar), log_level=0)
        if matcher.is_error():
            reason = matcher.get_error().partition("\n")[0].rstrip(".")
            raise RequestRefused(
                f"A reply cannot be held to this JSON schema: {reason}.", "Repair it."
            )
        return matcher


def _tokenizer(vocabulary: Vocabulary) -> LLTokenizer:
    tokens = range(vocabulary.size)
    endings = [token for token in tokens if vocabulary.ends_reply(token)]
    special = {*endings, *(t for t in tokens if vocabulary.is_control(t) or not vocabulary.text(t))}

    class Source(SimpleNamespace):
        def __call__(self, text: bytes) -> list[int]:
            return vocabulary.tokenize(text.decode(errors="replace"))

    source = Source(
        eos_token_id=endings[0] if endings else 0,
        bos_token_id=None,
        tokens=vocabulary.pieces,
        special_token_ids=sorted(special),
    )
    return LLTokenizer(TokenizerWrapper(source), slices=LLTokenizer.json_slices())
