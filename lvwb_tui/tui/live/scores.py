"""Draws the scores so far: each track against guessing, a cell for each question, and the sets."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import groupby
from random import Random
from statistics import fmean
from weakref import WeakKeyDictionary

from textual.content import Content

from lvwb_scorer.statistics import wilson_interval
from lvwb_tui.analysis.verdicts.base import Bar, draw_bar
from lvwb_tui.background import start_daemon
from lvwb_tui.charts import HEIGHTS, Axis
from lvwb_tui.formatting import duration, one_line
from lvwb_tui.records import Prediction, TrackResult
from lvwb_tui.run.progress_state import Count, ProgressState, TrackProgressState
from lvwb_tui.suites.registry import suite_of_track
from lvwb_tui.tui.text import (
    ACCENT,
    FAINT,
    GOOD,
    MUTED,
    OUTCOME_SIGNS,
    OUTCOME_STYLES,
    Part,
    bar,
    text,
)
from lvwb_tui.tui.widgets.verdict import coloured_bar

_TINTS = {"right": "$success", "wrong": "$error", "error": "$error", "measured": "$primary"}
_TINTS["waiting"] = _TINTS["measured"]
_FEWEST_FOR_GUESSING, _GUESSING_SAMPLE = 10, 300
_NO_BASELINES = TrackResult(n=0, accuracy=0, ci_low=0, ci_high=0)


class Guessing:
    """Estimates what guessing scores on the questions asked so far, off the app's thread."""

    def __init__(self) -> None:
        self._asked: WeakKeyDictionary[TrackProgressState, tuple[int, Future[float]]]
        self._asked = WeakKeyDictionary()
        self._known: WeakKeyDictionary[TrackProgressState, float] = WeakKeyDictionary()

    @property
    def pending(self) -> bool:
        return any(not future.done() for _, future in self._asked.values())

    def level(self, track: TrackProgressState) -> float | None:
        """Return the result's own level once there is one, and before that an estimate."""
        if track.scores:
            return track.scores.metric.guess
        size, future = self._asked.get(track, (0, None))
        if future and future.done() and not future.exception():  # else the run will report it
            self._known[track] = future.result()
        found = track.predictions
        if track.metric.counts_right and len(found) >= max(_FEWEST_FOR_GUESSING, size * 1.5):
            sample = Random(0).sample(found, min(len(found), _GUESSING_SAMPLE))
            self._asked[track] = len(found), start_daemon(lambda: _level(sample))
        return self._known.get(track) or None


def _level(sample: Sequence[Prediction]) -> float:
    return fmean(suite_of_track(sample[0].track).hooks().chance(sample, _NO_BASELINES))


def score_lines(state: ProgressState, guessing: Guessing, width: int, height: int) -> list[Content]:
    """Draw each track's score and its cells, in `height` lines if that can be done."""
    tracks = list(state.tracks.values())
    names = max((len(track.title) for track in tracks), default=0)
    amounts = max((len(_amount(track, track.count.total)) for track in tracks), default=0)
    spare = height - len(tracks)
    # The longest tracks share the lines that the others leave.
    needs = {track: math.ceil(track.questions / width) for track in tracks}
    fitting = (n for n in range(1, spare + 1) if sum(min(n, k) for k in needs.values()) <= spare)
    cell_lines = max(fitting, default=1)
    rows = []
    for track in tracks:
        style = f"bold {ACCENT}" if track is state.current and not track.scores else "bold"
        head = text(
            (f"{track.title:<{names}}  ", style),
            (f"{_amount(track, track.count.done):<{amounts}}  ", MUTED),
        )
        rest = _score(track, state, guessing.level(track), width - head.cell_length)
        rows.append(head + rest)
        if spare >= len(tracks) or track is state.current:
            rows += cells(track.marks, track.questions, width, cell_lines)
    return rows


def cells(marks: Sequence[str], questions: int, width: int, height: int) -> list[Content]:
    """Draw a cell for each question. If they do not fit, a bar shows the share right of several."""
    each, note = 1, ""
    if questions > width * height:
        each = math.ceil(questions / max(1, width * height - 28))
        note = f" {each:,} questions in each cell"
    if each == 1:
        drawn = [(OUTCOME_SIGNS[mark], _cell_style(mark)) for mark in marks]
    else:
        whole = len(marks) if len(marks) >= questions else len(marks) // each * each
        drawn = [_group_cell(marks[start : start + each]) for start in range(0, whole, each)]
    drawn += [("·", FAINT)] * (math.ceil(questions / each) - len(drawn))
    drawn += [(letter, MUTED) for letter in note]
    return [
        Content.assemble(
            *(
                ("".join(sign for sign, _ in run), style)
                for style, run in groupby(drawn[start : start + width], key=lambda cell: cell[1])
            )
        )
        for start in range(0, len(drawn), width)
    ]


