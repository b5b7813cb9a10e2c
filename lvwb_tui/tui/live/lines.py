"""A widget of unwrapped lines that redraws only those that changed."""

from collections.abc import Sequence

from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget


class Lines(Widget):
    """It is as high as its lines, and lays the screen out again only when their number changes."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Lines { height: 0; box-sizing: content-box; text-wrap: nowrap; }"

    def __init__(self, *, id: str, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self._lines: Sequence[Content] = ()

    def show(self, lines: Sequence[Content]) -> None:
        before, self._lines = self._lines, lines
        if len(lines) != len(before):
            self.styles.height = len(lines)
            self.refresh()
            return
        for y, (old, new) in enumerate(zip(before, lines, strict=True)):
            if not old.is_same(new):
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if y >= len(self._lines) or not self._lines[y]:
            return Strip.blank(width, self.visual_style.rich_style)
        line = self._lines[y].truncate(width, ellipsis=True)
        return Visual.to_strips(self, line, width, 1, self.visual_style, pad=True)[0]
