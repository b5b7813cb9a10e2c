"""Evaluates a prompt with pictures by mtmd's own helper, in a fresh context."""

import ctypes
from contextlib import ExitStack

import numpy as np

from lvwb_tui.engines.inprocess.sampling import softmax
from lvwb_tui.engines.llama.mtmd import llama, mtmd
from lvwb_tui.media import stored_picture

MARKER = "<__media__>"


def cold(model, projector, prompt, pictures, *, limit=-1, batch=1024):
    """Returns the next token's probabilities, and the cells and positions that the prompt took."""
    with ExitStack() as cleanup:
        model_params = llama.llama_model_default_params()
        model_params.n_gpu_layers = 0
        weights = llama.llama_model_load_from_file(bytes(model), model_params)
        cleanup.callback(llama.llama_model_free, weights)
        params = llama.llama_context_default_params()
        params.n_ctx, params.n_batch, params.n_ubatch = 2048, batch, batch
        params.n_threads = params.n_threads_batch = 1
        context = llama.llama_init_from_model(weights, params)
        cleanup.callback(llama.llama_free, context)
        options = mtmd.mtmd_context_params_default()
        options.use_gpu, options.warmup, options.n_threads = False, False, 1
        options.image_max_tokens = limit
        vision = mtmd.mtmd_init_from_file(bytes(projector), weights, options)
        assert vision
        cleanup.callback(mtmd.mtmd_free, vision)
        bitmaps = []
        for picture in map(stored_picture, pictures):
            pixels = np.frombuffer(picture.tobytes(), np.uint8)
            data = pixels.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))
            bitmaps.append(mtmd.mtmd_bitmap_init(*picture.size, data))
            cleanup.callback(mtmd.mtmd_bitmap_free, bitmaps[-1])
        chunks = mtmd.mtmd_input_chunks_init()
        cleanup.callback(mtmd.mtmd_input_chunks_free, chunks)
        marked = prompt.replace("[picture]", MARKER).encode()
        text = mtmd.mtmd_input_text(marked, len(marked), False, True)
        array = (ctypes.c_void_p * len(bitmaps))(*bitmaps)
        assert not mtmd.mtmd_tokenize(vision, chunks, ctypes.byref(text), array, len(bitmaps))
        end = ctypes.c_int32()
        assert not mtmd.mtmd_helper_eval_chunks(
            vision, context, chunks, 0, 0, batch, True, ctypes.byref(end)
        )
        size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(weights))
        logits = np.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), (size,))
        return softmax(logits), mtmd.mtmd_helper_get_n_tokens(chunks), end.value
