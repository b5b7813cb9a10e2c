"""From a plan's model to an engine that is ready to work."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lvwb_tui.engines import aborts
from lvwb_tui.engines.base import Engine, EngineOptions
from lvwb_tui.errors import NotConvertible
from lvwb_tui.models.choice import ModelChoice, ReadyModel, names_a_server
from lvwb_tui.progress import Progress
from lvwb_tui.records import ModelRecord
from lvwb_tui.run.plan import Plan, engine_options, model_choice

Log = Callable[[str], None]
Opened = tuple[ModelRecord, Engine]
Opener = Callable[[Plan, Progress, Log], Opened]
"""Takes the plan, where to report progress, and where to send the engine's log."""


def open_model(plan: Plan, progress: Progress, log: Log, *, shortcuts: bool = True) -> Opened:
    choice, options = model_choice(plan), replace(engine_options(plan), shortcuts=shortcuts)
    if names_a_server(choice):
        from lvwb_tui.engines.server import open_server

        return open_server(choice, options, progress, log)
    return _open_files(choice, options, progress, log)


def without_shortcuts(opener: Opener) -> Opener:
    """For timing the model itself. Another opener chooses its engine's options on its own."""
    return partial(open_model, shortcuts=False) if opener is open_model else opener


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
