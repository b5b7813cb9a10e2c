"""A converted file as llama.cpp sees it."""

import ctypes
import os
from contextlib import contextmanager

import llama_cpp
import numpy as np


class Loaded:
    def __init__(self, model):
        self.model = model
        self.vocab = llama_cpp.llama_model_get_vocab(model)
        self.size = llama_cpp.llama_vocab_n_tokens(self.vocab)

    def tokenize(self, text, add_special=False):
        data = text.encode()
        ids = (llama_cpp.llama_token * 4096)()
        count = llama_cpp.llama_tokenize(self.vocab, data, len(data), ids, 4096, add_special, True)
        return ids[:count]

    def text(self, tokens, special=True):
        buffer, data = ctypes.create_string_buffer(256), b""
        for token in tokens:
            length = llama_cpp.llama_token_to_piece(self.vocab, token, buffer, 256, 0, special)
            data += buffer.raw[:length]
        return data.decode()

    def stops(self):
        return {t for t in range(self.size) if llama_cpp.llama_vocab_is_eog(self.vocab, t)}

    def logits(self, tokens):
        """At every position, with an F32 cache so that only the weights can differ."""
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = 256
        params.n_threads = params.n_threads_batch = 1
        params.type_k = params.type_v = llama_cpp.GGML_TYPE_F32
        params.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        context = llama_cpp.llama_init_from_model(self.model, params)
        assert context
        batch = llama_cpp.llama_batch_init(len(tokens), 0, 1)
        try:
            batch.n_tokens = len(tokens)
            for i, token in enumerate(tokens):
                batch.token[i], batch.pos[i], batch.logits[i] = token, i, True
                batch.n_seq_id[i], batch.seq_id[i][0] = 1, 0
            assert llama_cpp.llama_decode(context, batch) == 0
            logits = llama_cpp.llama_get_logits(context)
            return np.ctypeslib.as_array(logits, (len(tokens), self.size)).copy()
        finally:
            llama_cpp.llama_batch_free(batch)
            llama_cpp.llama_free(context)


@contextmanager
def load(path):
    llama_cpp.llama_backend_init()
    params = llama_cpp.llama_model_default_params()
    params.n_gpu_layers = 0
    model = llama_cpp.llama_model_load_from_file(os.fsencode(path), params)
    assert model
    try:
        yield Loaded(model)
    finally:
        llama_cpp.llama_model_free(model)
