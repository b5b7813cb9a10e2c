"""Applies upstream's checks to its result files, whoever wrote them."""

import lzma
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from lvwb_tui.data.rows import parse_strict_json
from lvwb_tui.data.sources import files_at
from lvwb_tui.errors import LvwbError
from lvwb_tui.progress import Progress
from lvwb_tui.suites.s1mb import catalogue, metrics
from lvwb_tui.suites.s1mb.cases import Case, is_distribution
from lvwb_tui.suites.s1mb.file_format import (
    ABSTENTION_SCORING,
    Metadata,
    ResultFile,
    counts_of,
    status_of,
)
from lvwb_tui.suites.s1mb.release import Category, open_category

T = TypeVar("T")
MOST_BYTES = 64 * 2**20
METRIC_TOLERANCE = 1e-8
_FIRST_NAME = "hotchpotch/s1mb-dataset"  # of the English dataset


class _Invalid(Exception):
    pass


def validate(path: Path, data: str, progress: Progress) -> dict[str, str]:
    """Map each result file to its first fault, or to an empty string if it is valid."""
    files = [file for file in files_at(path, (".json", ".xz")) if file.is_file()]
    if not files:
        raise LvwbError(
            f"There is no result file at {path}.", "`lvwb export --upstream` makes some."
        )
    opened = cache(lambda name: open_category(name, progress))
    runs: dict[str, object] = {}
    faults = {}
    for file in files:
        name = str(file.relative_to(path if path.is_dir() else path.parent))
        try:
            if file.name == "metadata.json":
                folder = file.absolute().parent.name
                _require(_read(file, Metadata).model_id == folder, f"model_id should be {folder}")
            else:
                _check_envelope(result := _read(file, ResultFile), file, runs)
                _check_against(result, opened(data or _source(result, file)))
            faults[name] = ""
        except _Invalid as fault:
            faults[name] = str(fault)
    return faults


def _read(file: Path, kind: type[T]) -> T:
    opener: Callable[..., Any] = lzma.open if file.suffix == ".xz" else open
    try:
        with opener(file, "rb") as stream:
            raw = stream.read(MOST_BYTES + 1)
        _require(len(raw) <= MOST_BYTES, "it is larger than 64 MiB")
        return msgspec.convert(parse_strict_json(raw), kind)
    except (OSError, EOFError, lzma.LZMAError, ValueError, RecursionError) as error:
        raise _Invalid(str(error)) from None
    except msgspec.ValidationError as error:
        raise _Invalid(str(error).replace("`$.", "`")) from None


def _check_envelope(result: ResultFile, file: Path, runs: dict[str, object]) -> None:
    named = file.name.removesuffix(".xz") == f"{result.benchmark.get('id')}.json"
    _require(named, "it is not named after its benchmark")
    _require(_is_utc(result.created_at), "created_at is no ISO 8601 time in UTC")
    _require(result.model.adapter != "dummy" or result.provenance == "demo", "a dummy is a demo")
    own = result.model, result.provenance, result.evaluator_version
    _require(
        runs.setdefault(result.run_id, own) == own,
        "its model, provenance or evaluator differs from another file of its run",
    )


def _source(result: ResultFile, file: Path) -> str:
    source = result.environment.get("dataset_source")
    if isinstance(source, dict):
        for name in ("english-v1", *catalogue.PRIVATE):
            if source.get("repo_id") in (catalogue.SOURCES[name].dataset, _FIRST_NAME):
                return f"{name}@{source.get('revision')}"
    raise LvwbError(f"{file} names no dataset that lvwb can fetch.", "Give it with --data DIR.")


def _check_against(result: ResultFile, category: Category) -> None:
    name = result.benchmark["id"]
    _require(name in category.benchmarks, f"{category.id} has no such benchmark")
    definition = category.definition(name)
    usual = {"evaluation_family": "ordinary"}
    same = usual | result.benchmark == usual | msgspec.to_builtins(definition)
    _require(same, "its benchmark differs from the definition")
    for entry in result.model.training_exposure or ():
        known = entry.benchmark_id in (*category.benchmarks, *catalogue.ENGLISH, *catalogue.VISION)
        _require(known, f"training_exposure names the unknown benchmark {entry.benchmark_id}")
    cases = category.release.cases(definition)
    hashes = {case.id: case.input_hash for case in cases}
    _require(result.environment.get("input_hashes") == hashes, "input_hashes differ from the data")
    answers = _answers(result, cases)
    counts = counts_of(result.predictions, definition.decision_count)
    _require(result.counts == counts, "its counts differ from its predictions")
    _require(result.status == status_of(counts), f"its status should be {status_of(counts)}")
    scoring = result.environment.get("abstention_scoring")
    _require(not counts.abstained or scoring == ABSTENTION_SCORING, "abstention_scoring is wrong")
    base = metrics.baselines(definition.task, [d for case in cases for d in case.decisions])
    found = metrics.benchmark_metrics(definition.task, answers, base)
    _require(result.metrics.keys() == found.keys(), "its metrics have other keys")
    for key, value in found.items():
        _require(_agree(result.metrics[key], value), f"{key} should be {value}")


def _answers(result: ResultFile, cases: Sequence[Case]) -> list[metrics.Answer]:
    left = {(case.id, decision.id): decision for case in cases for decision in case.decisions}
    answers: list[metrics.Answer] = []
    for prediction in result.predictions:
        name = f"the prediction for {prediction.case_id} {prediction.question_id}"
        if not (decision := left.pop((prediction.case_id, prediction.question_id), None)):
            raise _Invalid(f"{name} is unknown or repeated")
        if prediction.error is not None:
            continue
        if decision.type == "box":
            answer, wanted = prediction.box, "box with ordered edges from 0 to 1"
            sound = metrics.as_box(answer) is not None
        else:
            answer, wanted = prediction.probabilities, "distribution over its criteria"
            sound = is_distribution(answer or {}, decision.target)
        _require(sound or bool(prediction.abstention), f"{name} is no {wanted}")
        answers.append((decision, answer))
    return answers


def _agree(stored: float | None, found: float | None) -> bool:
    if stored is None or found is None:
        return stored is found
    return abs(stored - found) <= METRIC_TOLERANCE


def _is_utc(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).utcoffset() == timedelta()
    except ValueError:
        return False


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise _Invalid(fault)


def refuse_to_rescore(path: Path, _data: str) -> None:
    """Point to `lvwb validate` if the file is one of S1MB's own."""
    if path.name.endswith(("-test-v1.json", ".json.xz")) or path.stem in catalogue.VISION:
        raise LvwbError(f"{path} is not a run's file.", "`lvwb validate` checks S1MB's own files.")
