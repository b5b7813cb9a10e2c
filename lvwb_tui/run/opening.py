"""From a plan's model to an engine that is ready to work."""

from collections.abc import Callable

from lvwb_tui.engines.base import Engine
from lvwb_tui.progress import Progress
from lvwb_tui.records import ModelRecord
from lvwb_tui.run import aborts
from lvwb_tui.run.plan import Plan, engine_options, model_choice

Opener = Callable[[Plan, Progress, Callable[[str], None]], tuple[ModelRecord, Engine]]
"""Takes the plan, where to report progress, and where to send the engine's log."""


def open_model(
    plan: Plan, progress: Progress, log: Callable[[str], None]
) -> tuple[ModelRecord, Engine]:
    from lvwb_tui.engines.llama import open_llama_engine
    from lvwb_tui.models.prepare import prepare_model

    ready = prepare_model(model_choice(plan), progress)
    progress("Loading the model", 0, 0)
    aborts.arm()
    engine = open_llama_engine(ready, engine_options(plan), progress=progress, log=log)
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
