"""Writes a run as upstream's result files."""

import lzma
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, cast

import msgspec

from lvwb_tui.data.rows import converted, read_json
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand
from lvwb_tui.records import Prediction, Result
from lvwb_tui.suites.base import Export, Predictions
from lvwb_tui.suites.picking import grouped
from lvwb_tui.suites.s1mb.asking import asked_in
from lvwb_tui.suites.s1mb.catalogue import ENGLISH, VISION
from lvwb_tui.suites.s1mb.file_format import (
    Exposure,
    Exposures,
    FilePrediction,
    Metadata,
    Model,
    ResultFile,
    counts_of,
    status_of,
)
from lvwb_tui.suites.s1mb.summary import INCOMPLETE, answer_in, benchmark_metrics
from lvwb_tui.version import __version__

_SETTINGS = ("prompt_version", "template", "parallel", "context", "device", "dtype", "image_tokens")


def export(wanted: Export) -> dict[str, bytes]:
    if len(wanted.runs) > 1 and (wanted.exposure or wanted.publish):
        raise LvwbError("--exposure and --publish are about one model.", "Name one run.")
    files: dict[str, bytes] = {}
    for result, predictions in wanted.runs:
        if result.had_blank_pictures:
            raise LvwbError(
                f"{result.title} was shown blank pictures, which S1MB's files cannot say.",
                "Export a run without --blank-pictures.",
            )
        own = grouped(predictions, lambda prediction: prediction.config)
        model = _model(result, _exposure(wanted.exposure, own) if wanted.exposure else None)
        made = {
            name: _encoded(_file(result, model, rows, predictions)) for name, rows in own.items()
        }
        if wanted.publish:
            return _submission(result, model, made)
        files |= {f"{_safe(result.run_id)}/{_safe(name)}.json": text for name, text in made.items()}
    return files


def _exposure(path: Path, ran: Collection[str]) -> list[Exposure]:
    held = read_json(expand(path))
    listed = held.get("training_exposure") if isinstance(held, dict) else held
    entries: list[Exposure] = converted(listed, cast(Any, Exposures), str(path))
    for entry in entries:
        if entry.benchmark_id not in (*ran, *ENGLISH, *VISION):
            raise LvwbError(
                f"{path} names the unknown benchmark {entry.benchmark_id}.",
                "`lvwb tasks --suite s1mb` lists the ids.",
            )
    return entries


def _model(result: Result, exposure: list[Exposure] | None) -> Model:
    model = result.model
    settings = {key: result.settings[key] for key in _SETTINGS if key in result.settings}
    if model.projector:
        settings |= {"projector": model.projector, "projector_sha256": model.projector_sha256}
    main = result.tracks.get("s1mb")
    return Model(
        id=model.repo or model.label.partition(" · ")[0],
        adapter=f"lvwb-{main.adapter if main else 'box'}",
        revision=model.sha or model.file_sha256 or "unknown",
        settings={"backend": model.backend, "quant": model.quant, **settings},
        total_params=int(model.params) if model.params.isdecimal() else None,
        training_exposure=exposure,
    )


def _file(
    result: Result, model: Model, predictions: Predictions, whole_run: Predictions
) -> ResultFile:
    asked = list(map(asked_in, predictions))
    definition = asked[0].benchmark.definition
    written = list(map(_written, predictions))
    hashes = {p.id: one.input_hash for p, one in zip(predictions, asked, strict=True)}
    environment: dict[str, Any] = {"input_hashes": hashes | asked[0].unasked, **result.system}
    pairs = zip(predictions, asked, strict=True)
    if receipts := {p.id: one.receipts for p, one in pairs if one.receipts}:
        environment["image_preprocessing"] = receipts
    if result.data and (repo := result.settings.get("dataset")):
        environment["dataset_source"] = {"repo_id": repo, "revision": result.data.revision}
    counts = counts_of(written, definition.decision_count)
    # Benchmarks run together, so none has a time of its own.
    track = predictions[0].track
    share = len(predictions) / sum(prediction.track == track for prediction in whole_run)
    return ResultFile(
        format_version=1,
        run_id=_safe(result.run_id),
        created_at=result.created,
        evaluator_version=f"lvwb {__version__}",
        benchmark=msgspec.to_builtins(definition),
        model=model,
        provenance="measured",
        status=status_of(counts),
        counts=counts,
        metrics=benchmark_metrics(predictions),
        elapsed_seconds=round((result.tracks[track].wall_seconds or 0) * share, 3),
        environment=environment,
        predictions=written,
    )


def _written(prediction: Prediction) -> FilePrediction:
    answer, is_box = answer_in(prediction), prediction.type == "box"
    return FilePrediction(
        case_id=prediction.id,
        question_id=prediction.question,
        probabilities=None if is_box else answer,
        box=answer if is_box else None,
        error=None if answer else prediction.error or prediction.why,
    )


def _submission(result: Result, model: Model, files: dict[str, bytes]) -> dict[str, bytes]:
    main = result.tracks.get("s1mb")
    if not main or main.unscored == INCOMPLETE or "dataset" not in result.settings:
        raise LvwbError(
            "A submission needs a complete run of a published category.", "Leave --publish out."
        )
    if not result.model.repo:
        raise LvwbError("A submission is named after its Hub model.", "Run it by its Hub id.")
    folder = _safe(model.id.replace("/", "__"))
    metadata = Metadata(
        model_id=folder,
        display_name=model.id,
        short_name=model.id.partition("/")[2],
        hf_url=f"https://huggingface.co/{model.id}",
        total_params=model.total_params,
        training_exposure=model.training_exposure,
    )
    packed = {f"{folder}/{_safe(n)}.json.xz": lzma.compress(text) for n, text in files.items()}
    return {f"{folder}/metadata.json": _encoded(metadata), **packed}


def _encoded(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]", "-", name).lstrip("._-") or "run"
