"""The in-process llama.cpp engine. Importing this package does not load llama.cpp."""

from lvwb_tui.engines.base import Engine, EngineOptions, Log
from lvwb_tui.models.choice import ReadyModel
from lvwb_tui.progress import Progress, no_progress

READABLE_DECISION_TYPES = ("lfm2-d1", "lfm3-d1")


def open_llama_engine(
    model: ReadyModel,
    options: EngineOptions,
    *,
    progress: Progress = no_progress,
    log: Log | None = None,
) -> Engine:
    """Load the model. Raise `LvwbError` if it, or llama-cpp-python itself, cannot be loaded."""
    from lvwb_tui.engines.llama.engine import LlamaEngine

    return LlamaEngine(model, options, progress=progress, log=log)
