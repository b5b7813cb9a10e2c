"""Which GPUs count, on machines described through stand-ins for ggml's device functions."""

import psutil
import pytest

from lvwb_tui.engines.llama import native

CPU, DEDICATED, INTEGRATED, ACCELERATOR = range(4)
# Backend, description, kind, bus id and free memory.
CARD = ("CUDA", "card", DEDICATED, b"0000:01:00.0", 4)
SAME_CARD = ("Vulkan", "card", DEDICATED, b"0000:01:00.0", 4)
OTHER_CARD = ("CUDA", "card", DEDICATED, b"0000:02:00.0", 8)
UNNUMBERED = ("SYCL", "card", DEDICATED, None, 2)
BUILT_IN = ("Vulkan", "built in", INTEGRATED, None, 32)
SAME_BUILT_IN = ("SYCL", "built in", INTEGRATED, None, 32)
NO_GPUS = [("BLAS", "library", ACCELERATOR, None, 0), ("CPU", "cores", CPU, None, 64)]


def pretend(monkeypatch, machine):
    def fill(index, reference):
        _, description, kind, bus_id, free = machine[index]
        properties = reference._obj
        properties.description, properties.type = description.encode(), kind
        properties.device_id, properties.memory_free = bus_id, free

    functions = {
        "ggml_backend_dev_count": lambda: len(machine),
        "ggml_backend_dev_get": lambda index: index,
        "ggml_backend_dev_get_props": fill,
        "ggml_backend_dev_backend_reg": lambda index: index,
        "ggml_backend_reg_name": lambda index: machine[index][0].encode(),
    }
    monkeypatch.setattr(native, "_ggml", lambda name, *types: functions[name])


@pytest.mark.parametrize(
    ("present", "used"),
    [
        ([], []),
        ([BUILT_IN], [("Vulkan", 32)]),
        ([BUILT_IN, CARD], [("CUDA", 4)]),
        ([CARD, OTHER_CARD, BUILT_IN], [("CUDA", 4), ("CUDA", 8)]),
        ([CARD, SAME_CARD], [("CUDA", 4)]),
        ([UNNUMBERED, UNNUMBERED], [("SYCL", 2), ("SYCL", 2)]),
        ([BUILT_IN, BUILT_IN, SAME_BUILT_IN], [("Vulkan", 32), ("Vulkan", 32)]),
    ],
)
def test_only_the_gpus_that_llama_cpp_uses_are_counted(monkeypatch, present, used):
    pretend(monkeypatch, present + NO_GPUS)
    assert [(gpu.backend, gpu.free_bytes) for gpu in native.gpus()] == used


def test_the_real_library_s_properties_are_read_from_the_right_places():
    (cpu,) = [device for device in native.devices() if device.kind == CPU]
    assert (cpu.backend, cpu.bus_id) == ("CPU", None)
    assert 0 < cpu.free_bytes <= psutil.virtual_memory().total * 1.1