def set_lines(track: TrackProgressState, width: int, height: int) -> list[Content]:
    """List a track's sets, each with a bar of its share right, or else of its progress."""
    names = list(track.sets)
    if len(names) > height:  # the unfinished ones are kept
        kept = sorted(names, key=lambda name: track.sets[name].complete)[: height - 1]
        names = [name for name in names if name in kept]
    amount = len(f"{max(count.total for count in track.sets.values())}") * 2 + 1
    longest = min(max(map(len, track.sets)), max(6, width - amount - 14))
    rows = []
    for name in names:
        count = track.sets[name]
        by_marks = track.metric.counts_right
        right = count.outcomes["right"] / (count.outcomes.total() or 1)
        share = right if by_marks else count.done / count.total
        room = max(0, width - longest - amount - 9)
        rows.append(
            text(
                text(one_line(name)).truncate(longest, ellipsis=True, pad=True),
                " ",
                bar(share, room, GOOD if by_marks else ACCENT),
                (f" {f'{count.done}/{count.total}':>{amount}} ", MUTED),
                f"{track.shown(name)[0]:>6}",
            )
        )
    if more := len(track.sets) - len(names):
        rows.append(text((f"and {more} more", MUTED)))
    return rows


def _amount(track: TrackProgressState, done: int) -> str:
    unit = track.outline.unit.replace("item", "question")
    return f"{done}/{track.count.total} {unit}{'s' * (track.count.total != 1)}"


def _score(
    track: TrackProgressState, state: ProgressState, guess: float | None, width: int
) -> Content:
    metric, count = track.metric, track.count
    score, time = track.shown()[0], _time(track, state)
    if not score and count.outcomes["waiting"]:
        return text(("The judge marks these once all are answered.", MUTED))
    if not score:
        return text((time, MUTED))
    parts: list[Part] = [(f"{score:>6}  ", "bold")]
    if track.caveat:  # a range, or the level of guessing, would invite a verdict on these marks
        return text(*parts, (f"{track.caveat}, which is made at the end", MUTED))
    if metric.is_share and (found := _estimate(track)) and not state.finished:
        axis = Axis(0, 1, max(10, min(width - 38, 50)))
        parts += [*coloured_bar(draw_bar(Bar("", metric, *found, guess), axis), ACCENT), "  "]
    notes = [
        "" if guess is None else f"guessing {metric.show(guess)}",
        "" if metric.counts_right else metric.title + ", lower is better" * metric.lower_is_better,
        time,
    ]
    parts.append((" · ".join(filter(None, notes)), MUTED))
    counted = text(*parts, "  " * any(notes), _outcomes(count))
    return counted if counted.cell_length <= width else text(*parts)


def _estimate(track: TrackProgressState) -> tuple[float, tuple[float, float]] | None:
    """Return the score and its likely range. A suite's own range is known only at the end."""
    if scores := track.scores:
        return None if scores.score is None else (scores.score, scores.interval(scores.metric))
    right, marked = track.count.outcomes["right"], track.count.outcomes.total()
    if not (track.metric.counts_right and marked):
        return None
    share = right / marked
    return share, wilson_interval(right, marked) if track.shown()[1] else (share, share)


def _time(track: TrackProgressState, state: ProgressState) -> str:
    if track.scores:
        if (took := track.scores.wall_seconds) is not None:
            return f"took {duration(took)}"
        return "reused" if track.scores.reused else ""
    if track.seconds_left is None or state.ending or track is state.current:
        return ""
    return f"will take about {duration(track.seconds_left)}"


def _outcomes(count: Count) -> Content:
    found = count.ordered_outcomes().items()
    return text(*((f"{OUTCOME_SIGNS[name]}{n} ", OUTCOME_STYLES[name]) for name, n in found if n))


def _cell_style(mark: str) -> str:
    return f"{OUTCOME_STYLES[mark]} on {_TINTS.get(mark, '$warning')} 25%"


def _group_cell(marks: Sequence[str]) -> tuple[str, str]:
    if "waiting" in marks:
        return OUTCOME_SIGNS["waiting"], _cell_style("waiting")
    if marks[0] == "measured":
        return OUTCOME_SIGNS["measured"], _cell_style("measured")
    share = marks.count("right") / len(marks)
    if not share:
        return OUTCOME_SIGNS["wrong"], _cell_style("wrong")
    return HEIGHTS[math.ceil(share * len(HEIGHTS)) - 1], f"{GOOD} on $error 25%"
