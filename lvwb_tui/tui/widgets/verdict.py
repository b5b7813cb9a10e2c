"""Shows a verdict: its first line, a bar for each score, and the keys of its next steps."""

import re

from rich.cells import cell_len
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.analysis.verdicts.base import TONE_SIGNS, Bar, Step, Verdict, bar_axes, draw_bar
from lvwb_tui.formatting import one_line
from lvwb_tui.tui.keys import key_of
from lvwb_tui.tui.text import ACCENT, BAD, FAINT, GOOD, MUTED, WARN, Part, lines, model_style, text

TONE_STYLES = {"good": GOOD, "unsure": WARN, "bad": BAD}
_WIDEST_BAR, _NARROWEST_BAR = 60, 10


class VerdictPanel(Static):
    """A bordered pane. It lists only the steps whose action the screen has."""

    DEFAULT_CSS = "VerdictPanel { height: auto; padding: 0 1; }"

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id, classes="pane")
        self.verdict: Verdict | None = None
        self._bars = self._details = True

    def show(
        self, verdict: Verdict | None, title: str = "", *, bars: bool = True, details: bool = True
    ) -> None:
        """Show a verdict, or hide the pane. Leave out bars or details where room is short."""
        self.display = verdict is not None
        self.border_title = text(title)
        if (verdict, bars, details) != (self.verdict, self._bars, self._details):
            self.verdict, self._bars, self._details = verdict, bars, details
            self._draw()

    def on_mount(self) -> None:
        self.watch(self.app, "theme", self._draw, init=False)

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        if not (self.is_attached and (verdict := self.verdict)):  # a resize may follow its removal
            return
        lead = f"{TONE_SIGNS[verdict.tone]} {verdict.lead} "
        blocks = [text((lead, f"bold {TONE_STYLES[verdict.tone]}"), verdict.reason)]
        if self._bars and verdict.bars:
            blocks.append(lines(*self._bar_rows(verdict.bars)))
        if self._details and verdict.details:
            blocks.append(lines(*((detail, MUTED) for detail in verdict.details)))
        if steps := [self._step(step) for step in verdict.steps if self._can_take(step)]:
            fits = sum(step.cell_length + 4 for step in steps) - 4 <= self.content_size.width
            blocks.append(Content("    " if fits else "\n").join(steps))
        self.update(Content("\n" if self.screen.has_class("-short") else "\n\n").join(blocks))

    def _can_take(self, step: Step) -> bool:
        return step.action is None or hasattr(self.screen, f"action_{step.action}")

    def _step(self, step: Step) -> Content:
        if step.action is None:
            return text(("→ ", ACCENT), step.text)
        return text((f"{key_of(step.action)}  ", f"bold {ACCENT}"), step.text)

    def _bar_rows(self, bars: tuple[Bar, ...]) -> list[Content]:
        room = self.content_size.width or 76
        labels = [one_line(bar.label) for bar in bars]
        values = [bar.metric.show(bar.value) for bar in bars]
        label_width = min(max(map(cell_len, labels)), room // 3)
        value_width = max(map(len, values))
        spare = room - label_width - value_width - max(cell_len(bar.note) for bar in bars) - 6
        axes = bar_axes(bars, max(_NARROWEST_BAR, min(spare, _WIDEST_BAR)))
        rows = []
        for bar, label, value, axis in zip(bars, labels, values, axes, strict=True):
            style = model_style(self.app, bar.label) if bar.is_model else ACCENT
            name = text((label, style if bar.is_model else "bold"))
            row = text(
                name.truncate(label_width, ellipsis=True, pad=True),
                (f"  {value:>{value_width}}  ", "bold"),
                *coloured_bar(draw_bar(bar, axis), style),
                (f"  {bar.note}", MUTED),
            )
            rows.append(row.truncate(room, ellipsis=True))
        return rows


def coloured_bar(drawn: str, style: str) -> list[Part]:
    """Colour a bar from `draw_bar`: the interval in `style`, and the rest quietly."""
    styles = {"·": FAINT, "┊": "$foreground", "┿": "$foreground"}
    return [(run, styles.get(run[0], style)) for run in re.findall("·+|[┊┿]|[^·┊┿]+", drawn)]
