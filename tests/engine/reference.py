"""The plainest use of llama.cpp, sharing no code with the engine: one new context per prompt."""

import ctypes
from contextlib import contextmanager

import llama_cpp
import numpy as np


class ColdModel:
    def __init__(self, path):
        params = llama_cpp.llama_model_default_params()
        self.model = llama_cpp.llama_model_load_from_file(bytes(path), params)
        assert self.model
        self.vocab = llama_cpp.llama_model_get_vocab(self.model)
        self.size = llama_cpp.llama_vocab_n_tokens(self.vocab)
        self.pieces = [self._piece(token) for token in range(self.size)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        llama_cpp.llama_model_free(self.model)

    def tokens(self, prompt):
        data, room = prompt.encode(), (ctypes.c_int32 * 4096)()
        return room[: llama_cpp.llama_tokenize(self.vocab, data, len(data), room, 4096, True, True)]

    def logits(self, prompt):
        with self._context() as decode:
            return decode(self.tokens(prompt))

    def probabilities(self, prompt):
        logits = self.logits(prompt)
        weights = np.exp(logits - logits.max())
        return weights / weights.sum()

    def label_masses(self, prompt, labels):
        probabilities = self.probabilities(prompt)
        spelled = np.array([piece.strip().strip("()*.:") for piece in self.pieces], dtype=object)
        return np.array([probabilities[spelled == label].sum() for label in labels])

    def distributions(self, tokens, start):
        """The log-probabilities of the whole vocabulary for each token from `start` on."""
        with self._context() as decode:
            rows = [decode(tokens[:start]), *(decode([token]) for token in tokens[start:-1])]
        return np.array([row - np.logaddexp.reduce(row) for row in rows])

    def logprob(self, tokens, start):
        return self.distributions(tokens, start)[range(len(tokens) - start), tokens[start:]].sum()

    def greedy(self, prompt, max_tokens):
        """The text, and the number of tokens with the end token."""
        text, pending = "", self.tokens(prompt)
        with self._context() as decode:
            for count in range(1, max_tokens + 1):
                token = int(decode(pending).argmax())
                if llama_cpp.llama_vocab_is_eog(self.vocab, token):
                    return text, count
                text, pending = text + self.pieces[token], [token]
        return text, max_tokens

    def _piece(self, token):
        buffer = ctypes.create_string_buffer(512)
        length = llama_cpp.llama_token_to_piece(self.vocab, token, buffer, 512, 0, True)
        return buffer.raw[:length].decode(errors="replace")

    @contextmanager
    def _context(self):
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = params.n_batch = params.n_ubatch = 1024
        params.n_threads = params.n_threads_batch = 1
        context = llama_cpp.llama_init_from_model(self.model, params)

        def decode(tokens):
            array = (ctypes.c_int32 * len(tokens))(*tokens)
            batch = llama_cpp.llama_batch_get_one(array, len(tokens))
            assert llama_cpp.llama_decode(context, batch) == 0
            logits = llama_cpp.llama_get_logits_ith(context, -1)
            return np.ctypeslib.as_array(logits, (self.size,)).astype(np.float64)

        try:
            yield decode
        finally:
            llama_cpp.llama_free(context)
