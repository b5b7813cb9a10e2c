"""Puts back the process-wide settings that a run changes, for callers such as a training loop."""

import logging
import os
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module

import numpy as np

_VARIABLES = ("GOMP_SPINCOUNT", "TOKENIZERS_PARALLELISM", "TORCH_CPP_LOG_LEVEL")
_LOGGERS = (
    "datasets",
    *(f"huggingface_hub.{part}" for part in ("file_download", "hf_api", "repocard", "utils")),
)
_SETTINGS = (
    ("huggingface_hub.constants", "DOWNLOAD_CHUNK_SIZE"),
    ("huggingface_hub.constants", "HF_HUB_DISABLE_XET"),
    ("datasets.config", "HF_UPDATE_DOWNLOAD_COUNTS"),
)


@contextmanager
def state_restored() -> Iterator[None]:
    """Restore random states, PyTorch's threads, and the libraries' settings after the block."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        for name in _VARIABLES:
            if name not in os.environ:  # a run never replaces a value
                stack.callback(os.environ.pop, name, None)
        for logger in map(logging.getLogger, _LOGGERS):
            stack.callback(logger.setLevel, logger.level)
        with suppress(ValueError):  # a bad HF_ variable, which the run reports if it needs the Hub
            import_module("huggingface_hub.constants")
        for module, name in _SETTINGS:
            if library := sys.modules.get(module):
                stack.callback(setattr, library, name, getattr(library, name))
        _keep_progress_bars(stack)
        _keep_torch(stack)
        yield


def _keep_torch(stack: ExitStack) -> None:
    if not (torch := sys.modules.get("torch")):
        return
    stack.callback(torch.set_num_threads, torch.get_num_threads())
    stack.callback(torch.set_rng_state, torch.get_rng_state())
    if torch.cuda.is_initialized():
        stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())


def _keep_progress_bars(stack: ExitStack) -> None:
    """Switch bars back on where a run switches them off. A library not yet imported has them on."""

    def switch(module: str, function: str) -> None:
        if library := sys.modules.get(module):
            getattr(library, function)()

    hub = sys.modules.get("huggingface_hub.utils")
    if hub and hub.are_progress_bars_disabled():  # transformers' switch also works the Hub's
        stack.callback(hub.disable_progress_bars)
    elif hub:
        stack.callback(hub.enable_progress_bars)
    for module in ("transformers.utils.logging", "datasets.utils.logging"):
        library = sys.modules.get(module)
        if not library or library.is_progress_bar_enabled():
            stack.callback(switch, module, "enable_progress_bar")
