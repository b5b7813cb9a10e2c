"""Builds CPython into a WebAssembly component, once, and keeps it compiled in the cache."""

import hashlib
import platform
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from lvwb_tui.errors import LvwbError
from lvwb_tui.extras import how_to_install
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.progress import Progress

if TYPE_CHECKING:
    from wasmtime import Engine
    from wasmtime.component import Component

STACK_BYTES = 32 * 2**20  # each call through functools.cache takes some
_GUEST = Path(__file__).with_name("guest")
_PACKAGES = ("wasmtime", "componentize_py")
_ACTIVITY = "Building the sandbox for code (only the first time)"
_POLL = 0.1  # seconds


def check_installed() -> None:
    if not all(map(find_spec, _PACKAGES)):
        raise LvwbError(
            "--run-code needs the extra `sandbox`, as lvwb runs a model's code nowhere else.",
            how_to_install("sandbox"),
        )


def new_engine() -> "Engine":
    from wasmtime import Config, Engine, _ffi

    config = Config()
    config.epoch_interruption = True
    # wasmtime aborts if this is the smaller of the two, and its Config does not offer it.
    _ffi.wasmtime_config_async_stack_size_set(config.ptr(), 2 * STACK_BYTES)
    config.max_wasm_stack = STACK_BYTES
    return Engine(config)


def cache_folder() -> Path:
    """Return where builds are kept. They hold nothing of a run, so every LVWB_HOME shares them."""
    return user_cache_path() / "lvwb-sandbox"


def component(engine: "Engine", progress: Progress) -> "Component":
    """Load the compiled interpreter. Build it first if it is missing or damaged."""
    folder = cache_folder()
    sources = [file.read_text("utf-8") for file in _sources()]
    name = fingerprint(sources, [*map(version, _PACKAGES)], platform.machine(), sys.platform)
    target, lock = folder / f"{name}.cwasm", FileLock(folder / f"{name}.lock")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=_POLL)
            except Timeout:
                progress(_ACTIVITY, 0, 0)
        with suppress(_Unusable):
            return _load(engine, target)
        _build(target, progress)
        return _load(engine, target)
    except (OSError, _Unusable) as error:
        raise LvwbError(
            f"The sandbox could not be built in {folder}: {error}",
            "Check that the folder is writable and that the disk has 200 MB free.",
        ) from error
    finally:
        lock.release()


class _Unusable(Exception):
    """Raised for a build that is missing, damaged or made for another processor."""


def _sources() -> list[Path]:
    return sorted([*_GUEST.glob("*.py"), *_GUEST.glob("*.wit")])


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _load(engine: "Engine", target: Path) -> "Component":
    from wasmtime import WasmtimeError
    from wasmtime.component import Component

    try:
        # wasmtime runs the file as machine code without checking it.
        if _digest(target).encode() != target.with_suffix(".sha256").read_bytes():
            raise _Unusable("the file is damaged")
        return Component.deserialize_file(engine, str(target))
    except (FileNotFoundError, WasmtimeError) as error:
        raise _Unusable(str(error)) from error


def _build(target: Path, progress: Progress) -> None:
    """Build in a process of its own, as neither tool can be interrupted otherwise."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        for source in _sources():
            shutil.copy(source, scratch)
        command = [sys.executable, "-P", "-m", "lvwb_tui.sandbox.compiling", scratch]
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        try:
            while True:
                progress(_ACTIVITY, 0, 0)
                with suppress(subprocess.TimeoutExpired):
                    said, _ = process.communicate(timeout=_POLL)
                    break
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            raise _Unusable(said.strip()[-500:] or f"it ended with status {process.returncode}")
        built = Path(scratch, "python.cwasm")
        target.with_suffix(".sha256").write_text(_digest(built))
        built.replace(target)
