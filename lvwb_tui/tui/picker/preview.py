"""The panes under the picker's list, which preview the model under the cursor."""

from pathlib import Path
from typing import TYPE_CHECKING

from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Static

from lvwb_tui.analysis.verdicts.base import TONE_SIGNS, Verdict
from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.tui.picker.details import details, past_runs
from lvwb_tui.tui.picker.entries import Entry, model_title
from lvwb_tui.tui.text import MUTED, lines, model_style, text
from lvwb_tui.tui.widgets.verdict import TONE_STYLES, VerdictPanel

if TYPE_CHECKING:
    from lvwb_tui.tui.picker.history import History

_WIDTH_FOR_BARS = 120
_NO_DETAILS = "Press esc to see every model, or w to browse this disk."


class ModelPreview(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self._details, self._runs = Static(), Static()
        self._about = VerticalScroll(self._details, id="details", classes="pane", can_focus=False)
        self._scores = VerticalScroll(self._runs, id="scores", classes="pane", can_focus=False)
        self._scores.border_title = "Scores"
        self._verdict = VerdictPanel()
        self._results = Vertical(self._verdict, self._scores)
        self._verdicts: dict[Path, Verdict | None] = {}  # by result file
        self._entry: Entry | None = None
        self._history: History | None = None

    def compose(self) -> ComposeResult:
        yield self._about
        yield self._results

    def on_mount(self) -> None:
        self.watch(self.app, "theme", self._draw, init=False)

    def show(self, entry: Entry | None, history: "History | None") -> None:
        self._entry, self._history = entry, history
        self._draw()
        if history and history.runs and history.runs[0].path not in self._verdicts:
            self._judge(history.runs[0].path)

    @work(exclusive=True)
    async def _judge(self, path: Path) -> None:
        self._verdicts[path] = await detached(_verdict_of, path)
        self._draw()

    def _draw(self) -> None:
        entry, history, tall = self._entry, self._history, self.screen.has_class("-tall")
        runnable = entry is not None and not (entry.model.problem or entry.is_address)
        self._results.display = runnable and self.screen.has_class("-wide")
        if not entry:
            self._about.border_title = None
            self._details.update(text((_NO_DETAILS, MUTED)))
            return
        title = model_title(entry.model)
        colour = model_style(self.app, title) if history and history.runs else "$foreground"
        self._about.border_title = text((title, f"bold {colour}"))
        verdict = self._verdicts.get(history.runs[0].path) if history and history.runs else None
        about = details(entry, roomy=tall)
        if verdict and not self._results.display:
            lead = f"{TONE_SIGNS[verdict.tone]} {verdict.lead} ", TONE_STYLES[verdict.tone]
            about = lines(text(("Last run: ", MUTED), lead, verdict.reason), about)
        self._details.update(about)
        bars = tall and self.app.size.width >= _WIDTH_FOR_BARS
        self._verdict.show(verdict, "Its last run", bars=bars, details=False)
        self._scores.display = tall or not verdict
        self._runs.update(past_runs(history))


def _verdict_of(path: Path) -> Verdict | None:
    from lvwb_tui.analysis.loaded_run import load_run  # kept out of the first paint
    from lvwb_tui.analysis.verdicts.runs import run_verdict

    try:
        return run_verdict(load_run(path), steps=False)
    except LvwbError:  # the leaderboard reports a damaged run
        return None
