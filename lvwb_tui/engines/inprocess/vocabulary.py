"""What prompts and jobs need from a tokenizer."""

from abc import ABC, abstractmethod
from collections import defaultdict
from functools import cached_property

from lvwb_tui.exchange import spelled_label
from lvwb_tui.fingerprint import fingerprint

# Results are compared by what this gives, so it must never change.
_SAMPLE = (
    "On a cold morning in 1987 the harbour master counted 43 fishing boats, wrote their names in "
    "alphabetical order, and telephoned the lighthouse keeper about the unpredictable weather"
)


class Vocabulary(ABC):
    size: int
    pieces: list[bytes]  # of each token
    bos: int  # -1 when there is none
    eos: int
    suppressed: list[int]  # never to be picked

    @abstractmethod
    def ends_reply(self, token: int) -> bool: ...

    @abstractmethod
    def is_control(self, token: int) -> bool: ...

    @abstractmethod
    def tokenize(self, text: str, *, special: bool = True) -> list[int]:
        """Tokenize the text and add nothing. With `special`, parse special tokens' spellings."""

    @abstractmethod
    def tokenize_prompt(self, prompt: str) -> list[int]:
        """Tokenize a prompt, with exactly one BOS if the model or its template wants one."""

    @property
    def prefix_token(self) -> int:
        """The token that stands for an empty context."""
        return self.bos if self.bos >= 0 else self.eos

    def text(self, token: int) -> str:
        return self.pieces[token].decode(errors="replace") if 0 <= token < self.size else ""

    def signature(self) -> str:
        """Hash how a fixed text ends in tokens. Engines differ over a space at its start."""
        return fingerprint(self.tokenize(_SAMPLE, special=False)[-24:])

    def is_token(self, text: str) -> bool:
        return text.encode() in self.pieces

    def first_token(self, text: str) -> int:
        """Return the text's first token, skipping the space that some tokenizers put first."""
        tokens = self.tokenize(text)
        return next((token for token in tokens if self.text(token).strip()), tokens[0])

    def spellings(self, label: str) -> list[int]:
        """Return every token that counts as this label."""
        return self._tokens_by_label.get(label, [])

    def is_label(self, text: str) -> bool:
        """Return whether the model would write the text as one token."""
        if text not in self._labels:
            pieces = (self.text(token).strip() for token in self.tokenize(text))
            self._labels[text] = list(filter(None, pieces)) == [text]
        return self._labels[text]

    @cached_property
    def _labels(self) -> dict[str, bool]:
        return {}

    @cached_property
    def _tokens_by_label(self) -> dict[str, list[int]]:
        tokens = defaultdict(list)
        for token in range(self.size):
            tokens[spelled_label(self.text(token))].append(token)
        tokens.pop("", None)
        return tokens
