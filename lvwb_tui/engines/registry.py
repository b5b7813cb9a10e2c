"""From a plan's model to an engine that is ready to work."""

from collections.abc import Callable

from lvwb_tui.engines import aborts
from lvwb_tui.engines.base import Engine, EngineOptions
from lvwb_tui.errors import NotConvertible, check_choice
from lvwb_tui.models.choice import ModelChoice, ReadyModel, names_a_server
from lvwb_tui.progress import Progress
from lvwb_tui.records import ModelRecord

Log = Callable[[str], None]
Opened = tuple[ModelRecord, Engine]


def check_backend(name: str) -> None:
    if name:
        check_choice("backend", name, ("auto", "llama", "hf", "openai", "ollama"))


def open_engine(
    choice: ModelChoice, options: EngineOptions, progress: Progress, log: Log
) -> Opened:
    if names_a_server(choice):
        from lvwb_tui.engines.server import open_server

        return open_server(choice, options, progress, log)
    return _open_files(choice, options, progress, log)


def _open_files(
    choice: ModelChoice, options: EngineOptions, progress: Progress, log: Log
) -> Opened:
    from lvwb_tui.engines.transformers import open_transformers, wants_transformers
    from lvwb_tui.models.prepare import prepare_model

    if wants_transformers(choice):
        return open_transformers(choice, options, progress, log)
    try:
        ready = prepare_model(choice, progress)
    except NotConvertible as refusal:
        return open_transformers(choice, options, progress, log, refusal)
    progress("Loading the model", 0, 0)
    engine = _gguf_engine(ready, options, progress, log)
    record = ModelRecord(
        label=ready.label,
        input=ready.input,
        format="gguf",
        repo=ready.repo,
        sha=ready.sha,
        file=ready.file,
        quant=ready.quant,
        size_bytes=ready.size_bytes,
        backend=engine.info.backend,
        file_sha256=ready.file_sha256,
        params=str(ready.params or ""),
        converted_from=ready.converted_from,
    )
    return record, engine


def _gguf_engine(ready: ReadyModel, options: EngineOptions, progress: Progress, log: Log) -> Engine:
    from lvwb_tui.engines.llama import READABLE_DECISION_TYPES, open_llama_engine

    if ready.decision_type and ready.decision_type not in READABLE_DECISION_TYPES:
        from lvwb_tui.engines.server import start_llama_server

        return start_llama_server(ready, options, progress, log)
    aborts.arm()
    return open_llama_engine(ready, options, progress=progress, log=log)
