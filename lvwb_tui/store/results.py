"""Result files: `<slug>.json` and `<slug>.predictions.jsonl`."""

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from lvwb_tui import official, paths
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import expand, read_utf8, replace_file, writing
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.formatting import json_text
from lvwb_tui.plan import Plan
from lvwb_tui.records import FORMAT_VERSION, ModelRecord, Prediction, Result, TrackResult
from lvwb_tui.store.journal import Journal, journal_path
from lvwb_tui.store.upstream import completed

PREDICTIONS_SUFFIX = ".predictions.jsonl"
_RESTORE = "Restore it from a copy, or run the model again: stored replies are reused."
_RESULT = msgspec.json.Decoder(Result)
_PREDICTION = msgspec.json.Decoder(Prediction)


class NotAResult(LvwbError):
    """Sound JSON that some other program wrote."""


@dataclass(frozen=True)
class SavedRun:
    result: Result
    path: Path


def save_run(result: Result, predictions: Sequence[Prediction], folder: Path) -> Path:
    """Save a run under a free name. A run saved again, after a retry, replaces itself."""
    lines = b"".join(msgspec.json.encode(prediction) + b"\n" for prediction in predictions)
    # All that a kill can leave is in this folder or named by it, so the rerun clears it.
    staging = folder / f".saving-{fingerprint(result.run_id)}"
    with writing("the result", folder):
        staging.mkdir(parents=True, exist_ok=True)
        try:
            replace_file(staging / "predictions", lines)
            replace_file(staging / "result", result_json(result).encode())
            for number in itertools.count(1):
                path = folder / f"{slug(result)}{f'-{number}' if number > 1 else ''}.json"
                if _holds_run(path, result.run_id) or _claim(path, staging):
                    break
            try:
                (staging / "predictions").replace(predictions_path(path))
                (staging / "result").replace(path)
            finally:
                if not path.exists():
                    predictions_path(path).unlink(missing_ok=True)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return path


def result_json(result: Result) -> str:
    return json_text(result_fields(result)) + "\n"


def result_fields(result: Result) -> dict[str, object]:
    fields = msgspec.to_builtins(result)
    return {name: _whole_floats_as_integers(value) for name, value in fields.items()}


def slug(result: Result) -> str:
    name = result.model.label.lower().replace(" · ", "__")
    name = re.sub(r'[\x00-\x20/:\\<>"|?*]', "_", name).lstrip(".")
    short = name.encode()[:150].decode(errors="ignore")  # file names hold 255 bytes
    return f"{short}__{result.profile}__{created_at(result):%Y%m%d-%H%M%S}"


def created_at(result: Result) -> datetime:
    moment = datetime.fromisoformat(result.created)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def predictions_path(path: Path) -> Path:
    return result_path(path).with_suffix(PREDICTIONS_SUFFIX)


def result_path(path: Path) -> Path:
    """Return the result file of the run that either of its two files names."""
    if path.name.endswith(PREDICTIONS_SUFFIX):
        return path.with_name(path.name.removesuffix(PREDICTIONS_SUFFIX) + ".json")
    return path


def load_result(path: Path | str) -> Result:
    """Read a result file, written by any release of lvwb or by upstream."""
    path = result_path(Path(path))
    text = read_utf8(path)
    try:
        result = _RESULT.decode(text)
        created_at(result)
    except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
        _check_kind(path, text)
        raise LvwbError(f"{path} is damaged: {error}.", _RESTORE) from error
    if result.bench not in (official.BENCH, official.OTHER_BENCH) or (
        result.format_version > FORMAT_VERSION
    ):
        _check_kind(path, text)
    if not result.tracks or not all(map(_plausible, result.tracks.values())):
        raise LvwbError(f"{path} is damaged: its scores are missing or impossible.", _RESTORE)
    return result if result.format_version else completed(result)


