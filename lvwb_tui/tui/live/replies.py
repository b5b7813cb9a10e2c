"""Shows what the engine is doing: the replies being written, and its log."""

from heapq import nlargest

from rich.cells import chop_cells
from textual.content import Content
from textual.widgets import Log

from lvwb_tui.formatting import literal, one_line
from lvwb_tui.run.progress_state import LOG_LINES, ProgressState, Writing
from lvwb_tui.tui.text import ACCENT, MUTED, text


class EngineLog(Log):
    def __init__(self) -> None:
        super().__init__(max_lines=LOG_LINES, classes="pane")
        self.border_title = "Engine log"
        self._written: tuple[ProgressState | None, int] = None, 0

    def show_progress(self, state: ProgressState) -> None:
        written, count = self._written
        if written is not state:
            self.clear()
            count = 0
        if new := state.lines_logged - count:
            self.write_lines(literal(line) for line in list(state.log)[-new:])
        self._written = state, state.lines_logged


def reply_lines(state: ProgressState, width: int, height: int) -> list[Content]:
    """Show the ends of the replies that grew last, in exactly `height` lines."""
    writing = _latest_replies(state, height // 2) if width >= 8 else []
    rows = []
    for name, reply in writing:
        doing = "writing" if reply.text else "thinking"
        rows.append(text((f"▸ {name}", f"bold {ACCENT}"), (f"  {doing}", MUTED)))
        rows += _tail(reply, width - 2, height // len(writing) - 1)
    rows = rows or [text(("The model is reading the next question.", MUTED))]
    return rows + [text()] * (height - len(rows))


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
