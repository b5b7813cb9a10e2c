"""The process-wide side of llama.cpp: loading the library, its log, its devices and its aborts."""

import ctypes
import functools
import importlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lvwb_tui.engines.base import Log
from lvwb_tui.errors import LvwbError

_DEBUG, _ERROR, _CONTINUED = 1, 4, 5  # ggml_log_level
_DEDICATED, _INTEGRATED = 1, 2  # the GPUs of ggml_backend_dev_type


@functools.cache
def bindings() -> Any:
    """Import and return the `llama_cpp` module, with its log kept off the terminal."""
    # GNU OpenMP reads this as it loads. With its default, waiting threads spin for so long that
    # one other busy program slows generation several times over.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    try:
        llama = importlib.import_module("llama_cpp")
    except (ImportError, OSError, RuntimeError, AttributeError) as error:
        raise LvwbError(
            f"llama-cpp-python could not be loaded: {str(error).rstrip('.')}.",
            "Run `python3 start.py --build` in a clone of lvwb, or install lvwb again.",
        ) from error
    _capture_log(llama)
    return llama


def start_backends() -> None:
    _capture_log(bindings())
    bindings().llama_backend_init()


class NativeLog:
    """A receiver of llama.cpp's log lines, from its creation until `close`."""

    def __init__(self, listener: Log | None = None) -> None:
        self._listener = listener
        self._unfinished = ""
        self._level = 0
        self._first_error = ""
        self.flash_attention = True  # llama.cpp tells only its log when a device lacks it
        _logs.append(self)

    def listen(self) -> None:
        """Reclaim the log before native work, since other code, such as quantising, takes it."""
        _capture_log(bindings())
        self._first_error = ""

    def reason(self) -> str:
        """Return the first error since `listen`. Later ones only say that a caller failed."""
        reason = re.sub(r"^(\w+: )+(error loading model[\w ]*: )?", "", self._first_error)
        return reason.rstrip(". ") or "its log gives no reason"

    def receive(self, level: int, text: str) -> None:
        if level != _CONTINUED:
            self._level = level
        if self._level == _DEBUG:
            return
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in filter(str.strip, lines):
            if self._level == _ERROR and not self._first_error:
                self._first_error = line
            if "Flash Attention not supported" in line:
                self.flash_attention = False
            if self._listener:
                with suppress(Exception):  # ctypes would print it, and a full disk is no crash
                    self._listener(line)

    def close(self) -> None:
        if self in _logs:
            _logs.remove(self)


_logs: list[NativeLog] = []


def _on_log(level: int, text: bytes | None, _data: int | None) -> None:
    for log in tuple(_logs):
        log.receive(level, (text or b"").decode(errors="replace"))


LOG_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)(_on_log)


def _capture_log(llama: Any) -> None:
    llama.llama_log_set(LOG_CALLBACK, None)


_abort_hook: Callable[[str], None] | None = None


def _on_abort(message: bytes | None) -> None:
    if _abort_hook:
        _abort_hook((message or b"").decode(errors="replace"))


_ABORT_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(_on_abort)


def set_abort_hook(hook: Callable[[str], None] | None) -> None:
    """Have `hook` called with the message of a failed native assertion, on any thread.

    The process dies when the hook returns, so it must flush what it writes. Without a working
    llama.cpp nothing can abort, and this does nothing.
    """
    global _abort_hook
    _abort_hook = hook
    with suppress(LvwbError):
        install = _ggml("ggml_set_abort_callback", ctypes.c_void_p, ctypes.c_void_p)
        install(ctypes.cast(_ABORT_CALLBACK, ctypes.c_void_p) if hook else None)


class StopFlag:
    """A flag that stops a decode from another thread.

    llama.cpp polls hundreds of times a decode. C's `strlen` on this buffer answers without the GIL.
    """

    def __init__(self) -> None:
        self._buffer = ctypes.create_string_buffer(2)

    def set(self) -> None:
        self._buffer.value = b"1"

    def is_set(self) -> bool:
        return bool(self._buffer.value)

    def watch(self, context: int) -> None:
        llama = bindings()
        libc = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
        poll = ctypes.cast(libc.strlen, llama.ggml_abort_callback)
        llama.llama_set_abort_callback(context, poll, ctypes.addressof(self._buffer))


@dataclass(frozen=True)
class Device:
    backend: str  # such as CUDA
    description: str
    free_bytes: int
    kind: int  # a ggml_backend_dev_type
    bus_id: bytes | None


class _DeviceProperties(ctypes.Structure):
    """ggml_backend_dev_props, as the pinned llama-cpp-python has it."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("description", ctypes.c_char_p),
        ("memory_free", ctypes.c_size_t),
        ("memory_total", ctypes.c_size_t),
        ("type", ctypes.c_int),
        ("device_id", ctypes.c_char_p),
        ("caps", ctypes.c_bool * 64),  # five today; the rest is room for ggml to add more
    )


def gpus() -> list[Device]:
    """Return the GPUs that llama.cpp spreads a model over.

    It uses integrated GPUs only when there is no dedicated one. Two backends can list the same
    GPU, so it takes each bus id once, and integrated GPUs from the first backend that has any.
    """
    found = devices()
    dedicated: dict[object, Device] = {}
    for index, device in enumerate(found):
        if device.kind == _DEDICATED:
            dedicated.setdefault(device.bus_id or index, device)
    integrated = [device for device in found if device.kind == _INTEGRATED]
    return [*dedicated.values()] or [d for d in integrated if d.backend == integrated[0].backend]


def devices() -> list[Device]:
    """Return every device that the build can see, including the CPU."""
    start_backends()
    count = _ggml("ggml_backend_dev_count", ctypes.c_size_t)()
    return [_read_device(index) for index in range(count)]


def _read_device(index: int) -> Device:
    pointer, properties = ctypes.c_void_p, _DeviceProperties()
    device = _ggml("ggml_backend_dev_get", pointer, ctypes.c_size_t)(index)
    _ggml("ggml_backend_dev_get_props", None, pointer, pointer)(device, ctypes.byref(properties))
    registry = _ggml("ggml_backend_dev_backend_reg", pointer, pointer)(device)
    return Device(
        backend=_ggml("ggml_backend_reg_name", ctypes.c_char_p, pointer)(registry).decode(),
        description=properties.description.decode(errors="replace"),
        free_bytes=properties.memory_free,
        kind=properties.type,
        bus_id=properties.device_id,
    )


def build_name() -> str:
    llama = bindings()
    return f"llama.cpp {llama.llama_version().decode()} (llama-cpp-python {llama.__version__})"


def describe_build() -> dict[str, str]:
    """Describe the installed build and its devices. Raise `LvwbError` if it cannot be loaded."""
    llama = bindings()
    used = [f"{gpu.description} ({gpu.backend})" for gpu in gpus()]
    system = llama.llama_print_system_info().decode(errors="replace")
    features = re.findall(r"(\w+) = 1\b", system.partition("CPU : ")[2].split(" : ")[0])
    return {
        "version": build_name(),
        "devices": ", ".join([*used, "CPU"]),
        "gpu_offload": "yes" if used else "no",
        "cpu_features": " ".join(features),
    }


@functools.cache
def _ggml(name: str, result: Any, *arguments: Any) -> Any:
    """Return a ggml function that the bindings leave out."""
    llama = bindings()
    library = llama.llama_cpp._lib
    # Windows does not look for a symbol in the libraries that a library depends on.
    for stem in ("ggml-base", "ggml"):
        if not hasattr(library, name):
            folder = Path(llama.llama_cpp._base_path)
            library = llama.llama_cpp.load_shared_library(stem, folder)
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))
