"""Where a model runs, and whether it fits there."""

import torch

from lvwb_tui.engines.resources import HEADROOM_BYTES, available_memory
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import byte_size


def best_device(cpu: bool) -> str:
    if not cpu and torch.cuda.is_available():
        return "cuda"
    return "mps" if not cpu and torch.backends.mps.is_available() else "cpu"


def device_name(device: str) -> str:
    return str(torch.cuda.get_device_name()) if device == "cuda" else device


def free_memory(device: str) -> int:
    """Return the device's free bytes. Apple's GPU shares the main memory."""
    return int(torch.cuda.mem_get_info()[0]) if device == "cuda" else available_memory()


def release_memory(device: str) -> None:
    if device != "cpu":
        getattr(torch, device).empty_cache()


def check_room_for_weights(name: str, params: int, dtype: str, device: str) -> None:
    needed, free = params * getattr(torch, dtype).itemsize + HEADROOM_BYTES, free_memory(device)
    if needed > free:
        remedies = ["Close other programs"]
        if dtype == "float32":
            remedies.append("pass --dtype bfloat16")
        if device == "cuda":
            remedies.append("pass --cpu")
        raise LvwbError(
            f"{name} needs {byte_size(needed)} of memory as {dtype}, "
            f"and {byte_size(free)} is free.",
            f"{', '.join(remedies)}, or choose a smaller model.",
        )
