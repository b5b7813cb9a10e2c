"""A line of tabs that never takes the focus: a key of the screen or a click changes it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from lvwb_tui.formatting import one_line
from lvwb_tui.naming import track_title
from lvwb_tui.tui.text import text

_CHOSEN = "bold underline $text-primary on $primary 20%"


class TabStrip(Static):
    ALLOW_SELECT = False
    DEFAULT_CSS = "TabStrip { width: auto; height: 1; text-wrap: nowrap; }"

    @dataclass
    class Picked(Message):
        strip: "TabStrip"
        name: str

        @property
        def control(self) -> "TabStrip":
            return self.strip

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.chosen = ""
        self._names: list[str] = []
        self._tabs: dict[str, Content] = {}

    def show(self, labels: Mapping[str, str], chosen: str, most: int = 0) -> None:
        """Draw the tabs. If `most` is set, draw only that many, around the chosen one."""
        self.chosen, self._names = chosen, list(labels)
        place = self._names.index(chosen) if chosen in labels else 0
        count = min(most or len(labels), len(labels))
        start = max(0, min(place - count // 2, len(labels) - count))
        before, after = self._names[:start][-1:], self._names[start + count :][:1]
        drawn = {name: f" {one_line(labels[name])} " for name in self._names[start : start + count]}
        drawn = dict.fromkeys(before, "‹") | drawn | dict.fromkeys(after, "›")
        self._tabs = {
            name: text((label, _CHOSEN if name == chosen else "$foreground 70%"))
            for name, label in drawn.items()
        }
        self.update(text(*self._tabs.values()))

    def show_tracks(self, names: Iterable[str], chosen: str) -> None:
        titles = {name: track_title(name) for name in names}
        self.show(titles, chosen, most=max(3, self.app.size.width // 24))

    def step(self, steps: int) -> None:
        if self.chosen in (names := self._names):
            wanted = (names.index(self.chosen) + steps) % len(names)
            self.post_message(self.Picked(self, names[wanted]))

    def on_click(self, event: events.Click) -> None:
        edge = self.content_offset.x
        for name, tab in self._tabs.items():
            edge += tab.cell_length
            if event.x < edge:
                self.post_message(self.Picked(self, name))
                return
