"""Chooses and installs a prebuilt wheel from the makers of llama-cpp-python."""

import os
import platform
import re
import shutil
import subprocess
import sys
import threading
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from urllib.error import HTTPError

from bootstrap.environment import Environment

MAKERS_INDEX = "https://abetlen.github.io/llama-cpp-python/whl"
CUDA_WHEELS = ((13, 2), (13, 0), (12, 5), (12, 4), (12, 3), (12, 2), (12, 1), (11, 8))
KINDS_IN_WORDS = "cpu, metal, vulkan, rocm72, and CUDA ones such as cu124"
REACH_SECONDS = 4.0


def index() -> str:
    return (os.environ.get("LVWB_WHEEL_INDEX") or MAKERS_INDEX).rstrip("/")


def suitable_kinds(system: str, processor: str, cuda: tuple[int, int] | None) -> list[str]:
    """Return the kinds of wheel that suit a machine, the best first."""
    if system == "darwin" and processor == "arm64":
        return ["metal", "cpu"]
    # A wheel needs the libraries of its own major version, and none newer than the toolkit's.
    usable = [wheel for wheel in CUDA_WHEELS if cuda and wheel[0] == cuda[0] and wheel <= cuda]
    return [*(f"cu{major}{minor}" for major, minor in usable), "cpu"]


def kinds_for_this_machine() -> list[str]:
    return suitable_kinds(sys.platform, platform.machine(), cuda_toolkit())


def cuda_toolkit() -> tuple[int, int] | None:
    """Return the CUDA toolkit's version, if there is a toolkit and an NVIDIA GPU."""
    if not _output("nvidia-smi", "-L").startswith("GPU"):
        return None
    found = re.search(r"release (\d+)\.(\d+)", _output(cuda_compiler(), "--version"))
    return (int(found[1]), int(found[2])) if found else None


def cuda_compiler() -> str:
    folder = os.environ.get("CUDA_PATH") or os.environ.get("CUDA_HOME") or "/usr/local/cuda"
    return shutil.which("nvcc") or shutil.which("nvcc", path=f"{folder}/bin") or "nvcc"


def _output(*command: str) -> str:
    try:
        return subprocess.check_output(command, text=True, errors="replace", timeout=20)
    except (OSError, subprocess.SubprocessError):
        return ""


def index_answers(seconds: float = REACH_SECONDS) -> bool:
    """Say whether the index can be reached in this time."""
    answered = threading.Event()

    def ask() -> None:
        with suppress(OSError, ValueError, HTTPException):
            try:
                urllib.request.urlopen(f"{index()}/cpu/llama-cpp-python/", timeout=seconds).close()
            except HTTPError as error:
                if error.code != 404:  # a mirror may hold only other kinds
                    raise
            except OSError as error:
                # Python on macOS often has no certificates, while pip brings its own.
                if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                    raise
            answered.set()

    # A socket's timeout does not cover looking up the host's name.
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(seconds)
    return answered.is_set()


def install(environment: Environment, kind: str) -> bool:
    """Install a kind of wheel, and say whether that succeeded."""
    flags = ["--force-reinstall", "--no-deps", "--only-binary=:all:", "--retries=1", "--timeout=20"]
    source = ["--index-url", f"{index()}/{kind}"]
    command = environment.pip("install", *flags, *source, environment.engine)
    return subprocess.call(command, stdout=sys.stderr) == 0
