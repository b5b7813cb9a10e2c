"""The replies being written, and under them the latest verdicts."""

from itertools import islice

from rich.cells import chop_cells, set_cell_size
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.formatting import one_line
from lvwb_tui.records import Prediction
from lvwb_tui.run.progress_state import ProgressState, Writing
from lvwb_tui.tui.text import ACCENT, MUTED, OUTCOME_SIGNS, OUTCOME_STYLES, lines, text

MOST_LINES_A_REPLY = 4
_NO_REPLIES = "Replies appear here as they are written.\nPress l for the engine's log."


class ReplyStream(Static):
    def show_progress(self, state: ProgressState) -> None:
        width, height = self.content_size
        if width < 8 or not height:
            return
        writing = [(key, reply) for key, reply in state.writing.items() if reply != Writing()]
        writing = writing[: max(1, height // 2)]
        room = max(1, min(MOST_LINES_A_REPLY, (height - 2) // max(1, len(writing)) - 1))
        rows = []
        for key, reply in writing:
            doing = "writing" if reply.text else "thinking"
            rows.append(text((f"▸ {_name(*key)}", f"bold {ACCENT}"), (f"  {doing}", MUTED)))
            rows += _tail(reply, width - 2, room)
        latest = islice(reversed(state.recent), max(0, height - len(rows)))
        rows += [_verdict(prediction, width) for prediction in latest]
        content = lines(*rows) if rows else text((_NO_REPLIES, MUTED))
        if content != self.content:
            self.update(content, layout=False)


def _name(config: str, item: str) -> str:
    """Name an item, without repeating the name of its set if its id holds that."""
    return one_line(f"{config} {item.rpartition(f'{config}_')[2]}")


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


def _verdict(prediction: Prediction, width: int) -> Content:
    outcome = str(prediction.outcome)
    name = _name(prediction.config, prediction.question or prediction.id)
    return text(
        (f"{OUTCOME_SIGNS[outcome]} ", OUTCOME_STYLES[outcome]),
        f"{name}  ",
        (set_cell_size(one_line(prediction.why), width).rstrip(), MUTED),
    )
