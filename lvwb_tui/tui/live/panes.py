"""The live screen's panes: a bar for each track and set, and the replies being written."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import islice

from rich.cells import chop_cells, set_cell_size
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.formatting import duration, one_line
from lvwb_tui.metrics import RIGHT
from lvwb_tui.records import Prediction
from lvwb_tui.run.progress_state import Count, ProgressState, TrackProgressState, Writing
from lvwb_tui.tui.text import ACCENT, MUTED, OUTCOME_SIGNS, OUTCOME_STYLES, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

MOST_LINES_A_REPLY = 4
_NO_REPLIES = "Replies appear here as they are written.\nPress l for the engine's log."
_FIXED_WIDTH = 66  # all but the bar and the outcomes
_MOST_SETS = 14
_SPEED = 5  # the place of its column


class ReplyStream(Static):
    _shown: tuple[ProgressState, int] | None = None

    def show_progress(self, state: ProgressState, at_once: int) -> None:
        """Show the replies that grew last, up to `at_once` of them, and then the latest marks."""
        self._shown = state, at_once
        width, height = self.content_size
        if width < 8 or not height:
            return
        writing = _latest_replies(state, min(at_once, max(1, height // 2)))
        room = max(1, min(MOST_LINES_A_REPLY, (height - 2) // max(1, len(writing)) - 1))
        rows = []
        for name, reply in writing:
            doing = "writing" if reply.text else "thinking"
            rows.append(text((f"▸ {name}", f"bold {ACCENT}"), (f"  {doing}", MUTED)))
            rows += _tail(reply, width - 2, room)
        latest = islice(reversed(state.recent), max(0, height - len(rows)))
        rows += [_verdict(prediction, state, width) for prediction in latest]
        content = lines(*rows) if rows else text((_NO_REPLIES, MUTED))
        if content != self.content:
            self.update(content, layout=False)

    def on_resize(self) -> None:
        if self._shown:
            self.show_progress(*self._shown)


def _latest_replies(state: ProgressState, most: int) -> list[tuple[str, Writing]]:
    """Name the replies that grew last. They keep the order in which they began."""
    named = [
        (_name(*task) + (f" · request {number + 1}" if number or len(replies) > 1 else ""), reply)
        for task, replies in state.writing.items()
        for number, reply in replies.items()
        if reply.thought or reply.text
    ]
    latest = nlargest(most, (reply.grew_at for _, reply in named))
    return [(name, reply) for name, reply in named if reply.grew_at in latest]


def _name(config: str, item: str) -> str:
    """Name an item, without repeating the name of its set if its id holds that."""
    own = item.removeprefix(f"{config}-").rpartition(f"{config}_")[2]
    return one_line(f"{config} {own}")


def _tail(reply: Writing, width: int, room: int) -> list[Content]:
    """Exactly `room` lines, so that the replies below stay still. A thought has a margin line."""
    thought = [
        text((f"┆ {line}", f"italic {MUTED}")) for line in _wrapped(reply.thought, width, room)
    ]
    answer = [text(f"  {line}") for line in _wrapped(reply.text, width, room)]
    shown = [*thought, *answer][-room:]
    return shown + [text()] * (room - len(shown))


def _wrapped(reply: str, width: int, room: int) -> list[str]:
    # Dropping whole lines' worth from the front keeps the wrapping steady as the reply grows.
    flat = one_line(reply.strip().replace("\n", " ↵ "))
    return chop_cells(flat[max(0, len(flat) // width - room) * width :], width)[-room:]


def _verdict(prediction: Prediction, state: ProgressState, width: int) -> Content:
    outcome, why = str(prediction.outcome), prediction.why
    if outcome == "measured" and (track := state.tracks.get(prediction.track)):
        why = f"{track.metric.title} {track.metric.show(prediction.value)}"
    name = one_line(f"{_name(prediction.config, prediction.id)} {prediction.question}")
    return text(
        (f"{OUTCOME_SIGNS[outcome]} ", OUTCOME_STYLES[outcome]),
        f"{name}  ",
        (set_cell_size(one_line(why), width).rstrip(), MUTED),
    )


class TrackProgress(Grid, can_focus=False):
    def show_progress(self, state: ProgressState, *, every_set: bool) -> None:
        """Show the bars. Without `every_set`, only the track at work lists its sets."""
        bar_width = max(6, min(40, self.size.width - _FIXED_WIDTH - 14))
        metrics = [track.metric for track in state.tracks.values()] or [RIGHT]
        mixed = len({metric.lower_is_better for metric in metrics}) > 1  # a loss beside a share
        title = "Score" if mixed else metrics[0].title
        columns = [
            GridColumn("Track".ljust(13)),
            GridColumn("".ljust(bar_width)),
            GridColumn("Done", right=True),
            GridColumn(title.rjust(7), right=True),
            GridColumn("95%".rjust(9), right=True),
            GridColumn("Tok/s", right=True),
            GridColumn("Time".rjust(8), right=True),
            GridColumn("Outcomes"),
        ]
        rows = [
            GridRow(None, cells)
            for track in state.tracks.values()
            for cells in _track_rows(track, state, bar_width, every_set=every_set)
        ]
        if mixed and not any(track.tokens_per_second for track in state.tracks.values()):
            # The loss's wider interval needs the room of this empty column.
            del columns[_SPEED]
            rows = [GridRow(None, [*r.cells[:_SPEED], *r.cells[_SPEED + 1 :]]) for r in rows]
        if (columns, rows) != (self.columns, self.rows):
            self.show(columns, rows)


def _track_rows(
    track: TrackProgressState, state: ProgressState, bar_width: int, *, every_set: bool
) -> Iterator[list[Cell | str]]:
    working = track is state.current and not track.scores
    speed = f"{track.tokens_per_second:,.0f}" if track.tokens_per_second else ""
    name, unit = Cell(track.outline.name, "strong"), Cell(track.metric.title, "muted")
    yield [
        name,
        *_progress(track.count, track.shown(), bar_width),
        speed,
        _time(track, state),
        _outcomes(track.count) or (unit if track.metric.lower_is_better else ""),
    ]
    if (working or every_set) and len(track.sets) > 1:
        unfinished_first = sorted(track.sets, key=lambda name: track.sets[name].complete)
        shown = unfinished_first[:_MOST_SETS]
        for config, count in ((name, c) for name, c in track.sets.items() if name in shown):
            cells = _progress(count, track.shown(config), bar_width, part=True)
            yield [Cell(f"  {config}", "muted"), *cells, "", "", Cell(_outcomes(count), "muted")]
        if more := len(track.sets) - len(shown):
            yield [Cell(f"  and {more} more", "muted"), *[""] * 7]


def _progress(
    count: Count, shown: tuple[str, str], bar_width: int, *, part: bool = False
) -> list[Cell]:
    filled = count.done * bar_width // count.total
    bar = ("─" if part else "━") * filled + "·" * (bar_width - filled)
    score, interval = shown
    return [
        Cell(bar, "good" if count.complete else "accent" if count.done else "muted"),
        Cell(f"{count.done}/{count.total}", "muted" if part else "plain"),
        Cell(score, "plain" if part else "strong"),
        Cell(interval, "muted"),
    ]


def _time(track: TrackProgressState, state: ProgressState) -> Cell:
    if track.scores:
        if (took := track.scores.wall_seconds) is not None:
            return Cell(duration(took), "muted")
        return Cell("reused" if track.scores.reused else "", "muted")
    if track.seconds_left is None or state.ending:
        return Cell("")
    return Cell(f"~{duration(track.seconds_left)}", "accent" if track is state.current else "muted")


def _outcomes(count: Count) -> str:
    return " ".join(
        f"{OUTCOME_SIGNS[name]}{n}" for name, n in count.ordered_outcomes().items() if n
    )
