"""The calls into llama.cpp. They run in the worker process, so an abort cannot kill lvwb."""

import ctypes
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llama_cpp

from lvwb_tui.errors import LvwbError
from lvwb_tui.models.convert.quants import FILE_TYPES
from lvwb_tui.models.convert.refusals import unsupported

_ERROR_LEVEL = 4  # GGML_LOG_LEVEL_ERROR
_TENSOR_COUNTER = re.compile(r"\[\s*(\d+)/\s*(\d+)\]")


class NativeVocabulary:
    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def tokenize(self, text: str) -> list[int]:
        """Tokenize text as a rendered prompt: parse special tokens, and add none."""
        data = text.encode()
        capacity = 4 * len(data) + 8  # a space can become three byte tokens
        ids = (llama_cpp.llama_token * capacity)()
        count = llama_cpp.llama_tokenize(self._handle, data, len(data), ids, capacity, False, True)
        return list(ids[:count])

    def ends_reply(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self._handle, token))


@contextmanager
def open_vocabulary(path: Path) -> Iterator[NativeVocabulary]:
    params = llama_cpp.llama_model_default_params()
    params.vocab_only = True
    params.n_gpu_layers = 0
    with _capture_log() as errors:
        model = llama_cpp.llama_model_load_from_file(os.fsencode(path), params)
        if not model:
            raise unsupported(f"llama.cpp cannot load the result ({_first_error(errors)})")
        try:
            yield NativeVocabulary(llama_cpp.llama_model_get_vocab(model))
        finally:
            llama_cpp.llama_model_free(model)


def quantise(source: Path, target: Path, quant: str, report: Callable[[int, int], None]) -> None:
    size = source.stat().st_size

    def on_line(line: str) -> None:
        if counter := _TENSOR_COUNTER.match(line):
            report(size * (int(counter[1]) - 1) // int(counter[2]), size)

    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = FILE_TYPES[quant]
    with _capture_log(on_line) as errors:
        failed = llama_cpp.llama_model_quantize(
            os.fsencode(source), os.fsencode(target), ctypes.byref(params)
        )
    if not failed:
        return
    reason = _first_error(errors)
    if "iostream" in reason:  # how C++ reports a failed write
        raise OSError(reason)
    raise LvwbError(
        f"llama.cpp could not make a {quant} of this model ({reason}).",
        "Check that the model is undamaged, or choose another quant.",
    )


@contextmanager
def _capture_log(on_line: Callable[[str], None] | None = None) -> Iterator[deque[str]]:
    """Collect llama.cpp's error lines, and pass its other log lines to `on_line`."""
    errors: deque[str] = deque(maxlen=20)

    def receive(level: int, text: bytes, _data: object) -> None:
        line = text.decode(errors="replace").strip()
        if level == _ERROR_LEVEL:
            errors.append(line)
        elif on_line:
            on_line(line)

    callback = llama_cpp.llama_log_callback(receive)
    llama_cpp.llama_log_set(callback, ctypes.c_void_p())
    llama_cpp.llama_backend_init()
    try:
        yield errors
    finally:
        llama_cpp.llama_log_set(llama_cpp.llama_log_callback(), ctypes.c_void_p())


def _first_error(errors: deque[str]) -> str:
    return errors[0] if errors else "it gave no reason"
