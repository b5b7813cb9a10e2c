"""The cores and memory that this process may really use, container limits included."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import byte_size

HEADROOM_BYTES = 256 * 2**20  # for compute buffers and the rest of the program
CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")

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
    """Count usable physical cores. One thread too many makes ggml many times slower."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(psutil.Process, "cpu_affinity"):  # not on macOS
        limits.append(len(psutil.Process().cpu_affinity()))
    for folder in _cgroup_folders("cpu"):
        quota = _words(folder / "cpu.max") or [
            *_words(folder / "cpu.cfs_quota_us"),
            *_words(folder / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2 and quota[0].isdigit():
            limits.append(int(quota[0]) // int(quota[1]))
    return max(1, min(limits))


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
