"""Reads a run's predictions, and lists and filters them for the inspector."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from rich.cells import cell_len, set_cell_size

from lvwb_tui.analysis.questions import item_name, question_line, question_of
from lvwb_tui.analysis.remarking import run_of
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import figure, one_line
from lvwb_tui.metrics import Metric
from lvwb_tui.naming import run_name
from lvwb_tui.records import NO_CLASS, Prediction, Result
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.store.results import predictions_path
from lvwb_tui.tui.text import OUTCOME_SIGNS
from lvwb_tui.tui.widgets.grid import Cell, GridColumn, GridRow, Tone

ALL, MISTAKES, DISAGREE = "all", "mistakes", "disagree"
_TONES: dict[str, Tone] = {"right": "good", "wrong": "bad", "error": "bad", "measured": "muted"}
_TONES["waiting"] = _TONES["measured"]
_CELL_LENGTH = 14


@dataclass(frozen=True)
class Inspected:
    """A run's predictions, whether it is saved or still going."""

    title: str
    metrics: Mapping[str, Sequence[Metric]]  # by track
    read: Callable[[], Sequence[Prediction]]

    @classmethod
    def saved(cls, result: Result, read: Callable[[], Sequence[Prediction]]) -> Self:
        return cls(run_name(result), {name: t.metrics for name, t in result.tracks.items()}, read)


@dataclass(frozen=True)
class Scope:
    """All items, one set, one question of a set, or one cell of a confusion matrix."""

    config: str = ""
    question: str = ""
    cell: tuple[str, str] | None = None  # the gold class and the predicted one

    def __str__(self) -> str:
        if self.cell:
            gold, predicted = self.cell
            outcome = "answered right" if gold == predicted else f"taken for {predicted}"
            return one_line(f"{gold} {outcome}")
        return "/".join(filter(None, (self.config, self.question)))

    def holds(self, prediction: Prediction) -> bool:
        if self.cell:
            return self.cell == (prediction.expected, prediction.extracted or NO_CLASS)
        if self.config and prediction.config != self.config:
            return False
        if prediction.question or not self.question:
            return self.question in ("", prediction.question)
        meta = prediction.item.get("meta")  # items that are not questions are grouped by a tag
        return isinstance(meta, dict) and self.question in meta.values()


@dataclass(frozen=True)
class Listed:
    """A prediction with all that searching and listing need, worked out once."""

    prediction: Prediction
    row: GridRow
    searched: str

    def has(self, outcome: str) -> bool:
        if outcome == DISAGREE:
            return rules_disagree(self.prediction)
        if outcome == MISTAKES:
            return is_mistake(self.prediction)
        return outcome in (ALL, self.prediction.outcome)


def columns(metric: Metric) -> Sequence[GridColumn]:
    """Return the list's columns. A loss reads no answer, so its value stands in that place."""
    question = GridColumn("Question", shrink_to=26, prose=True)
    if metric.lower_is_better:
        return GridColumn(""), question, GridColumn(metric.title, right=True)
    answers = (GridColumn(title, shrink_to=8, prose=True) for title in ("Answer", "Expected"))
    return GridColumn(""), question, *answers


def read_predictions(entry: Entry) -> list[Prediction]:
    if entry.path is None:
        raise LvwbError(
            "lvwb has only the figures of this published run.",
            "Copy its result and predictions files into the results folder to see more.",
        )
    if not predictions_path(entry.path).exists():
        raise LvwbError(
            f"{predictions_path(entry.path).name} is not beside the result.",
            "Put the two files in one folder.",
        )
    return list(run_of(entry).predictions)


def rules_disagree(prediction: Prediction) -> bool:
    return prediction.correct != (prediction.outcome == "right")


def is_mistake(prediction: Prediction) -> bool:
    return prediction.outcome not in ("right", "measured", "waiting")


def given(p: Prediction) -> str:
    """Return the answer that was read from the reply, or the value that was measured."""
    if p.outcome == "measured":
        return figure(p.value, "significant")
    return p.careful_extracted or ("" if p.why else p.extracted or favourite(p))


def sign_cell(p: Prediction) -> Cell:
    outcome = p.outcome or "error"
    return Cell(OUTCOME_SIGNS[outcome], _TONES.get(outcome, "warn"))


def brief(value: str, length: int = _CELL_LENGTH) -> str:
    flat = one_line(value[: 4 * length])
    return set_cell_size(flat, length - 1) + "…" if cell_len(flat) > length else flat or "–"


def favourite(prediction: Prediction) -> str:
    """Return the option that the 0.1.0 rules take: the first of the likeliest."""
    shares = prediction.probabilities
    return max(shares, key=shares.__getitem__, default="")


def listed(inspected: Inspected) -> list[Listed]:
    losses = {name for name, metrics in inspected.metrics.items() if metrics[0].lower_is_better}
    return [_listed(index, p, loss=p.track in losses) for index, p in enumerate(inspected.read())]


def _listed(index: int, p: Prediction, *, loss: bool) -> Listed:
    sign, question = sign_cell(p), question_of(p)
    cells = [sign._replace(text=sign.text + "≠" * rules_disagree(p)), Cell(question_line(p))]
    if loss:
        cells.append(Cell(figure(p.value, "significant")))
    else:
        cells += [Cell(brief(given(p)), sign.tone), Cell(brief(p.expected), "muted")]
    texts = (item_name(p), question.asked, question.context, p.prompt, p.reasoning, p.output)
    marks = (p.extracted, given(p), p.expected, p.why, p.error)
    searched = "\n".join((*texts, *marks, *(body for _, body in p.sections)))
    return Listed(p, GridRow(index, cells), searched.casefold())
