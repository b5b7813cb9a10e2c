"""The checks behind `lvwb doctor`."""

import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from typing import Literal

import psutil
from platformdirs import user_cache_path

from lvwb_tui import official, paths
from lvwb_tui.data.hub_datasets import cached_dataset
from lvwb_tui.engines.llama.native import describe_build
from lvwb_tui.engines.resources import usable_cores
from lvwb_tui.errors import LvwbError
from lvwb_tui.extras import has_nvidia_gpu
from lvwb_tui.files import check_writable
from lvwb_tui.formatting import byte_size, counted
from lvwb_tui.hub import TIMEOUT_SECONDS, Repo, list_repo
from lvwb_tui.models.presets import find_preset
from lvwb_tui.models.unconverted import EXTRA_PACKAGES, HOW_TO_INSTALL, extra_is_installed
from lvwb_tui.run.machine import describe_machine
from lvwb_tui.store.journal import Journal
from lvwb_tui.store.preferences import FIRST_PLAN
from lvwb_tui.store.results import scan_results

State = Literal["ok", "note", "failed"]  # failed: no run can work
# The instruction sets that matter most to llama.cpp's speed: its name for each, then NumPy's.
_INSTRUCTIONS = {"AVX2": "AVX2", "AVX512": "AVX512_SKX", "DOTPROD": "ASIMDDP"}


@dataclass(frozen=True)
class Finding:
    topic: str
    state: State
    detail: str


def diagnose() -> list[Finding]:
    """Run each check, and return one finding for each."""
    checks: list[tuple[str, Callable[[], str], State]] = [
        ("machine", _machine, "failed"),
        ("engine", lambda: describe_build()["version"], "failed"),
        ("devices", _devices, "note"),
        ("build", _build, "note"),
        ("hf extra", _hf_extra, "note"),
        ("home", _home, "failed"),
        ("journal", _journal, "failed"),
        ("results", _results, "note"),
        ("hub", _hub, "note"),
        ("data", _data, "note"),
    ]
    findings = []
    for topic, check, on_error in checks:
        try:
            findings.append(Finding(topic, "ok", check()))
        except LvwbError as error:
            findings.append(Finding(topic, on_error, str(error)))
    return findings


def _machine() -> str:
    machine, memory = describe_machine(), psutil.virtual_memory()
    return (
        f"lvwb {machine['lvwb']}, Python {machine['python']}, {machine['os']} {machine['arch']}, "
        f"{machine['cpus']} CPUs ({counted(usable_cores(), 'thread')} by default), "
        f"{byte_size(memory.available)} of {byte_size(memory.total)} free"
    )


def _devices() -> str:
    build = describe_build()
    return f"{build['devices']}; GPU offload: {build['gpu_offload']}; {build['cpu_features']}"


def _build() -> str:
    processor = import_module("numpy._core._multiarray_umath").__cpu_features__
    # A compile on a Mac gains nothing: Metal is always on, and AVX always off.
    processor = {} if sys.platform == "darwin" else processor
    return judge_build(describe_build(), processor, has_nvidia_gpu())


def judge_build(build: Mapping[str, str], processor: Mapping[str, bool], nvidia: bool) -> str:
    """Say that a build suits the machine, or raise `LvwbError` if a compile could be faster."""
    compile_it = "run `python3 start.py --build` in a clone of lvwb."
    if nvidia and build["gpu_offload"] == "no":
        raise LvwbError(
            "This llama.cpp does not use the NVIDIA GPU.",
            f"Install the CUDA toolkit if it is missing, then {compile_it}",
        )
    used = build["cpu_features"].split()
    unused = [
        name for name, key in _INSTRUCTIONS.items() if processor.get(key) and name not in used
    ]
    if unused:
        raise LvwbError(
            f"This llama.cpp does not use the processor's {' and '.join(unused)} instructions.",
            f"One that is compiled here can be faster on the CPU: {compile_it}",
        )
    return "llama.cpp suits this machine"


def _hf_extra() -> str:
    if not extra_is_installed():
        raise LvwbError(
            "Not installed. Adapters, and safetensors that lvwb cannot convert, need it.",
            HOW_TO_INSTALL,
        )
    return ", ".join(f"{package} {version(package)}" for package in EXTRA_PACKAGES)


def _home() -> str:
    check_writable("files", paths.home())
    return f"{paths.home()}, {byte_size(shutil.disk_usage(paths.home()).free)} free"


def _journal() -> str:
    with Journal() as journal:
        replies = sum(model.replies for model in journal.stored_models())
        return f"{counted(replies, 'reply')}, {counted(len(journal.resumable()), 'unfinished run')}"


def _results() -> str:
    runs, problems = scan_results(paths.results_folder())
    if problems:
        raise problems[0]
    found = f"{counted(len(runs), 'run')} in {paths.results_folder()}"
    if not paths.home().is_relative_to(user_cache_path()):
        return found
    raise LvwbError(
        f"{found}. That is a cache folder, which a clean-up tool may empty.",
        f"To keep your results safe, move {paths.home()} and set LVWB_HOME to its new place.",
    )


def _hub() -> str:
    preset = find_preset(FIRST_PLAN.model)
    assert preset
    list_repo(Repo(preset.repo), seconds=TIMEOUT_SECONDS)
    return "reachable"


def _data() -> str:
    if cached := cached_dataset(official.DATASET):
        return f"the official data is cached at {cached[1][:12]}"
    raise LvwbError(
        "The official data is not cached.", "A run fetches it, or else uses the built-in data."
    )
