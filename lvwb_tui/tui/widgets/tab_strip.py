"""A line of tabs that never takes the focus: a key of the screen or a click changes it."""

from collections.abc import Mapping
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from lvwb_tui.formatting import one_line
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
        self._tabs: dict[str, Content] = {}

    def show(self, labels: Mapping[str, str], chosen: str) -> None:
        self.chosen = chosen
        self._tabs = {
            name: text((f" {one_line(label)} ", _CHOSEN if name == chosen else "$foreground 70%"))
            for name, label in labels.items()
        }
        self.update(text(*self._tabs.values()))

    def step(self, steps: int) -> None:
        if self.chosen in (names := list(self._tabs)):
            wanted = (names.index(self.chosen) + steps) % len(names)
            self.post_message(self.Picked(self, names[wanted]))

    def on_click(self, event: events.Click) -> None:
        edge = self.content_offset.x
        for name, tab in self._tabs.items():
            edge += tab.cell_length
            if event.x < edge:
                self.post_message(self.Picked(self, name))
                return
