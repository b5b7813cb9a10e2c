"""The cores and memory that this process may really use, container limits included."""

import os
import platform
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import psutil

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import byte_size

HEADROOM_BYTES = 256 * 2**20  # for compute buffers and the rest of the program
CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
DEVICES = Path("/sys/devices")
MAC_CORES_COMMAND = ["/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu"]

# The limit, the usage, and the field of memory.stat for usage that can be reclaimed: v2, then v1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
)


def usable_cores() -> int:
    """Count usable performance cores. One thread too many makes ggml many times slower."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(psutil.Process, "cpu_affinity"):  # not on macOS
        allowed = set(psutil.Process().cpu_affinity())
        limits.append(_intel_performance_cores(allowed) or len(allowed))
    if platform.system() == "Darwin":
        limits.append(_mac_performance_cores() or limits[0])
    for folder in _cgroup_folders("cpu"):
        quota = _words(folder / "cpu.max") or [
            *_words(folder / "cpu.cfs_quota_us"),
            *_words(folder / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2 and quota[0].isdigit():
            limits.append(int(quota[0]) // int(quota[1]))
    return max(1, min(limits))


def _intel_performance_cores(allowed: set[int]) -> int:
    """Count the performance cores with an allowed CPU. Linux lists them only on a hybrid chip."""
    cpus: set[int] = set()
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", _text(DEVICES / "cpu_core" / "cpus")):
        cpus.update(range(int(first), int(last or first) + 1))
    siblings = "system/cpu/cpu{}/topology/thread_siblings_list"
    return len({_text(DEVICES / siblings.format(cpu)) or cpu for cpu in cpus & allowed})


def _mac_performance_cores() -> int:
    """Count the fastest kind of core, or return 0 where macOS does not tell them apart."""
    try:
        return int(subprocess.run(MAC_CORES_COMMAND, capture_output=True).stdout)
    except (OSError, ValueError):
        return 0


def available_memory() -> int:
    room = [psutil.virtual_memory().available]
    for folder in _cgroup_folders("memory"):
        for limit_file, usage_file, cache_fields in _MEMORY_FILES:
            limit, usage = _words(folder / limit_file), _words(folder / usage_file)
            if limit and usage and limit[0].isdigit():
                words = _words(folder / "memory.stat")
                stat = dict(zip(words[::2], words[1::2], strict=False))
                cache = sum(int(stat.get(field, 0)) for field in cache_fields)
                room.append(int(limit[0]) - int(usage[0]) + cache)
    return max(0, min(room))


def context_too_large(tokens: int, needed_bytes: int, free_bytes: int) -> LvwbError:
    return LvwbError(
        f"The longest request needs a context of {tokens:,} tokens, which takes "
        f"{byte_size(needed_bytes)} of memory, and {byte_size(free_bytes)} is free.",
        "Close other programs, lower --reason-budget, or choose a smaller model.",
    )


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Yield this process's control group and its parents, since any may set the limit."""
    for line in _text(OWN_CGROUPS).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = CGROUP_ROOT / controller if controllers else CGROUP_ROOT
            own = Path(group.lstrip("/"))
            yield from (root / folder for folder in (own, *own.parents))


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
