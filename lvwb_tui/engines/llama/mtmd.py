"""Calls llama.cpp's mtmd library, with guards for the calls that would abort or crash."""

import ctypes
import importlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lvwb_tui.engines.llama.native import LOG_CALLBACK, NativeLog, StopFlag, bindings
from lvwb_tui.engines.llama.weights import Weights
from lvwb_tui.errors import Cancelled, LvwbError, RequestRefused

llama = bindings()
mtmd: Any = importlib.import_module("llama_cpp.mtmd_cpp")

Rows = NDArray[np.float32]  # a tile as the text model reads it: one embedding for each cell

_TEXT_CHUNK = 0
_ITS_OWN = "Give the projector that was made for this model with --mmproj."


@dataclass(frozen=True)
class TileChunk:
    handle: int
    cells: int
    non_causal: bool


class Chunks:
    """One picture's framing tokens and tiles, in order. The tiles are valid until `close`."""

    def __init__(self) -> None:
        self.handle = mtmd.mtmd_input_chunks_init()
        self.parts: list[list[int] | TileChunk] = []

    @property
    def tiles(self) -> list[TileChunk]:
        return [part for part in self.parts if isinstance(part, TileChunk)]

    def close(self) -> None:
        mtmd.mtmd_input_chunks_free(self.handle)


class Mtmd:
    """A loaded projector. It must be closed before its weights."""

    def __init__(
        self, path: Path, weights: Weights, limit: int, threads: int, stop: StopFlag, log: NativeLog
    ) -> None:
        self._name, self._model, self._stop, self._log = path.name, weights.label, stop, log
        self._width: int = llama.llama_model_n_embd_inp(weights.handle)
        params = mtmd.mtmd_context_params_default()
        params.use_gpu = bool(weights.gpus)
        params.n_threads = threads
        params.print_timings = False
        params.warmup = False
        params.image_max_tokens = limit or -1
        mtmd.mtmd_helper_log_set(ctypes.cast(LOG_CALLBACK, llama.llama_log_callback), None)
        log.listen()
        self._handle = mtmd.mtmd_init_from_file(os.fsencode(path), weights.handle, params)
        if not self._handle:
            raise LvwbError(
                f"llama.cpp could not load {path} as a projector for {weights.label}: "
                f"{log.reason()}.",
                f"{_ITS_OWN} If it is that one, try another --image-tokens.",
            )

    def chunks(self, size: tuple[int, int], pixels: bytes | None) -> Chunks:
        """Resize and tile RGB pixels. Without any, the tiles can be counted but not encoded."""
        width, height = size
        if pixels is not None and len(pixels) != 3 * width * height:  # mtmd would read past them
            raise ValueError(f"{len(pixels)} bytes are not {width} x {height} RGB pixels")
        data = ctypes.cast(ctypes.c_char_p(pixels), ctypes.POINTER(ctypes.c_uint8))
        bitmap = mtmd.mtmd_bitmap_init(width, height, data)
        marker = mtmd.mtmd_get_marker(self._handle)
        text = mtmd.mtmd_input_text(marker, len(marker), add_special=False, parse_special=True)
        chunks = Chunks()
        self._log.listen()
        status = mtmd.mtmd_tokenize(
            self._handle, chunks.handle, ctypes.byref(text), (ctypes.c_void_p * 1)(bitmap), 1
        )
        mtmd.mtmd_bitmap_free(bitmap)
        count = 0 if status else mtmd.mtmd_input_chunks_size(chunks.handle)
        chunks.parts = [self._part(chunks, index) for index in range(count)]
        if not chunks.tiles or not all(tile.cells for tile in chunks.tiles):
            chunks.close()
            raise RequestRefused(
                f"{self._name} cannot take a picture of {width} x {height} pixels: "
                f"{self._log.reason()}.",
                "Crop or pad the picture.",
            )
        if any(min(part, default=0) < 0 for part in chunks.parts if isinstance(part, list)):
            chunks.close()
            raise LvwbError(
                f"{self._model} lacks the tokens that {self._name} puts around a picture.", _ITS_OWN
            )
        return chunks

    def encode(self, tile: TileChunk) -> Rows:
        self._log.listen()
        if mtmd.mtmd_encode_chunk(self._handle, tile.handle):
            raise self._failure("encode")
        output = mtmd.mtmd_get_output_embd(self._handle)
        return np.ctypeslib.as_array(output, (tile.cells, self._width)).copy()

    def decode(
        self, tile: TileChunk, rows: Rows, context: int, sequence: int, position: int
    ) -> int:
        """Append a tile's rows to a sequence, and return the position that follows them."""
        batch = llama.llama_n_ubatch(context)
        if tile.non_causal and tile.cells > batch:  # its halves would not see each other
            raise ValueError(f"a non-causal tile of {tile.cells} does not fit a batch of {batch}")
        following = ctypes.c_int32(position)
        self._log.listen()
        status = mtmd.mtmd_helper_decode_image_chunk(
            self._handle,
            context,
            tile.handle,
            rows.ctypes.data_as(ctypes.POINTER(ctypes.c_float)),
            position,
            sequence,
            batch,
            ctypes.byref(following),
            mtmd.mtmd_helper_post_decode_callback(),
            None,
        )
        if self._stop.is_set():
            raise Cancelled
        if status:
            raise self._failure("evaluate")
        return following.value

    def close(self) -> None:
        self._log.listen()
        mtmd.mtmd_free(self._handle)

    def _part(self, chunks: Chunks, index: int) -> list[int] | TileChunk:
        chunk = mtmd.mtmd_input_chunks_get(chunks.handle, index)
        if mtmd.mtmd_input_chunk_get_type(chunk) == _TEXT_CHUNK:
            count = ctypes.c_size_t()
            tokens = mtmd.mtmd_input_chunk_get_tokens_text(chunk, ctypes.byref(count))
            return [tokens[place] for place in range(count.value)]
        cells = mtmd.mtmd_input_chunk_get_n_tokens(chunk)
        return TileChunk(chunk, cells, mtmd.mtmd_decode_use_non_causal(self._handle, chunk))

    def _failure(self, action: str) -> LvwbError:
        return LvwbError(
            f"llama.cpp could not {action} a picture for {self._model}: {self._log.reason()}.",
            "Lower --image-tokens or --parallel.",
        )