def load_predictions(path: Path | str) -> list[Prediction]:
    """Read the predictions of the run that either of its two files names."""
    path = Path(path)
    path = path if path.suffix == ".jsonl" else predictions_path(path)
    predictions = []
    for number, line in enumerate(read_utf8(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            prediction = _PREDICTION.decode(line)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise LvwbError(f"Line {number} of {path} is damaged: {error}.", _RESTORE) from error
        predictions.append(prediction if prediction.outcome else _with_outcome(prediction))
    return predictions


@contextmanager
def stored_items(path: Path | None) -> Iterator[None]:
    """Report a damaged item while a suite reads those in a run's predictions."""
    try:
        yield
    except (msgspec.ValidationError, LookupError) as error:
        raise LvwbError(f"A line of {path} holds a damaged item: {error}.", _RESTORE) from error


def scan_results(folder: Path) -> tuple[list[SavedRun], list[LvwbError]]:
    """Return a folder's runs, newest first, and what is wrong with files that did not open."""
    runs, problems = [], []
    for path in sorted(folder.glob("*.[jJ][sS][oO][nN]")):
        if path.name.startswith(".") or path.is_dir():
            continue
        try:
            runs.append(SavedRun(load_result(path), path))
        except NotAResult:
            continue
        except LvwbError as problem:
            problems.append(problem)
    return sorted(runs, key=lambda run: created_at(run.result), reverse=True), problems


def find_run(reference: str) -> Path:
    """Return the file as given, or the newest run with that file name, id, name or else model."""
    path = expand(reference)
    # Unlike Path's, this `isfile` does not raise on an illegal name.
    if os.path.isfile(path) and path.suffix.lower() != ".gguf":  # noqa: PTH113
        return path
    folders = dict.fromkeys((paths.results_folder(), *_other_folders(reference)))
    runs = [run for folder in folders for run in scan_results(folder)[0]]
    runs.sort(key=lambda run: created_at(run.result), reverse=True)
    for run in runs:
        by_id = len(reference) > 3 and run.result.run_id.startswith(reference)
        if by_id or (reference and reference in (run.result.name, run.path.name, run.path.stem)):
            return run.path
    for run in runs:
        if reference and _names_model(reference, run.result.model):
            return run.path
    for run in runs:  # a preset has its repository's name in lower case
        if reference and reference == Path(run.result.model.input).name.lower():
            return run.path
    what = "has no" if os.path.lexists(path) else "is neither a file nor a"
    raise LvwbError(
        f"{reference} {what} saved run.",
        "Name a run by its result file, its --name, the start of its id or the model that it ran. "
        "`lvwb results` lists saved runs.",
    )


def _names_model(reference: str, model: ModelRecord) -> bool:
    """Tell whether this is the model's path, or what `results` or a sweep's table calls it."""
    name = reference.removesuffix(f" {model.quant}")
    shown = model.label, model.label.partition(" · ")[0], model.file, model.quant
    return name in shown or _names_path(name, model.input)


def _names_path(reference: str, model: str) -> bool:
    """Tell whether this is the model as it was given, its last parts or another path to it."""
    wanted, parts = Path(reference).parts, Path(model).parts
    if not (wanted and parts):
        return False
    whole = os.path.normpath(expand(reference).absolute())
    return parts[-len(wanted) :] == wanted or whole == os.path.normpath(model)


def _other_folders(reference: str) -> Iterator[Path]:
    """Yield the folders that `--out` named for the journal's runs of this name, id or model."""
    if not journal_path().exists():
        return
    with suppress(LvwbError), Journal() as journal:  # saved results do not depend on the journal
        for entry in journal.runs():
            with suppress(msgspec.DecodeError):
                plan = msgspec.json.decode(entry.plan, type=Plan)
                model = ModelRecord(label=entry.label, input=plan.model, quant=plan.quant)
                named = plan.name == reference or entry.id.startswith(reference)
                if plan.out and (named or _names_model(reference, model)):
                    yield Path(plan.out)


def delete_run(path: Path) -> None:
    with writing("changes", path.parent):
        path.unlink(missing_ok=True)
        predictions_path(path).unlink(missing_ok=True)


def _claim(path: Path, staging: Path) -> bool:
    """Take a free name by making its predictions file, or the name that a killed save took."""
    if path.exists():
        return False
    if not (taken := staging / path.name).exists():
        taken.touch()
        try:
            predictions_path(path).touch(exist_ok=False)
        except FileExistsError:
            taken.unlink()
            return False
    return True


def _holds_run(path: Path, run_id: str) -> bool:
    try:
        return bool(run_id) and load_result(path).run_id == run_id
    except LvwbError:
        return False


def _check_kind(path: Path, text: bytes) -> None:
    """Raise if the file is not damaged, only foreign or too new."""
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        return
    ours = isinstance(fields, dict) and fields.get("bench") in (
        official.BENCH,
        official.OTHER_BENCH,
    )
    if not ours or not fields.keys() & {"model", "tracks"}:
        raise NotAResult(f"{path} is not a benchmark result.", "`lvwb results` lists saved runs.")
    version = fields.get("format_version", 0)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise LvwbError(f"{path} was written by a newer lvwb.", "Upgrade lvwb to open it.")


def _plausible(track: TrackResult) -> bool:
    parts = track.per_config, track.per_question, track.baselines, track.groups
    scores = [track, *(score for part in parts for score in part.values())]
    shares = [score.accuracy for score in scores]
    for metric in track.metrics:
        shares += [score.value(metric) or 0 for score in scores if metric.is_share]
    return all(score.n > 0 for score in scores) and all(0 <= share <= 1 for share in shares)


def _with_outcome(prediction: Prediction) -> Prediction:
    """Work out an outcome for one of upstream's predictions, which have none."""
    if prediction.error:
        return replace(prediction, outcome="error", why=prediction.error)
    if prediction.correct:
        return replace(prediction, outcome="right")
    return replace(prediction, outcome="out_of_budget" if prediction.truncated else "wrong")


def _whole_floats_as_integers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_floats_as_integers(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_whole_floats_as_integers(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
