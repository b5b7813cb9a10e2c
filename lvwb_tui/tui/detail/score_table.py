"""A track's scores by set and question, as the columns and rows of a grid."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lvwb_tui.charts import Axis
from lvwb_tui.formatting import figure, one_line, percent
from lvwb_tui.records import Column, Prediction, Score, TrackResult
from lvwb_tui.store.leaderboard import cell_value
from lvwb_tui.tui.inspector.items import Scope
from lvwb_tui.tui.widgets.grid import Cell, GridColumn, GridRow, Tone

_FIGURES = [
    Column(key=key, title=title, format="number")
    for key, title in (("kl_from_gold", "KL"), ("brier", "Brier"), ("ece", "ECE"))
]


def score_table(
    track: TrackResult, predictions: Sequence[Prediction], *, careful: bool, width: int
) -> tuple[list[GridColumn], list[GridRow]]:
    """Each row's key is the `Scope` of its items."""
    questions = track.per_question or ({} if track.score_title else _question_scores(predictions))
    parts = list(_parts(track, questions))
    intervals = [score.interval(careful=careful) for *_, score in parts if not score.unscored]
    axis = Axis.around(
        intervals or [(0, 1)], max(16, min(width - (100 if track.set_columns else 88), 48))
    )
    both = track.careful_accuracy is not None
    first, *second = track.score_titles(careful=careful and both)
    figures = track.set_columns or [c for c in _FIGURES if getattr(track, c.key) is not None]
    columns = [
        GridColumn("Set", shrink_to=max(22, width // 3) if track.score_title else 22),
        *(GridColumn(title, right=True) for title in ("n", first, "95%")),
        GridColumn(axis.title),
        *(GridColumn(title, right=True) for title in second if both),
        *(GridColumn(one_line(column.title), right=True) for column in figures),
    ]
    rows = []
    for scope, name, tone, score in parts:
        share, interval = score.share_right(careful=careful), score.interval(careful=careful)
        shown, shown_interval = score.shown(careful=careful)
        main = tone == "strong"
        others = [percent(score.accuracy if careful else score.careful_accuracy)] if both else []
        others += [figure(cell_value(score, c, careful=careful), c.format) for c in figures]
        bar = "" if score.unscored else axis.bar(share, interval, heavy=main)
        cells = [
            *(Cell(value, tone) for value in (name, f"{score.n:,}", shown)),
            Cell(shown_interval, "muted"),
            Cell(bar, "accent" if main else "muted"),
            *(Cell(value, "plain" if main else tone) for value in others),
        ]
        rows.append(GridRow(scope, cells))
    return columns, rows


def _parts(
    track: TrackResult, questions: dict[str, Score]
) -> Iterator[tuple[Scope | None, str, Tone, Score]]:
    yield Scope(), "all", "strong", track
    for name, score in track.baselines.items():
        kind = "" if name.endswith(")") else " (baseline)"
        yield None, f"  {one_line(name)}{kind}", "muted", score
    for name, score in track.groups.items():
        yield None, f"  {one_line(name)}", "plain", score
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
