"""A track's scores by set and question, as the columns and rows of a grid."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lvwb_tui.analysis.speed.case_table import speed_table
from lvwb_tui.charts import Axis
from lvwb_tui.formatting import one_line
from lvwb_tui.metrics import Metric
from lvwb_tui.records import Prediction, Result, Score, TrackResult
from lvwb_tui.store.tables import ScoreColumns
from lvwb_tui.tui.inspector.items import Scope
from lvwb_tui.tui.widgets.grid import Cell, GridColumn, GridRow, Tone


def score_table(
    track: TrackResult, predictions: Sequence[Prediction], metrics: Sequence[Metric], width: int
) -> tuple[list[GridColumn], list[GridRow]]:
    """Build the grid, with bars for the first metric. A row's key is its `Scope`."""
    # Only upstream's files lack both outcomes and scores by question.
    questions = track.per_question or ({} if track.outcomes else _question_scores(predictions))
    parts = list(_parts(track, questions))
    scores, lead = ScoreColumns(metrics, track.part_columns), metrics[0]
    intervals = [score.interval(lead) for *_, score in parts if score.value(lead) is not None]
    room = max(12, min(width - (110 if track.set_columns else 98), 48))
    axis = Axis.around(intervals, room, lead)
    title, *titles = scores.plain_titles()
    columns = [
        GridColumn("Set", shrink_to=max(22, width // 3) if track.set_columns else 22),
        *(GridColumn(name, right=True) for name in ("Questions", title, titles[0])),
        GridColumn("", subtitle=axis.title),
        *(GridColumn(name, right=True) for name in titles[1:]),
    ]
    rows = []
    for scope, name, tone, score in parts:
        shown, interval, *others = scores.cells(score)
        main = tone == "strong"
        bar = axis.bar(score.value(lead), score.interval(lead), heavy=main)
        cells = [
            *(Cell(value, tone) for value in (name, f"{score.n:,}", shown)),
            Cell(interval, "muted"),
            Cell(bar, "accent" if main else "muted"),
            *(Cell(value, "plain" if main else tone) for value in others),
        ]
        rows.append(GridRow(scope, cells))
    return columns, rows


def speed_grid(result: Result) -> tuple[list[GridColumn], list[GridRow]]:
    (first, *titles), rows = speed_table(result)
    columns = [GridColumn(first, shrink_to=14), *(GridColumn(name, right=True) for name in titles)]
    return columns, [GridRow(None, list(map(one_line, row))) for row in rows]


def _parts(
    track: TrackResult, questions: dict[str, Score]
) -> Iterator[tuple[Scope | None, str, Tone, Score]]:
    yield Scope(), "All", "strong", track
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
    """Score each question of one of upstream's files, which score only the sets."""
    marks = defaultdict(list)
    for prediction in predictions:
        if prediction.question:
            marks[f"{prediction.config}/{prediction.question}"].append(prediction.correct)
    return {
        key: Score(n=len(right), accuracy=sum(right) / len(right)) for key, right in marks.items()
    }
