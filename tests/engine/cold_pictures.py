"""Evaluates a prompt with pictures by mtmd's own helper, in a fresh context."""

import ctypes
from contextlib import ExitStack

import numpy as np

from lvwb_tui.engines.inprocess.sampling import softmax
from lvwb_tui.engines.llama.idefics3 import cut
from lvwb_tui.engines.llama.mtmd import llama, mtmd
from lvwb_tui.media import stored_picture
from tests.support.tiny_vision import TILE, TOKENS_PER_TILE

MARKER = "<__media__>"
GRIDS = {1: (1, 1), 2: (2, 1), 4: (2, 2)}  # columns and rows, unless a test names others


def cold(model, projector, prompt, pictures, *, limit=-1, batch=1024, grid=None):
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

        def load(most):
            options = mtmd.mtmd_context_params_default()
            options.use_gpu, options.warmup, options.n_threads = False, False, 1
            options.image_max_tokens = most
            vision = mtmd.mtmd_init_from_file(bytes(projector), weights, options)
            assert vision
            cleanup.callback(mtmd.mtmd_free, vision)
            return vision

        def tokenize(vision, text, images):
            bitmaps = []
            for image in images:
                pixels = np.frombuffer(image.tobytes(), np.uint8)
                data = pixels.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))
                bitmaps.append(mtmd.mtmd_bitmap_init(*image.size, data))
                cleanup.callback(mtmd.mtmd_bitmap_free, bitmaps[-1])
            chunks = mtmd.mtmd_input_chunks_init()
            cleanup.callback(mtmd.mtmd_input_chunks_free, chunks)
            marked = text.replace("[picture]", MARKER).encode()
            given = mtmd.mtmd_input_text(marked, len(marked), False, True)
            array = (ctypes.c_void_p * len(bitmaps))(*bitmaps)
            assert not mtmd.mtmd_tokenize(vision, chunks, ctypes.byref(given), array, len(bitmaps))
            count = mtmd.mtmd_input_chunks_size(chunks)
            return [mtmd.mtmd_input_chunks_get(chunks, place) for place in range(count)]

        vision, images = load(limit), list(map(stored_picture, pictures))
        chunks = tokenize(vision, prompt, images)
        if "idefics3" in projector.name:  # each tile is given alone, so mtmd does not resize it
            single, tiles = load(TOKENS_PER_TILE), []
            for image in images:
                count = len(tokenize(vision, MARKER, [image])) // 2 - 1
                tiles += cut(image, *(grid or GRIDS[count]), TILE)
            is_tile = mtmd.mtmd_input_chunk_get_type
            chunks = [
                tokenize(single, MARKER, [tiles.pop(0)])[1] if is_tile(chunk) else chunk
                for chunk in chunks
            ]
        end = ctypes.c_int32()
        for chunk in chunks:
            assert not mtmd.mtmd_helper_eval_chunk_single(
                vision, context, chunk, end.value, 0, batch, True, ctypes.byref(end)
            )
        size = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(weights))
        logits = np.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), (size,))
        return softmax(logits), sum(map(mtmd.mtmd_input_chunk_get_n_tokens, chunks)), end.value
