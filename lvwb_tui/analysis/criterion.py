"""Decides whether a comparison, a race or a sweep goes by accuracy or by loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lvwb_tui.errors import LvwbError, check_choice
from lvwb_tui.records import ModelRecord, Prediction
from lvwb_tui.suites.base import Loss, Suite

AUTO = "auto"
NOT_ACCURACY = "Loss is not accuracy: it does not say how often a model is right."
INSTEAD = (
    "Run them on questions that have right answers and go by accuracy, or pass --by loss to go by "
    "the loss anyway."
)
_STYLE = "between different models the loss also measures their style"


@dataclass(frozen=True)
class Criterion:
    by: Literal["accuracy", "loss"] | None = "accuracy"  # None: no verdict can be given
    loss: Loss | None = None  # unless it goes by accuracy
    why: str = ""  # a sentence, if the suite leaves a choice

    @property
    def notes(self) -> list[str]:
        notes = [self.why] if self.why and self.by else []
        return [self.loss.about, *notes] if self.loss else notes

    @property
    def closing(self) -> str:
        """What follows a verdict, or stands in its place."""
        if self.by is None:
            return f"{self.why} {INSTEAD}"
        return NOT_ACCURACY if self.loss else ""


def check_by(by: str, suite: Suite, data: str | None = None) -> None:
    """Refuse what the suite cannot go by. `data` is the value of --data, before a run."""
    check_choice("--by value", by, (AUTO, "loss", "accuracy"))
    if by == "loss" and not suite.hooks().loss:
        raise LvwbError(
            f"The {suite.name} suite has no loss for --by loss to go by.",
            "Leave --by out, or use a suite that scores given text. `lvwb tasks` lists the suites.",
        )
    if by == "loss" and data is not None and suite.has_named(data):
        _check_has_loss(suite)
    if by == "accuracy" and not suite.marks:
        raise LvwbError(f"The {suite.name} suite has a score of its own.", "Leave --by out.")


def _check_has_loss(suite: Suite) -> None:
    if (loss := suite.hooks().loss) and loss.only_for:
        raise LvwbError(
            f"The {suite.name} suite has no loss for --by loss to go by, except for "
            f"{loss.only_for}.",
            "Leave --by out, or use a suite that scores given text. `lvwb tasks` lists the suites.",
        )


def holds_loss(predictions: Sequence[Prediction]) -> bool:
    return any(prediction.value is not None for prediction in predictions)


def choose_criterion(
    by: str,
    suite: Suite,
    models: Sequence[ModelRecord],
    *,
    has_accuracy: bool,
    has_loss: bool,
    score: str = "accuracy",  # what to call the score that is not the loss
) -> Criterion:
    """Go by what `--by` names, or else by the loss between files of one lineage."""
    if not (loss := suite.hooks().loss):
        return Criterion()
    if loss.only_for and not has_loss:
        if by == "loss":
            _check_has_loss(suite)
        return Criterion()
    if by == "accuracy" and not has_accuracy:
        raise LvwbError(
            "These items have a loss but no right answers, so --by accuracy has nothing to count.",
            "Leave --by out, or run the models on questions that have right answers.",
        )
    if by == "accuracy":
        return Criterion()
    if doubt := lineage_doubt(models):
        if by == "loss":
            return Criterion("loss", loss, f"Take care: {doubt}, and {_STYLE}.")
        if not has_accuracy:
            return Criterion(None, loss, f"There is no verdict, because {doubt}, and {_STYLE}.")
        why = f"This goes by {score}, because {doubt}, and {_STYLE}. --by loss overrides that."
        return Criterion(why=why)
    if by == "loss" or not has_accuracy:
        return Criterion("loss", loss)
    why = (
        "This goes by loss, because the models have one shape and tokenizer, and the loss tells "
        "such files apart with far fewer items. --by accuracy overrides that."
    )
    return Criterion("loss", loss, why) if len(models) > 1 else Criterion()


def lineage_doubt(models: Sequence[ModelRecord]) -> str:
    """Say why the models may not be of one lineage, or return an empty string.

    The parameter count is no guide: an adapter adds to it, and a GGUF may hold a tied matrix twice.
    """
    if len(models) < 2:
        return ""
    if not all(model.layers and model.width and model.tokenizer for model in models):
        return "a run does not record its model's shape and tokenizer"
    if len({(model.layers, model.width) for model in models}) > 1:
        return "the models differ in shape"
    return "the models differ in tokenizer" if len({m.tokenizer for m in models}) > 1 else ""
