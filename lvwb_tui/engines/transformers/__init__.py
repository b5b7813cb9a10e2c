"""The transformers engine. Importing this package does not load PyTorch."""

from collections.abc import Callable

from lvwb_tui.engines.base import Engine, EngineOptions
from lvwb_tui.errors import NotConvertible
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.progress import Progress
from lvwb_tui.records import ModelRecord


def wants_transformers(choice: ModelChoice) -> bool:
    return choice.backend == "hf" or bool(choice.base or choice.dtype)


def open_transformers(
    choice: ModelChoice,
    options: EngineOptions,
    progress: Progress,
    log: Callable[[str], None],
    refusal: NotConvertible | None = None,
) -> tuple[ModelRecord, Engine]:
    """`refusal` is why the converter turned the model down, if it was asked first."""
    from lvwb_tui.engines.transformers.opening import open_engine

    return open_engine(choice, options, progress, log, refusal)
