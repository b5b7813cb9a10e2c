"""A track's scores by set and question, as the columns and rows of a grid."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lvwb_tui.formatting import figure, one_line, percent, percent_range
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.tui.reading.board_table import score_titles
from lvwb_tui.tui.reading.intervals import Axis
from lvwb_tui.tui.reading.items import Scope
from lvwb_tui.tui.widgets.grid import Cell, GridColumn, GridRow, Tone

_FIGURES = {"kl_from_gold": "KL", "brier": "Brier", "ece": "ECE"}


def score_table(
    track: TrackResult, predictions: Sequence[Prediction], *, careful: bool, width: int
) -> tuple[list[GridColumn], list[GridRow]]:
    """Each row's key is the `Scope` of its items."""
    parts = list(_parts(track, track.per_question or _question_scores(predictions)))
    intervals = [score.interval(careful=careful) for *_, score in parts]
    axis = Axis.around(intervals, max(16, min(width - 88, 48)))
    both = track.careful_accuracy is not None
    first, second = score_titles(careful=careful and both)
    figures = [field for field in _FIGURES if getattr(track, field) is not None]
    columns = [
        GridColumn("Set", shrink_to=22),
        *(GridColumn(title, right=True) for title in ("n", first, "95%")),
        GridColumn(axis.title),
        *([GridColumn(second, right=True)] if both else []),
        *(GridColumn(_FIGURES[field], right=True) for field in figures),
    ]
    rows = []
    for (scope, name, tone, score), interval in zip(parts, intervals, strict=True):
        share, main = score.share_right(careful=careful), tone == "strong"
        others = [percent(score.accuracy if careful else score.careful_accuracy)] if both else []
        others += [figure(getattr(score, field), "number") for field in figures]
        cells = [
            *(Cell(value, tone) for value in (name, f"{score.n:,}", percent(share))),
            Cell(percent_range(interval), "muted"),
            Cell(axis.bar(share, interval, heavy=main), "accent" if main else "muted"),
            *(Cell(value, "plain" if main else tone) for value in others),
        ]
        rows.append(GridRow(scope, cells))
    return columns, rows


def _parts(
    track: TrackResult, questions: dict[str, Score]
) -> Iterator[tuple[Scope | None, str, Tone, Score]]:
    yield Scope(), "all", "strong", track
    for name, score in track.baselines.items():
        yield None, f"  {one_line(name)} (baseline)", "muted", score
    for config, score in track.per_config.items():
        yield Scope(config), one_line(config), "strong", score
        for key, part in questions.items():
            if (question := key.removeprefix(f"{config}/")) != key:
                yield Scope(config, question), f"  {one_line(question)}", "plain", part


def _question_scores(predictions: Sequence[Prediction]) -> dict[str, Score]:
    """For upstream's files, which score only the sets."""
    marks = defaultdict(list)
    for prediction in predictions:
        if prediction.question:
            marks[f"{prediction.config}/{prediction.question}"].append(prediction.correct)
    return {
        key: Score(n=len(right), accuracy=sum(right) / len(right)) for key, right in marks.items()
    }
