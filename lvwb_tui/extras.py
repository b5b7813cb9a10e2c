"""Adds an optional extra to the environment that lvwb is running in."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

from lvwb_tui.errors import LvwbError, check_choice

# These repeat pyproject.toml. Asking for "lvwb[hf]" instead could make an installer fetch
# whichever package has that name in its index.
REQUIREMENTS = {
    "hf": ("peft>=0.22", "torch>=2.6", "transformers>=5.27,<6"),
    "lm-eval": (
        "lm-eval>=0.4.13,<0.5",
        "DataProperty==0.37.0",
        "mbstrdecoder==0.6.1",
        "pytablewriter==0.38.0",
        "setuptools",
        "tabledata==0.0.26",
        "typepy==0.3.1",
    ),
    "math": ("math-verify>=0.9,<0.10",),
    "ray": ("ray>=2.61,<3",),
    "sandbox": ("componentize-py>=0.25.1,<0.26", "wasmtime>=51,<52"),
    "video": ("av>=14.1",),
    "web": ("textual-serve>=1.1.3,<2",),
}


def how_to_install(extra: str) -> str:
    """Return a sentence with the command that installs an extra, from any folder."""
    found = shutil.which("lvwb")
    ours = found and Path(found).resolve().is_relative_to(Path(sys.prefix).resolve())
    lvwb = "lvwb" if ours else f"{_quoted(sys.executable)} -m lvwb_tui"
    return f"Install it with `{lvwb} install {extra}`."


def install(extras: Sequence[str], tell: Callable[[str], None]) -> None:
    """Install the packages of these extras, with the installer's output on standard error."""
    for extra in extras:
        check_choice("extra", extra, REQUIREMENTS)
    wanted = [requirement for extra in extras for requirement in REQUIREMENTS[extra]]
    installer = _installer()
    torch = [requirement for requirement in wanted if requirement.startswith("torch>")]
    if torch and not find_spec("torch") and _default_torch_is_wasted():
        tell("No GPU was found, so lvwb takes the CPU build of PyTorch.")
        if not _install_cpu_build(installer, torch):
            tell("The CPU build could not be had, so lvwb takes the usual one, which is larger.")
    if not _run([*installer, *wanted]):
        raise LvwbError(
            "The install failed, as the installer says above.",
            "Mend what it names, and run this command again.",
        )


def has_nvidia_gpu() -> bool:
    try:
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return listed.stdout.startswith(b"GPU")


def _default_torch_is_wasted() -> bool:
    # Only on Linux does the default build bring gigabytes of CUDA libraries.
    return sys.platform == "linux" and not has_nvidia_gpu()


def _install_cpu_build(installer: list[str], torch: list[str]) -> bool:
    """Install PyTorch with uv, which knows where its CPU builds are. pip does not."""
    if shutil.which("uv"):
        uv = ["uv"]
    elif _run([*installer, "uv>=0.7"]):
        uv = [sys.executable, "-m", "uv"]
    else:
        return False
    return _run([*uv, "pip", "install", "--python", sys.executable, "--torch-backend=cpu", *torch])


def _installer() -> list[str]:
    # uv puts no pip in the environments that it makes, and pipx may use a uv of its own.
    if not find_spec("pip"):
        if shutil.which("uv"):
            return ["uv", "pip", "install", "--python", sys.executable]
        if not _run([sys.executable, "-m", "ensurepip"]):
            raise LvwbError(
                "lvwb's environment has no pip, and Python could not add it.",
                "Install uv, or python3-venv on Debian or Ubuntu, and run this command again.",
            )
    return [sys.executable, "-m", "pip", "install"]


def _run(command: list[str]) -> bool:
    return subprocess.call(command, stdout=sys.__stderr__) == 0


def _quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    # subprocess.list2cmdline would leave < and > bare, and the shell would redirect.
    return word if re.fullmatch(r"[\w.:\\-]+", word) else f'"{word}"'
