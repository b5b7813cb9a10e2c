"""The engines that lvwb has, and the choice of one for a model.

To add an engine, write its package and add an entry to the end of `ENGINES`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from lvwb_tui.engines.base import EngineOptions, Log, Opened
from lvwb_tui.errors import check_choice
from lvwb_tui.models.choice import ModelChoice, names_a_server
from lvwb_tui.progress import Progress

EngineOpener = Callable[[ModelChoice, EngineOptions, Progress, Log], Opened]


@dataclass(frozen=True)
class EngineEntry:
    backends: tuple[str, ...]  # its names for --backend
    takes: Callable[[ModelChoice], bool]  # whether it also takes a choice that does not name it
    import_opener: Callable[[], EngineOpener]  # late, since an engine's imports are slow


def _llama() -> EngineOpener:
    from lvwb_tui.engines.llama.opening import open_gguf

    return open_gguf


def _transformers() -> EngineOpener:
    from lvwb_tui.engines.transformers.opening import open_transformers

    return open_transformers


def _server() -> EngineOpener:
    from lvwb_tui.engines.server import open_server

    return open_server


# A later entry wins, so the first is the default.
ENGINES = (
    EngineEntry(("llama",), lambda choice: True, _llama),
    EngineEntry(("hf",), lambda choice: bool(choice.base or choice.dtype), _transformers),
    EngineEntry(("openai", "ollama"), names_a_server, _server),
)


def check_backend(name: str) -> None:
    if name:
        check_choice("backend", name, ["auto", *(b for entry in ENGINES for b in entry.backends)])


def open_engine(
    choice: ModelChoice, options: EngineOptions, progress: Progress, log: Log
) -> Opened:
    entry = next(e for e in reversed(ENGINES) if choice.backend in e.backends or e.takes(choice))
    return entry.import_opener()(choice, options, progress, log)
