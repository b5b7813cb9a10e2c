"""One of set-up's questions, with a card for each answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from lvwb_tui.formatting import one_line
from lvwb_tui.tui.text import ACCENT, FAINT, MUTED, lines, text

_CARD_WIDTH, _TITLE_WIDTH = 28, 18  # the least for a card in a box, and for its title alone


@dataclass(frozen=True)
class Card:
    key: str
    title: str
    about: str
    figures: tuple[str, ...] = ()  # short lines that show even where there is no room for a box


class Cards(Static, can_focus=True):
    """Cards of which one is chosen. On a small screen only that one is described."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", "Previous", show=False),
        Binding("right", "step(1)", "Choose", key_display="←→"),
        Binding("up", "screen.ask(-1)", "Previous question", show=False),
        Binding("down", "screen.ask(1)", "Question", key_display="↑↓"),
    ]

    @dataclass
    class Picked(Message):
        field: str
        key: str

    def __init__(self, field: str, question: str) -> None:
        super().__init__(id=field, classes="pane")
        self.border_title = question
        self._field = field
        self._cards: Sequence[Card] = ()
        self._chosen = ""
        self._rows: list[Sequence[Card]] = []  # for each line, the cards that it crosses
        self._width = 1

    def show(self, cards: Sequence[Card], chosen: str) -> None:
        if (cards, chosen) != (self._cards, self._chosen):
            self._cards, self._chosen = cards, chosen
            self._draw()

    def on_resize(self) -> None:
        self._draw()

    def action_step(self, direction: int) -> None:
        keys = [card.key for card in self._cards]
        place = keys.index(self._chosen) + direction if self._chosen in keys else 0
        if 0 <= place < len(keys):
            self._chosen = keys[place]  # a second key may come before the screen has answered
            self._draw()
            self.post_message(self.Picked(self._field, keys[place]))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y < len(self._rows):
            for card in self._rows[offset.y][offset.x // self._width :][:1]:
                self.post_message(self.Picked(self._field, card.key))

    def _draw(self) -> None:
        if not self._cards:
            return
        room = self.content_size.width or self.app.size.width - 4
        # A third row of boxes must not take the lines that say what the run will do.
        third_row = len(self._cards) > 2 * (room // _CARD_WIDTH)
        boxed = self.app.size.height >= (44 if third_row else 36) and room >= 4 * _CARD_WIDTH
        fitting = max(1, room // (_CARD_WIDTH if boxed else _TITLE_WIDTH))
        rows = -(-len(self._cards) // fitting)
        columns = max(-(-len(self._cards) // rows), min(fitting, 2))
        self._width, self._rows, drawn = max(2, room // columns), [], []
        for start in range(0, len(self._cards), columns):
            cards = self._cards[start : start + columns]
            bodies = [self._body(card, boxed=boxed) for card in cards]
            height = max(map(len, bodies))
            framed = [
                self._framed(card, body + [Content()] * (height - len(body)), boxed=boxed)
                for card, body in zip(cards, bodies, strict=True)
            ]
            drawn += [text(*parts) for parts in zip(*framed, strict=True)]
            self._rows += [cards] * len(framed[0])
        if not boxed:
            chosen = (card for card in self._cards if card.key == self._chosen)
            abouts = [card.about for card in chosen if not card.figures]
            drawn += [line for about in abouts for line in self._wrapped(about, room, MUTED)]
        self.update(lines(*drawn))

    def _body(self, card: Card, *, boxed: bool) -> list[Content]:
        body = [text(figure) for figure in card.figures]
        if boxed:
            style = "" if card.key == self._chosen and not body else MUTED
            body += self._wrapped(card.about, self._width - 4, style)
        return body

    def _wrapped(self, words: str, width: int, style: str) -> list[Content]:
        wrapped = Text(one_line(words)).wrap(self.app.console, max(1, width))
        return [text((line.plain.rstrip(), style)) for line in wrapped]

    def _framed(self, card: Card, body: list[Content], *, boxed: bool) -> list[Content]:
        """Return a card's lines, each exactly as wide as a card."""
        chosen, width = card.key == self._chosen, self._width
        title = text((f"{'●' if chosen else '○'} {one_line(card.title)}", "bold" * chosen))
        title = title.stylize(ACCENT) if chosen else title
        if not boxed:
            rows = [title, *(text("  ", line) for line in body)]
            return [row.truncate(width - 1, ellipsis=True, pad=True) + " " for row in rows]
        edge, title = ACCENT if chosen else FAINT, title.truncate(width - 4, ellipsis=True)
        inside = (line.truncate(width - 4, ellipsis=True, pad=True) for line in body)
        return [
            text(("╭ ", edge), title, (f" {'─' * (width - 4 - title.cell_length)}╮", edge)),
            *(text(("│ ", edge), line, (" │", edge)) for line in inside),
            text((f"╰{'─' * (width - 2)}╯", edge)),
        ]
