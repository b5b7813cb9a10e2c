"""Finds the saved and published runs of the picker's models."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lvwb_tui.models.address import without_key
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.records import Result
from lvwb_tui.store.results import SavedRun, created_at, scan_results
from lvwb_tui.store.upstream import published_results
from lvwb_tui.tui.picker.entries import SAFETENSORS, Entry, Key, checked_entry

_SERVED = ("server", "ollama")


@dataclass(frozen=True)
class History:
    runs: Sequence[SavedRun]  # newest first
    published: Result | None


def read_history(folder: Path, entries: Iterable[Entry]) -> tuple[dict[Key, History], list[Entry]]:
    """Return each model's runs, and a row for each model on this disk that ran but has none."""
    runs, listed, others = scan_results(folder)[0], list(entries), []
    rowless = (run.result for run in runs if not any(is_run_of(e, run.result) for e in listed))
    for choice, result in {_choice_of(result): result for result in list(rowless)[::-1]}.items():
        if result.model.input and result.model.format not in _SERVED:
            entry = checked_entry(choice)
            usable = entry.model.downloaded and not entry.model.problem
            if usable and is_run_of(entry, result):
                others.append(entry)
    histories = {
        entry.key: History(
            [run for run in runs if is_run_of(entry, run.result)],
            next((result for result in published_results() if is_run_of(entry, result)), None),
        )
        for entry in (*listed, *others)
    }
    return histories, others[::-1]


def is_run_of(entry: Entry, result: Result) -> bool:
    """Tell whether a run used this row's weights, in this row's quant."""
    model, choice, target = result.model, entry.model.choice, entry.target
    if entry.is_served:
        asked = result.settings.get("server_model")
        same_server = model.format in _SERVED and model.input == without_key(choice.reference)
        return same_server and choice.server_model in ("", asked)
    quant = SAFETENSORS if entry.runs_as in ("transformers", "adapter") else entry.runs_as
    if not target or model.quant != quant:
        return False
    if target.path:
        return _is_unchanged_since(target.path / target.subfolder / target.file, result)
    same_file = model.file.startswith(target.subfolder) and target.file in ("", model.file)
    return model.repo.casefold() == target.repo.casefold() and same_file


def _is_unchanged_since(path: Path, result: Result) -> bool:
    """Tell whether a run named this file or folder, and training has not overwritten it since."""
    with suppress(OSError, ValueError, RuntimeError):
        given = Path(result.model.input).expanduser()
        if result.model.input and any(
            named.exists() and named.samefile(path) for named in (given, given / result.model.file)
        ):
            files = path.glob("*.safetensors") if path.is_dir() else [path]
            ran = created_at(result).timestamp()
            return all(int(file.stat().st_mtime) <= ran for file in files)
    return False


def _choice_of(result: Result) -> ModelChoice:
    model = result.model
    return ModelChoice(
        reference=model.input,
        file=model.file if model.repo and model.file.endswith(".gguf") else "",
        quant=model.quant if model.converted_from else "",
    )
