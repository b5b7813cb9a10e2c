"""A loaded model's tokenizer."""

import ctypes
from collections import defaultdict
from functools import cached_property

from lvwb_tui.engines.llama.native import bindings
from lvwb_tui.exchange import spelled_label

llama = bindings()


class Vocabulary:
    """Token texts are read once into `pieces`: asking llama.cpp for an unknown id would abort."""

    def __init__(self, handle: int) -> None:
        self._handle = handle
        self.size: int = llama.llama_vocab_n_tokens(handle)
        self.pieces = self._read_pieces()
        self.bos: int = llama.llama_vocab_bos(handle)  # -1 when there is none
        self.eos: int = llama.llama_vocab_eos(handle)
        self._wants_bos: bool = llama.llama_vocab_get_add_bos(handle) and self.bos >= 0
        count = ctypes.c_int32()
        suppressed = llama.llama_vocab_get_suppress_tokens(handle, ctypes.byref(count))
        self.suppressed = [suppressed[index] for index in range(count.value)]

    def text(self, token: int) -> str:
        return self.pieces[token].decode(errors="replace") if 0 <= token < self.size else ""

    def is_token(self, text: str) -> bool:
        return text.encode() in self.pieces

    def first_token(self, text: str) -> int:
        """Not counting the bare space that some tokenizers put before any text."""
        tokens = self.tokenize(text)
        return next((token for token in tokens if self.text(token).strip()), tokens[0])

    def ends_reply(self, token: int) -> bool:
        return 0 <= token < self.size and bool(llama.llama_vocab_is_eog(self._handle, token))

    def is_control(self, token: int) -> bool:
        return 0 <= token < self.size and bool(llama.llama_vocab_is_control(self._handle, token))

    def spellings(self, label: str) -> list[int]:
        """Every token that counts as this label."""
        return self._tokens_by_label.get(label, [])

    def tokenize(self, text: str) -> list[int]:
        """Special tokens are parsed, and none is added."""
        data = text.encode(errors="replace")
        room = len(data) + 8
        while True:
            tokens = (ctypes.c_int32 * room)()
            count = llama.llama_tokenize(self._handle, data, len(data), tokens, room, False, True)
            if count >= 0:
                return list(tokens[:count])
            room = -count

    def tokenize_prompt(self, prompt: str) -> list[int]:
        """With one BOS if the model or its template wants one, and never two."""
        tokens = self.tokenize(prompt)
        if self._wants_bos:
            tokens.insert(0, self.bos)
        while tokens[:2] == [self.bos, self.bos]:
            del tokens[0]
        return tokens

    @cached_property
    def _tokens_by_label(self) -> dict[str, list[int]]:
        tokens = defaultdict(list)
        for token in range(self.size):
            tokens[spelled_label(self.text(token))].append(token)
        tokens.pop("", None)
        return tokens

    def _read_pieces(self) -> list[bytes]:
        pieces = []
        buffer = ctypes.create_string_buffer(64)
        for token in range(self.size):
            length = llama.llama_token_to_piece(self._handle, token, buffer, len(buffer), 0, True)
            if length < 0:
                buffer = ctypes.create_string_buffer(-length)
                length = llama.llama_token_to_piece(self._handle, token, buffer, -length, 0, True)
            pieces.append(buffer.raw[:length])
        return pieces
