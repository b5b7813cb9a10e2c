"""Recomputes a run's scores from its predictions file, with no model."""

import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lvwb_scorer.dataset import DatasetFolder
from lvwb_scorer.decisions import DecisionScore, score_decision, summarise_decisions
from lvwb_scorer.errors import MissingData, ScorerError
from lvwb_scorer.files import read_json_lines, read_text
from lvwb_scorer.items import SETS, WORKFLOWS, Item, Question, is_number
from lvwb_scorer.marking import Mark, mark_reply
from lvwb_scorer.marking.formula import lacks_algebra
from lvwb_scorer.statistics import round_half_away

_TRACKS = ("decide", "answer", "reason")
_TRACK = re.compile("|".join([*_TRACKS, "calibrated", r"think@\d+"]))
_SUFFIX = ".predictions.jsonl"
_PUBLISHED_SEEDS = (0, 7)
_REPAIR = "Repair or delete that line, or fetch a fresh copy of the file."
_FIELD_TYPES: dict[str, Any] = {
    "id": str,
    "config": str,
    "question": str,
    "output": str,
    "finish": str,
    "output_tokens": int | float,
    "probabilities": dict,
    "item": dict,
}

_Prediction = Mapping[str, Any]
_Data = str | os.PathLike[str] | DatasetFolder | None


@dataclass
class _Track:
    decisions: list[DecisionScore] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    formulas_as_text: bool = False


class _ItemLookup:
    def __init__(self, path: Path, data: _Data) -> None:
        self._path = path
        self._folder = data if isinstance(data, DatasetFolder | None) else DatasetFolder(data)
        self._by_config: dict[str, dict[tuple[str, str], Question | Item]] = {}
        # Set once a prediction's item is known to be absent because the run drew other items.
        self.other_seed: int | None = None

    def find(self, place: str, saved: _Prediction) -> Question | Item | None:
        deciding = _is_decision(saved)
        if row := saved.get("item"):
            try:
                return Question.from_row(row.get("question")) if deciding else Item.from_row(row)
            except ScorerError as error:
                raise ScorerError(f"{place} holds a damaged item. {error.cause}", _REPAIR) from None
        config = saved["config"]
        if config not in self._by_config:
            self._by_config[config] = self._load(config)
        return self._by_config[config].get((saved["id"], saved["question"] if deciding else ""))

    def _load(self, config: str) -> dict[tuple[str, str], Question | Item]:
        if self._folder is None:
            raise MissingData(
                f"{self._path} does not hold the items that it answers.",
                "Give the dataset folder with --data.",
            )
        if config in WORKFLOWS:
            cases = self._folder.cases(config) or []
            return {(case.id, q.id): q for case in cases for q in case.questions}
        if config == "generated" and (seed := _seed(self._path)) not in _PUBLISHED_SEEDS:
            self.other_seed = seed
            return {}
        items = self._folder.items(config) if config in SETS else None
        return {(item.id, ""): item for item in items or []}


def rescore(file: str | os.PathLike[str], data: _Data = None) -> dict[str, Any]:
    """Score a `.predictions.jsonl` file, or the one beside a result `.json` file.

    Predictions that do not hold their item need `data`, a dataset folder. Each track counts those
    whose item is not found as `skipped`, and those that only the result counts as `missing`.
    """
    path = _predictions_file(Path(os.path.expanduser(file)))  # noqa: PTH111 (Path's can raise)
    predictions = _read_predictions(path)
    items = _ItemLookup(path, data)
    tracks = {name: _Track() for name in (*_TRACKS, *(p["track"] for _, p in predictions))}
    for place, p in predictions:
        track = tracks[p["track"]]
        item = items.find(place, p)
        if isinstance(item, Question):
            track.decisions.append(score_decision(item, _probabilities(p)))
        elif isinstance(item, Item):
            track.marks.append(_mark(item, p))
            track.formulas_as_text |= lacks_algebra(item)
        else:
            track.skipped[p["config"]] += 1
    other_seed = (
        f"The run drew its generated items with seed {items.other_seed}, "
        "so they cannot be matched with the dataset's."
    )
    if not any(track.decisions or track.marks for track in tracks.values()):
        configs = sorted({p["config"] for _, p in predictions})
        if items.other_seed is not None and configs == ["generated"]:
            raise ScorerError(other_seed, "Rescore a run that used seed 0 or 7.")
        raise ScorerError(
            f"The dataset holds none of the items that {path} answers ({', '.join(configs)}).",
            "Give the dataset that the run used with --data.",
        )
    report = {name: _figures(track) | _formula_note(track) for name, track in tracks.items()}
    for name, track in tracks.items():
        if track.skipped:
            report[name]["skipped"] = dict(track.skipped)
        if track.skipped["generated"] and items.other_seed is not None:
            report[name]["note"] = other_seed
    found = Counter(p["track"] for _, p in predictions)
    for name, count in _counts_in_result(path).items():
        if count > found[name]:
            report.setdefault(name, {})["missing"] = count - found[name]
    return {name: figures for name, figures in report.items() if figures}


