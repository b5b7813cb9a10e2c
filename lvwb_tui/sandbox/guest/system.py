"""Stands in for the clock, randomness, exits and imports, whose real calls would trap."""

import builtins
import importlib.machinery
import importlib.util
import os
import random
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

_START = 1_767_225_600.0  # 1 January 2026, so that a script gives the same result each time


class Unsupported(BaseException):
    """Raised for what real Python can do and the sandbox cannot."""


class _Clock:
    now = _START

    def read(self) -> float:
        self.now += 1e-6
        return self.now

    def sleep(self, seconds: float) -> None:
        self.now += seconds


class _Importer:
    """Imports from the folder in memory."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        for parent in path or sys.path:
            stem = f"{parent}/{name.rpartition('.')[2]}"
            for file in (f"{stem}/__init__.py", f"{stem}.py"):
                if os.path.isfile(file):
                    loader = _Loader(name, file)
                    return importlib.util.spec_from_file_location(name, file, loader=loader)
            if os.path.isdir(stem):
                spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
                spec.submodule_search_locations = [stem]
                return spec
        return None


class _Loader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> Any:
        with open(self.path, "rb") as file:
            return compile(file.read(), self.path, "exec", dont_inherit=True)


def _lacking(what: str) -> Callable[..., Any]:
    def refuse(*_: Any, **__: Any) -> None:
        raise Unsupported(f"The sandbox has no {what}.")

    return refuse


def _exit(status: Any = None) -> None:
    raise SystemExit(status)


def _at(clock: _Clock, convert: Callable[[float], Any]) -> Callable[..., Any]:
    return lambda seconds=None: convert(clock.read() if seconds is None else seconds)


def install() -> None:
    """Replace the system's calls. It runs before other modules bind them to names of their own."""
    clock, noise = _Clock(), random.Random(0)
    for name in ("time", "monotonic", "perf_counter", "process_time"):
        setattr(time, name, clock.read)
        setattr(time, f"{name}_ns", lambda: int(clock.read() * 1e9))
    for name in ("gmtime", "localtime", "ctime"):
        setattr(time, name, _at(clock, getattr(time, name)))
    strftime = time.strftime
    time.strftime = lambda form, when=None: strftime(form, when or time.localtime())
    time.sleep, threading._time = clock.sleep, clock.read
    os.urandom = random._urandom = noise.randbytes
    seed = random.Random.seed
    random.Random.seed = lambda self, a=None, version=2: seed(
        self, noise.getrandbits(64) if a is None else a, version
    )
    random.seed = random._inst.seed
    os._exit = builtins.exit = builtins.quit = _exit
    threading.Thread.start = _lacking("threads")
    os.system = os.popen = _lacking("other programs")
    os.open = _lacking("file descriptors")


def _refuse_real_files(event: str, _: Any) -> None:
    """CPython opens a script to quote its syntax error. It copes with a refusal, but not a trap."""
    if event == "open":
        raise PermissionError("The sandbox has no real files.")


def seal(folder: str) -> None:
    """Cut the ties to the build: its paths, its environment and its random state."""
    sys.path[:], sys.argv[:] = [folder], ["script.py"]
    sys.meta_path[:] = [_Importer()]
    os.environ.clear()
    sys.addaudithook(_refuse_real_files)
    sys.maxsize = 2**63 - 1  # code takes it for infinity, and WebAssembly's is only 2**31 - 1
    random.seed(0)
    # A trace function can jump over a line of the tests.
    sys.settrace = sys.setprofile = lambda _: None
