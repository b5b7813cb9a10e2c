"""A loaded model's tokenizer."""

import ctypes

from lvwb_tui.engines.inprocess.vocabulary import Vocabulary
from lvwb_tui.engines.llama.native import bindings

llama = bindings()


class GgufVocabulary(Vocabulary):
    """A GGUF's tokenizer. It reads `pieces` once, since llama.cpp aborts on an unknown id."""

    def __init__(self, model: int) -> None:
        self._handle = handle = llama.llama_model_get_vocab(model)
        self.size: int = llama.llama_vocab_n_tokens(handle)
        self.pieces = self._read_pieces()
        self.bos: int = llama.llama_vocab_bos(handle)  # -1 when there is none
        self.eos: int = llama.llama_vocab_eos(handle)
        self._wants_bos: bool = llama.llama_vocab_get_add_bos(handle) and self.bos >= 0
        count = ctypes.c_int32()
        suppressed = llama.llama_vocab_get_suppress_tokens(handle, ctypes.byref(count))
        self.suppressed = [suppressed[index] for index in range(count.value)]

    def ends_reply(self, token: int) -> bool:
        return 0 <= token < self.size and bool(llama.llama_vocab_is_eog(self._handle, token))

    def is_control(self, token: int) -> bool:
        return 0 <= token < self.size and bool(llama.llama_vocab_is_control(self._handle, token))

    def tokenize(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        room = len(data) + 8
        while True:
            tokens = (ctypes.c_int32 * room)()
            count = llama.llama_tokenize(self._handle, data, len(data), tokens, room, False, True)
            if count >= 0:
                return list(tokens[:count])
            room = -count

    def tokenize_prompt(self, prompt: str) -> list[int]:
        tokens = self.tokenize(prompt)
        if self._wants_bos:
            tokens.insert(0, self.bos)
        while tokens[:2] == [self.bos, self.bos]:
            del tokens[0]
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