def _formula_note(track: _Track) -> dict[str, str]:
    note = "math-verify is not installed, so formulas were compared as text."
    return {"note": note} if track.formulas_as_text else {}


def _predictions_file(path: Path) -> Path:
    if path.suffix.lower() != ".json":
        return path
    beside = path.with_suffix(_SUFFIX)
    if not os.path.exists(beside):  # noqa: PTH110 - Path.exists raises in an unreadable folder
        read_text(path)
        raise ScorerError(
            f"{path} has no predictions file beside it.",
            f"Put {beside.name} in the same folder, or give that file's path.",
        )
    return beside


def _result_file(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(_SUFFIX) + ".json")


def _counts_in_result(path: Path) -> dict[str, int]:
    try:
        tracks = json.loads(read_text(_result_file(path)))["tracks"]
        return {name: int(tracks[name]["n"]) for name in tracks if _TRACK.fullmatch(name)}
    except (ScorerError, ValueError, RecursionError, LookupError, TypeError, OverflowError):
        return {}  # the predictions can be scored without it


def _seed(path: Path) -> int:
    result = _result_file(path)
    if not result.exists():
        return 0
    try:
        seed = json.loads(read_text(result)).get("seed", 0)
    except (ValueError, RecursionError, AttributeError):
        seed = None
    if not isinstance(seed, int):
        raise ScorerError(
            f"{result} is damaged, so the seed of the generated items is unknown.",
            "Fetch a fresh copy, or move it away to assume the published seed.",
        )
    return seed


def _read_predictions(path: Path) -> list[tuple[str, _Prediction]]:
    predictions: dict[tuple[str, ...], tuple[str, _Prediction]] = {}
    for place, saved in read_json_lines(path):
        if problem := _format_problem(saved):
            raise ScorerError(f"{place} is not a prediction: {problem}.", _REPAIR)
        key = (saved["track"], saved["config"], saved["id"], saved.get("question") or "")
        if key in predictions:
            raise ScorerError(
                f"{place} repeats the {saved['track']} prediction for {saved['id']}.",
                "Delete one of the two lines.",
            )
        predictions[key] = place, saved
    if not predictions:
        raise ScorerError(
            f"{path} holds no predictions.", "Give the predictions file of a finished run."
        )
    return list(predictions.values())


def _format_problem(saved: _Prediction) -> str:
    if not _TRACK.fullmatch(str(saved.get("track"))):
        return f"'track' is not one of {', '.join(_TRACKS)}"
    for name in ("config", "id", "question") if _is_decision(saved) else ("config", "id"):
        if not saved.get(name):
            return f"it has no '{name}'"
    for name, kind in _FIELD_TYPES.items():
        if saved.get(name) is not None and not isinstance(saved[name], kind):
            return f"'{name}' has the wrong type"
    if not all(map(is_number, (saved.get("probabilities") or {}).values())):
        return "a probability is not a number"
    return ""


def _is_decision(saved: _Prediction) -> bool:
    return saved["track"] in ("decide", "calibrated")


def _probabilities(saved: _Prediction) -> Mapping[str, float]:
    probabilities = saved.get("probabilities") or {}
    # Predictions without their item have no flag, so a uniform distribution means no answer.
    looks_uniform = not saved.get("item") and len(set(probabilities.values())) == 1
    if saved.get("error") or saved.get("unanswered") or (looks_uniform and len(probabilities) > 1):
        return {}
    return probabilities


def _mark(item: Item, saved: _Prediction) -> Mark:
    if saved.get("error"):
        return Mark.failed(str(saved["error"]))
    if saved.get("item") or saved.get("finish"):
        cut_off = saved.get("finish") in ("length", "context", "loop")
    else:
        budget = _default_budget(saved["track"], item)
        cut_off = bool(saved.get("truncated")) or (saved.get("output_tokens") or 0) >= budget
    return mark_reply(item, saved.get("output") or "", cut_off=cut_off)


def _default_budget(track: str, item: Item) -> int:
    short = item.answer_type in ("mc", "number", "exact")
    if track == "answer":
        return 32 if short else 768
    return 2048 if short else 2048 + 768


def _figures(track: _Track) -> dict[str, Any]:
    if track.decisions:
        summary = summarise_decisions(track.decisions)
        names = ("accuracy", "careful_accuracy", "kl_from_gold", "brier", "ece")
        rounded = {name: round_half_away(getattr(summary, name), 4) for name in names}
        return {"n_decisions": summary.n, **rounded}
    if track.marks:
        return {
            "n": len(track.marks),
            "accuracy": _share([mark.correct for mark in track.marks]),
            "careful_accuracy": _share([mark.careful for mark in track.marks]),
        }
    return {}


def _share(outcomes: Sequence[bool]) -> float:
    return round_half_away(sum(outcomes) / len(outcomes), 4)
