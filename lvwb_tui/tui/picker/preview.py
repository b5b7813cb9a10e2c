"""The panes under the picker's list, which preview the model under the cursor."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from lvwb_tui.tui.picker.details import details, past_runs
from lvwb_tui.tui.picker.entries import Entry, model_title
from lvwb_tui.tui.text import MUTED, model_style, text

if TYPE_CHECKING:
    from lvwb_tui.tui.picker.history import History

_NO_DETAILS = "Press esc to see every model, or w to browse this disk."


class ModelPreview(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self._details, self._runs = Static(), Static()
        self._about = VerticalScroll(self._details, id="details", classes="pane", can_focus=False)
        self._scores = VerticalScroll(self._runs, id="scores", classes="pane", can_focus=False)
        self._scores.border_title = "Scores"

    def compose(self) -> ComposeResult:
        yield self._about
        yield self._scores

    def show(self, entry: Entry | None, history: "History | None") -> None:
        runnable = entry is not None and not (entry.model.problem or entry.is_address)
        self._scores.display = runnable and self.screen.has_class("-wide")
        if not entry:
            self._about.border_title = None
            self._details.update(text((_NO_DETAILS, MUTED)))
            return
        title = model_title(entry.model)
        self._about.border_title = text((title, f"bold {model_style(self.app, title)}"))
        self._details.update(details(entry, roomy=self.screen.has_class("-tall")))
        self._runs.update(past_runs(history))
