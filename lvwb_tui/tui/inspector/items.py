"""Reads a run's predictions, and lists and filters them for the inspector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lvwb_tui.analysis.remarking import run_of
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import figure, one_line
from lvwb_tui.records import NO_CLASS, Prediction, TrackResult
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.store.results import predictions_path
from lvwb_tui.tui.text import OUTCOME_SIGNS
from lvwb_tui.tui.widgets.grid import Cell, GridColumn, GridRow, Tone

ALL, DISAGREE = "all", "disagree"
_COLUMNS = (
    GridColumn(""),
    GridColumn("Set"),
    GridColumn("Item"),
    GridColumn("Read", shrink_to=8),
    GridColumn("Gold", shrink_to=8),
)
_TONES: dict[str, Tone] = {"right": "good", "wrong": "bad", "error": "bad", "measured": "muted"}
_CELL_LENGTH = 16
_TEXT_LENGTH = 60


@dataclass(frozen=True)
class Scope:
    """All items, one set, one question of a set, or one cell of a confusion matrix."""

    config: str = ""
    question: str = ""
    cell: tuple[str, str] | None = None  # the gold class and the predicted one

    def __str__(self) -> str:
        if self.cell:
            return one_line(" taken for ".join(self.cell))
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
        return outcome in (ALL, self.prediction.outcome)


def columns(track: TrackResult) -> Sequence[GridColumn]:
    """Return the list's columns. A loss reads no answer, so its value stands in that place."""
    if track.confusion:  # a classified row is known by its text, which takes the set's room
        return (_COLUMNS[0], _COLUMNS[2], GridColumn("Text", shrink_to=20), *_COLUMNS[3:])
    metric = track.metric
    if metric.lower_is_better:
        return (*_COLUMNS[:3], GridColumn(metric.title, right=True), _COLUMNS[4])
    return _COLUMNS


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


def item_name(prediction: Prediction) -> str:
    name = prediction.id
    if prediction.config not in name:
        name = f"{prediction.config}/{name}"
    return one_line(f"{name} {prediction.question}")


def favourite(prediction: Prediction) -> str:
    """Return the option that the 0.1.0 rules take: the first of the likeliest."""
    shares = prediction.probabilities
    return max(shares, key=shares.__getitem__, default="")


def listed(predictions: Sequence[Prediction], tracks: Mapping[str, TrackResult]) -> list[Listed]:
    classified = {name for name, track in tracks.items() if track.confusion}
    return [
        _listed(index, p, with_text=p.track in classified) for index, p in enumerate(predictions)
    ]


def _listed(index: int, p: Prediction, *, with_text: bool) -> Listed:
    outcome, name = p.outcome or "error", item_name(p)
    read = p.careful_extracted if p.why else p.extracted or favourite(p)
    if outcome == "measured":
        read = figure(p.value, "significant")
    sign = OUTCOME_SIGNS[outcome] + ("≠" if rules_disagree(p) else "")
    short_id = p.id.rpartition(f"{p.config}_")[2].removeprefix(f"{p.config}-")
    cells = [
        Cell(sign, _TONES.get(outcome, "warn")),
        Cell(one_line(p.config), "muted"),
        Cell(one_line(f"{short_id} {p.question}")),
        Cell(_brief(read)),
        Cell(_brief(p.expected), "muted"),
    ]
    if with_text:
        cells[1:3] = cells[2], Cell(_brief(str(p.item.get("text", "")), _TEXT_LENGTH))
    texts = (name, p.prompt, p.reasoning, p.output, p.extracted, read, p.expected, p.why, p.error)
    searched = "\n".join((*texts, *(body for _, body in p.sections)))
    return Listed(p, GridRow(index, cells), searched.casefold())


def _brief(value: str, length: int = _CELL_LENGTH) -> str:
    return one_line(value[:length]) + ("…" if len(value) > length else "") or "–"
