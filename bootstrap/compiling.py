"""Compiles llama.cpp for this machine, through pip."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bootstrap import wheels
from bootstrap.environment import ENGINE, Environment, say
from bootstrap.progress import Bar, share_done

TRIM = Path(__file__).with_name("trim.cmake")
TRIM_DEFINES = {"CMAKE_PROJECT_llama_cpp_INCLUDE": TRIM.as_posix()}
# Windows allows a path 259 characters. The source's longest has 190, and pip puts 24 before it
# when it is given the source's address. Given the package's name it puts 72, which never fits.
LONGEST_TEMPORARY_FOLDER = 259 - 190 - 24


def install(environment: Environment, *, cuda: bool, afresh: bool) -> bool:
    """Compile and install llama-cpp-python, and say whether that succeeded.

    Unless `afresh`, pip may reuse a wheel that it compiled before.
    """
    defines = dict(TRIM_DEFINES)
    if cuda:
        defines |= {
            "GGML_CUDA": "ON",
            "CMAKE_CUDA_COMPILER": Path(wheels.cuda_compiler()).as_posix(),
        }
    flags = cmake_flags(defines)
    if afresh:
        flags += ["--no-cache-dir", f"--no-binary={ENGINE}"]
    log = environment.folder / "llama-cpp-build.log"
    with _source(environment) as (source, variables):
        command = environment.pip("install", "-v", "--force-reinstall", "--no-deps", *flags, source)
        if run_with_progress(command, variables, log):
            return True
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    errors = [line for line in lines if re.search(r"\berror\b(?!=)", line[:300], re.IGNORECASE)]
    say("\n".join(line[:300] for line in errors[:8] or lines[-8:]))
    say(f"The whole output is in {log}.")
    return False


def cmake_flags(defines: dict[str, str]) -> list[str]:
    return [f"--config-settings=cmake.define.{name}={value}" for name, value in defines.items()]


@contextmanager
def _source(environment: Environment) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield what pip should install, and environment variables that keep its paths short."""
    if sys.platform != "win32":
        yield environment.engine, {}
        return
    source = source_address(environment) or environment.engine
    if len(tempfile.gettempdir()) <= LONGEST_TEMPORARY_FOLDER:
        yield source, {}
        return
    drive = os.environ.get("SYSTEMDRIVE", "C:") + "\\"
    with tempfile.TemporaryDirectory(dir=drive, ignore_cleanup_errors=True) as folder:
        yield source, {"TMPDIR": folder}


def source_address(environment: Environment) -> str:
    """Return the address of the source package in the index that pip is set to use, if any."""
    command = environment.pip("index", "versions", "-vv", ENGINE)
    listing = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    name = re.escape(f"{ENGINE.replace('-', '_')}-{environment.engine_version}.tar.gz")
    found = re.search(rf"Found link (\S+/{name}\S*)", listing)
    # pip hides a password in what it prints, and finds it again in its own settings.
    return re.sub(r"//[^/]*@", "//", found[1]) if found else ""


def run_with_progress(command: list[str], variables: dict[str, str], log: Path) -> bool:
    """Run a build with its output in `log` and a bar on the screen. Say whether it succeeded."""
    variables = os.environ | variables | {"NINJA_STATUS": "[%f/%t] ", "PYTHONUNBUFFERED": "1"}
    bar, share, started = Bar(sys.stderr), 0.0, time.monotonic()
    with (
        log.open("wb") as output,
        log.open(encoding="utf-8", errors="replace") as written,
        subprocess.Popen(command, stdout=output, stderr=output, env=variables) as process,
    ):
        try:
            running = True
            while running:
                try:
                    process.wait(timeout=1)
                    running = False
                except subprocess.TimeoutExpired:
                    pass
                reported = max(filter(None, map(share_done, written.readlines())), default=0.0)
                if reported and not share:  # the download says nothing about the compile's pace
                    started = time.monotonic()
                share = max(share, reported)
                bar.show(share, time.monotonic() - started)
        finally:
            bar.close()
    return process.returncode == 0
