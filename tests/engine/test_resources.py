import platform
import sys
from types import SimpleNamespace

import psutil
import pytest

from lvwb_tui.engines import resources


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """8 cores and 9,000 free bytes, under the control groups that a test describes."""
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(resources, "DEVICES", tmp_path)
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=9000))
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 16 if logical else 8)
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda _: range(16), raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n", encoding="utf-8")

    return write


V2 = {
    "own": "0::/pod/app",
    "pod/app/memory.max": "max",
    "pod/app/memory.current": "100",
    "pod/app/cpu.max": "max 100000",
    "pod/memory.max": "1000",
    "pod/memory.current": "700",
    "pod/memory.stat": "anon 400\nactive_file 100\ninactive_file 200",
    "pod/cpu.max": "250000 100000",
}
V1_IN_A_CONTAINER = {
    "own": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
    "memory/memory.limit_in_bytes": "2000",
    "memory/memory.usage_in_bytes": "700",
    "memory/memory.stat": "total_inactive_file 200",
    "cpu/cpu.cfs_quota_us": "50000",
    "cpu/cpu.cfs_period_us": "100000",
}
V1_UNLIMITED = V1_IN_A_CONTAINER | {
    "memory/memory.limit_in_bytes": "9223372036854771712",
    "cpu/cpu.cfs_quota_us": "-1",
}


@pytest.mark.parametrize(
    ("files", "cores", "memory"),
    [({}, 8, 9000), (V2, 2, 600), (V1_IN_A_CONTAINER, 1, 1500), (V1_UNLIMITED, 8, 9000)],
)
def test_the_tightest_limit_counts(machine, files, cores, memory):
    machine(files)
    assert (resources.usable_cores(), resources.available_memory()) == (cores, memory)


def test_affinity_limits_the_cores(machine, monkeypatch):
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda _: [0, 1, 2])
    assert resources.usable_cores() == 3


# Three performance cores of two threads each, and then efficiency cores.
HYBRID = {"cpu_core/cpus": "0-3,4,5"} | {
    f"system/cpu/cpu{cpu}/topology/thread_siblings_list": f"{cpu // 2 * 2}-{cpu // 2 * 2 + 1}"
    for cpu in range(6)
}


@pytest.mark.parametrize(
    ("files", "allowed", "cores"),
    [
        (HYBRID, range(16), 3),
        (HYBRID, [0, 1, 5, 8, 9], 2),
        (HYBRID, range(6, 10), 4),
        (HYBRID | V2, range(16), 2),
        ({"cpu_core/cpus": "0-4"}, range(16), 5),
    ],
)
def test_efficiency_cores_count_only_alone(machine, monkeypatch, files, allowed, cores):
    machine(files)
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda _: allowed)
    assert resources.usable_cores() == cores


@pytest.mark.parametrize(("printed", "cores"), [("6", 6), ("", 8)])
def test_a_mac_is_asked_for_its_performance_cores(machine, monkeypatch, printed, cores):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(resources, "MAC_CORES_COMMAND", [sys.executable, "-c", f"print({printed})"])
    assert resources.usable_cores() == cores
