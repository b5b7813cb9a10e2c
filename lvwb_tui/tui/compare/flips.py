"""Shows the questions that only one of two runs got right, with both replies side by side."""

from collections.abc import Hashable
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from lvwb_tui.analysis.compare.comparison import Comparison
from lvwb_tui.analysis.compare.text import flips_of, given
from lvwb_tui.analysis.compare.tracks import TrackComparison
from lvwb_tui.analysis.questions import question_text
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.records import Prediction
from lvwb_tui.tui.compare.tables import flip_table
from lvwb_tui.tui.inspector import item_text
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import BAD, GOOD, MUTED, Part, lines, model_style, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.pictures import PicturesView, box_legend, media_text


class FlipsPage(Page):
    PLACE = "board"
    AUTO_FOCUS = "Grid"
    TERMS = ("flip", "unparsed", "out of budget")
    ABOUT = """\
Each row is a question that one run got right and the other did not. Below it are the question, its
expected answer and both replies. Press `tab` to move into a pane, and then scroll it.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("back", "Back", "Leave the enlarged question, or go back to the comparison"),
        bind(
            "open",
            "Enlarge",
            "Give the question and its pictures more room",
            action="enlarge",
            priority=True,
        ),
        bind("fold", "Exact prompts", "Show or hide each prompt as the model saw it"),
        Binding("tab", "app.focus_next", "Next pane"),
    ]

    def __init__(
        self,
        state: AppState,
        comparison: Comparison,
        track: TrackComparison,
        config: str,
        first: Hashable = 0,
    ) -> None:
        super().__init__(state)
        self._names = [one_line(name) for name in comparison.names]
        self._flips = flips_of(track, config)
        self._first = first
        self._seeing = int(comparison.a.result.had_blank_pictures)
        self._with_prompts = False
        self._grid = Grid(id="flips").add_class("pane")
        title = f"{counted(len(self._flips), 'answer')} that only one got right"
        self._grid.border_title = text(one_line(f"{config or track.title}: {title}"))
        self._pictures = PicturesView()
        asked = Horizontal(Static(id="words"), self._pictures, id="asked")
        self._question = VerticalScroll(asked, id="question", classes="pane")
        self._sides = [VerticalScroll(Static(), classes="pane side") for _ in self._names]

    def compose_body(self) -> ComposeResult:
        yield self._grid
        yield self._question
        yield Horizontal(*self._sides, id="sides")

    def on_mount(self) -> None:
        self._grid.show(*flip_table(self._flips, self._names))
        self._grid.go_to(self._first)
        self.watch(self.app, "theme", self.on_resize, init=False)

    @on(Grid.Highlighted)
    def on_resize(self) -> None:
        if not isinstance(place := self._grid.key, int):
            return
        winner, pair = self._flips[place]
        expected = one_line(pair[0].expected or pair[1].expected)
        self._question.border_title = text(one_line(f"Question · {pair[0].config}"))
        self._question.border_subtitle = text("Expected: ", (expected, GOOD)) if expected else ""
        # The two differ only if one run had blank pictures, and then the real ones say more.
        seen = pair[self._seeing]
        asked = text(question_text(pair[0]) or question_text(pair[1]))
        _fill(self._question, lines(asked, *box_legend(seen), *filter(None, [media_text(seen)])))
        share = 0.7 if self.has_class("enlarged") else 0.38 if self.has_class("-tall") else 0.28
        self._pictures.show(seen, self.size.width // 2, int((self.size.height - 2) * share) - 2)
        for side, (pane, name) in enumerate(zip(self._sides, self._names, strict=True)):
            pane.border_title = text((name, model_style(self.app, name)))
            _fill(pane, self._reply(pair[side], right=side == winner))

    def action_enlarge(self) -> None:
        self.toggle_class("enlarged")
        (self._question if self.has_class("enlarged") else self._grid).focus()
        self.on_resize()

    def action_back(self) -> None:
        if self.has_class("enlarged"):
            self.action_enlarge()
        else:
            self.app.pop_screen()

    def action_fold(self) -> None:
        self._with_prompts = not self._with_prompts
        self.on_resize()

    def _reply(self, line: Prediction, *, right: bool) -> Content:
        mark = ("✓ ", f"bold {GOOD}") if right else ("✗ ", f"bold {BAD}")
        rows: list[Part] = [text(mark, (one_line(given(line)), mark[1]))]
        if self._with_prompts:
            return lines(*rows, line.prompt or ("This file holds no prompts.", MUTED))
        if line.probabilities:
            rows.append(item_text.option_bars(line, self.app.size.width // 2 - 5))
        elif why := line.why or line.error:
            rows.append((why, MUTED))
        thinking, reply = item_text.thinking_and_reply(line)
        if reply.strip():
            rows += ["", reply.strip()]
        if line.sections:
            rows += ["", item_text.own_sections(line)]
        if thinking.strip():
            rows += ["", ("Thinking", "bold"), (thinking.strip(), f"italic {MUTED}")]
        return lines(*rows)


def _fill(pane: VerticalScroll, content: Content) -> None:
    pane.query(Static).first().update(content)
    pane.scroll_home(animate=False)
