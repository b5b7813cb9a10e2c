"""The hardware, as a result records it."""

import os
import platform
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from lvwb_tui.version import __version__

_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386"}


def describe_machine() -> dict[str, str]:
    """Describe this machine as upstream expects: strings only, with Go's platform names."""
    architecture = platform.machine().lower()
    return {
        "os": platform.system().lower(),
        "arch": _GO_ARCHITECTURES.get(architecture, architecture),
        "cpus": str(os.cpu_count() or 1),
        "processor": _processor(),
        "memory_bytes": str(psutil.virtual_memory().total),
        "python": platform.python_version(),
        "lvwb": __version__,
    }


class MemoryWatch:
    """This process's sampled peak memory. The system's own peak would include earlier runs."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self.peak = 0

    def sample(self) -> int:
        self.peak = max(self.peak, self._process.memory_info().rss)
        return self.peak


def _processor() -> str:
    with suppress(OSError, subprocess.SubprocessError):
        if platform.system() == "Darwin":
            command = ["sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(
                command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True, timeout=5
            ).strip()
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
