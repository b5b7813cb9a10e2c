"""Writes scores as the cells of a table, for the command line, the exports and the app."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from lvwb_tui.formatting import not_applicable_lines, one_line, outcome_counts, percent
from lvwb_tui.metrics import ORIGINAL, Column, Metric
from lvwb_tui.records import Result, Score, TrackResult

Table = tuple[list[str], list[list[str]]]  # a header and rows
CONFUSION_CORNER = "Expected ↓ Answer →"
_MOST_COLUMNS = 12
LIKELY_RANGE = "Likely range"
_LOWER_IS_BETTER = ("kl_from_gold", "brier", "ece", "figures.brier_as_correctness_proxy")
_PLAIN_TITLES = {
    "Careful": "Score",
    "0.1.0": "LvW rules",
    "p50/case": "Time/case",
    "Tok/s": "Tokens/s",
    "Tok/answer": "Tokens/answer",
}


@dataclass(frozen=True)
class ScoreColumns:
    """The metric that ranks and its interval, the other metrics, and then further figures."""

    metrics: Sequence[Metric]
    figures: Sequence[Column] = ()
    every_interval: bool = False

    @property
    def lead(self) -> Metric:
        return self.metrics[0]

    def titles(self) -> list[str]:
        titles = []
        for metric in self.metrics:
            titles += [metric.title, "95%"] if self._has_interval(metric) else [metric.title]
        return [one_line(title) for title in (*titles, *(column.title for column in self.figures))]

    def plain_titles(self) -> list[str]:
        """Return the titles that a screen shows, for a table with one interval."""
        lead, *others = map(plain_title, (*self.metrics, *self.figures))
        return [lead, LIKELY_RANGE, *others]

    def cells(self, score: Score) -> list[str]:
        cells = list(score.shown(self.lead))
        for metric in self.metrics[1:]:
            cells.append(metric.show(value := score.lookup(metric, metric)))
            if self._has_interval(metric):
                cells.append("" if value is None else score.shown(metric)[1])
        return cells + [column.show(score.lookup(column, self.lead)) for column in self.figures]

    def _has_interval(self, metric: Metric) -> bool:
        return self.every_interval or metric is self.lead


def plain_title(column: Column) -> str:
    """Return what a screen calls a column, with an arrow if lower is better."""
    title = _PLAIN_TITLES.get(column.title, one_line(column.title))
    lower = column.lower_is_better if isinstance(column, Metric) else column.key in _LOWER_IS_BETTER
    return f"{title} ↓" if lower else title


def metrics_in_view(metrics: Sequence[Metric], result: Result) -> list[Metric]:
    """Drop the 0.1.0 score on the user's own data, where no published table compares with it."""
    own_data = result.data and result.data.source in ("local", "hub")
    return [metrics[0], *(m for m in metrics[1:] if not (own_data and m.title == ORIGINAL.title))]


def run_table(
    result: Result, columns: ScoreColumns | None = None, *, repeat_track: bool = False
) -> Table:
    """Tabulate a run's scores by track, group and set."""
    tracks = result.tracks.values()
    if not columns:
        figures = dict.fromkeys(column for track in tracks for column in track.part_columns)
        columns = ScoreColumns(next(iter(tracks)).metrics, list(figures), every_interval=True)
    titles = columns.titles()
    if mixed := len({track.metric.is_share for track in tracks}) > 1:
        titles[0] = "Score"  # a share on one track, and a loss on another

    def cells(track: TrackResult, score: Score) -> list[str]:
        return (replace(columns, metrics=track.metrics) if mixed else columns).cells(score)

    rows = [
        [name if repeat_track or score is track else "", part, str(score.n), *cells(track, score)]
        for name, track in result.tracks.items()
        for part, score in (("all", track), *track.groups.items(), *track.per_config.items())
    ]
    return ["Track", "Set", "n", *titles], rows


def class_table(track: TrackResult) -> Table:
    rows = [
        [name, f"{one.support:,}", *map(percent, (one.precision, one.recall, one.f1))]
        for name, one in track.per_class.items()
    ]
    return ["Class", "Rows", "Precision", "Recall", "F1"], rows


def confusion_table(track: TrackResult) -> Table:
    """Tabulate the confusion matrix, or the commonest mistakes if it is too wide to read."""
    columns = list(next(iter(track.confusion.values())))
    if len(columns) <= _MOST_COLUMNS:
        rows = [[gold, *(f"{n:,}" for n in row.values())] for gold, row in track.confusion.items()]
        return [CONFUSION_CORNER, *columns], rows
    cells = [(n, gold, name) for gold, row in track.confusion.items() for name, n in row.items()]
    mistakes = sorted((c for c in cells if c[0] and c[1] != c[2]), key=lambda cell: -cell[0])
    rows = [[gold, name, f"{n:,}"] for n, gold, name in mistakes[:_MOST_COLUMNS]]
    return ["Commonest mistakes: expected", "Answer", "Rows"], rows


def remarks(result: Result, *, with_figures: bool = True) -> Iterator[str]:
    """Yield the lines that must be read beside a run's table."""
    for name, track in result.tracks.items():
        if track.outcomes:
            reused = f" ({track.reused} reused from earlier runs)" if track.reused else ""
            yield f"{name}: {outcome_counts(track.outcomes)}{reused}"
        if with_figures and (figures := track_figures(track, but=track.part_columns)):
            yield f"{name}: {', '.join(' '.join(pair) for pair in figures)}"
    yield from not_applicable_lines(result.not_applicable)
    yield from (f"Warning: {warning}" for warning in result.warnings)
    for name, case in result.speed.items():
        yield from [f"Warning on {name}: {case.failure}"] if case.failure else ()
    for name, track in result.tracks.items():
        yield from (f"Warning on {name}: {warning}" for warning in track.warnings)
    yield from result.findings


def track_figures(
    track: TrackResult,
    but: Sequence[Column] = (),
    title: Callable[[Column], str] = attrgetter("title"),
) -> list[tuple[str, str]]:
    """Return the titles and values of a board's columns, apart from its sets and groups."""
    return [
        (title(column), column.show(value))
        for column in track.columns
        if column not in but and not column.key.startswith(("per_config.", "groups."))
        if (value := track.lookup(column, track.metric)) is not None
    ]
