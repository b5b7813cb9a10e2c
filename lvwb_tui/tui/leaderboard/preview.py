"""Previews one model of an overview: its tracks, and its sets where there is room."""

from collections.abc import Sequence
from contextlib import suppress

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from lvwb_tui.analysis.overview import ModelRow, Overview
from lvwb_tui.analysis.questions import question_line
from lvwb_tui.analysis.verdicts.base import Bar, bar_axes, draw_bar
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.metrics import RIGHT, Metric
from lvwb_tui.naming import track_title
from lvwb_tui.records import Prediction, Score, TrackResult
from lvwb_tui.tui.inspector.items import brief, given, is_mistake, read_predictions
from lvwb_tui.tui.keys import key_of
from lvwb_tui.tui.results.run_text import caveat_lines, outcome_line
from lvwb_tui.tui.text import BAD, MUTED, WARN, Part, lines, text
from lvwb_tui.tui.widgets.verdict import coloured_bar

_WIDEST_BAR, _NARROWEST_BAR = 60, 10
_LEAST_MISTAKES = 2
_ANSWER_WIDTH = 14


def preview(
    overview: Overview,
    row: ModelRow,
    style: str,
    mistakes: Sequence[Prediction],
    width: int,
    height: int,
) -> Content:
    """Draw as much as fits: tracks, warnings, outcomes, sets or classes, and then mistakes."""
    columns = [column for column in overview.columns if column.track in row.entries]
    tracks = [row.entries[column.track].track for column in columns]
    parts = (
        line
        for name, entry in row.entries.items()
        for line in caveat_lines(entry, track_title(name) if len(columns) > 1 else "")
    )
    caveats = [text(line) for line in sorted(dict.fromkeys(parts), key=lambda p: p[1] != WARN)]
    spare = height - len(columns) - sum(line.get_height({}, max(1, width)) for line in caveats)
    with_outcomes = spare >= len(columns)
    spare -= 2 * len(columns)  # the outcomes, and an empty line after each track
    sets = [_parts(track, column.metric) for track, column in zip(tracks, columns, strict=True)]
    counts = list(map(len, sets))
    fitting = (n for n in range(max(counts) + 1) if sum(min(n, c) for c in counts) <= spare)
    most = max(fitting, default=0)
    groups = []
    for column, track, own in zip(columns, tracks, sets, strict=True):
        metric = column.metric
        note = counted(track.n, "question")
        if column.guess is not None:
            note = f"┊ guessing {metric.show(column.guess)}"
        title = track_title(column.track)
        whole = Bar(title, metric, track.value(metric), track.interval(metric), column.guess, note)
        groups.append([whole, *own[:most]])
    drawn = iter(_bar_lines([bar for bars in groups for bar in bars], style, width))
    rows: list[Part] = []
    for track, bars, count in zip(tracks, groups, counts, strict=True):
        rows += [next(drawn) for _ in bars]
        if with_outcomes:
            left_out = count - len(bars) + 1 if most else 0
            more = f"  · {left_out:,} more not shown" if left_out else ""
            line = text("  ", outcome_line(track), (more, MUTED))
            rows.append(line.truncate(width, ellipsis=True))
        rows += [""] * (spare >= 0)
    room = height - len(rows) - sum(line.get_height({}, max(1, width)) for line in caveats)
    return lines(*rows, *caveats, *_mistake_lines(mistakes, width, room))


def mistakes_of(row: ModelRow) -> list[Prediction]:
    """Read a model's mistakes. A run without its predictions has none to show."""
    found = []
    for track, entry in row.entries.items():
        with suppress(LvwbError):
            found += [p for p in read_predictions(entry) if p.track == track and is_mistake(p)]
    return found


def _mistake_lines(mistakes: Sequence[Prediction], width: int, height: int) -> list[Content]:
    if not mistakes or height - 2 < _LEAST_MISTAKES:
        return []
    asked = max(1, width - 2 * (_ANSWER_WIDTH + 2))
    title = f"{counted(len(mistakes), 'mistake')} ({key_of('inspect')} opens them)"

    def line(question: str, answer: str, expected: str, *styles: str) -> Content:
        return text(
            text((question, styles[0])).truncate(asked, ellipsis=True, pad=True),
            (f"  {set_cell_size(brief(answer, _ANSWER_WIDTH), _ANSWER_WIDTH)}", styles[1]),
            (f"  {brief(expected, _ANSWER_WIDTH)}", styles[2]),
        )

    shown = mistakes[: height - 2]
    listed = (line(question_line(p), given(p), p.expected, "", BAD, MUTED) for p in shown)
    return [text(), line(title, "Answer", "Expected", "bold", "bold", "bold"), *listed]


def _parts(track: TrackResult, metric: Metric) -> list[Bar]:
    """Return a bar for each set, or for the share of each class that was found, weakest first."""
    scores = track.per_config
    if track.per_class:
        classes = sorted(track.per_class.items(), key=lambda pair: pair[1].recall)
        scores = {name: Score(n=c.support, accuracy=c.recall) for name, c in classes if c.support}
        metric = RIGHT
    return [
        Bar(
            f"  {name}", metric, s.value(metric), s.interval(metric), None, counted(s.n, "question")
        )
        for name, s in (scores.items() if len(scores) > 1 else ())
    ]


def _bar_lines(bars: list[Bar], style: str, width: int) -> list[Content]:
    labels = ["  " * bar.label.startswith(" ") + one_line(bar.label) for bar in bars]
    label_width = min(max(map(cell_len, labels)), width // 3)
    spare = width - label_width - max(len(bar.note) for bar in bars) - 12
    axes = bar_axes(bars, max(_NARROWEST_BAR, min(spare, _WIDEST_BAR)))
    rows = []
    for bar, label, axis in zip(bars, labels, axes, strict=True):
        weight = "" if label.startswith(" ") else "bold"
        row = text(
            text((label, weight)).truncate(label_width, ellipsis=True, pad=True),
            (f"{bar.metric.show(bar.value):>8}  ", weight),
            *coloured_bar(draw_bar(bar, axis), style if weight else MUTED),
            (f"  {bar.note}", MUTED),
        )
        rows.append(row.truncate(width, ellipsis=True))
    return rows
