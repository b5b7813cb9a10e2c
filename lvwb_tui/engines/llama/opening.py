"""Prepares a model as a GGUF and opens it, or hands it to an engine that can run it."""

from dataclasses import replace

from lvwb_tui.engines import aborts
from lvwb_tui.engines.base import EngineOptions, Log, Opened
from lvwb_tui.engines.llama import READABLE_DECISION_TYPES, open_llama_engine
from lvwb_tui.errors import NotConvertible
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.prepare import prepare_model
from lvwb_tui.progress import Progress
from lvwb_tui.records import ModelRecord


def open_gguf(choice: ModelChoice, options: EngineOptions, progress: Progress, log: Log) -> Opened:
    choice = replace(choice, mmproj=choice.mmproj or options.mmproj)
    has_media = not {"see", "hear"}.isdisjoint(options.needs)
    try:
        ready = prepare_model(choice, progress, with_projector=has_media)
    except NotConvertible as refusal:
        from lvwb_tui.engines.transformers.opening import open_transformers

        return open_transformers(choice, options, progress, log, refusal)
    projector = ready.projector
    options = replace(options, mmproj=str(projector.path) if projector else "")
    if projector:
        log(f"The projector is {projector.path}.")
    elif ready.projector_problem:
        log(f"The model runs without a projector. {ready.projector_problem}")
    progress("Loading the model", 0, 0)
    if ready.decision_type and ready.decision_type not in READABLE_DECISION_TYPES:
        from lvwb_tui.engines.server import start_llama_server

        engine = start_llama_server(ready, options, progress, log)
    else:
        aborts.arm()
        engine = open_llama_engine(ready, options, progress=progress, log=log)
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
        layers=ready.layers,
        width=ready.width,
        tokenizer=engine.info.tokenizer,
        projector=projector.name if projector else "",
        projector_sha256=projector.sha256 if projector else "",
    )
    return record, engine
