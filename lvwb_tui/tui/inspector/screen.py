"""The item inspector: every reply of one run, and why it was marked as it was."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal, VerticalScroll
from textual.message import Message
from textual.widgets import Input, Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.records import OUTCOMES, Prediction
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.tui.dialogs import Choose
from lvwb_tui.tui.inspector import item_text
from lvwb_tui.tui.inspector.items import (
    ALL,
    DISAGREE,
    Listed,
    Scope,
    columns,
    item_name,
    listed,
    read_predictions,
)
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import MUTED, OUTCOME_SIGNS, WARN, Part, lines, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.inputs import GridFilter
from lvwb_tui.tui.widgets.tab_strip import TabStrip

_SECTIONS = ("verdict", "own", "options", "thinking", "reply", "prompt")


@dataclass
class ItemsRead(Message):
    items: Sequence[Listed]
    problem: str = ""


class InspectorPage(Page):
    PLACE = "board"
    AUTO_FOCUS = "Grid"
    ABOUT = """\
Every item of one run. The sign is the outcome by the **careful** reading: `✓` right, `✗` wrong,
`?` unparsed, `…` out of budget, `!` error. `≠` marks items that the **0.1.0** rules mark the
other way.

The search finds items that hold every word in their id, prompt, thinking, reply, gold or reason.
Upstream's files hold replies but no prompts, gold or careful reading.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back", tooltip="Leave the enlarged item, or go back"),
        Binding("t", "track(1)", "Track", tooltip="Show the next track; T the one before"),
        Binding("T", "track(-1)", "Previous track", show=False),
        Binding("o", "outcome(1)", "Outcome", tooltip="Show the next outcome; O the one before"),
        Binding("O", "outcome(-1)", "Previous outcome", show=False),
        Binding("s", "choose_set", "Set", tooltip="Show one set only"),
        Binding("slash", "search", "Search", tooltip="Search ids, prompts and replies"),
        Binding("enter", "enlarge", "Enlarge", show=False, tooltip="Give the item the screen"),
        Binding("space", "read_on(1)", "Read on", show=False, tooltip="Scroll the item; b back"),
        Binding("b", "read_on(-1)", "Read back", show=False),
        Binding("n", "item(1)", "Next item", show=False, tooltip="Next item; N the one before"),
        Binding("N", "item(-1)", "Previous item", show=False),
        Binding("c", "copy('prompt')", "Copy prompt", show=False, tooltip="Copy the exact prompt"),
        Binding("y", "copy('reply')", "Copy reply", show=False, tooltip="Copy the reply"),
    ]

    def __init__(
        self, state: AppState, entry: Entry, track: str, scope: Scope | None = None
    ) -> None:
        super().__init__(state)
        self.entry, self.track, self.scope, self.outcome = entry, track, scope or Scope(), ALL
        self._items: Sequence[Listed] = ()
        self._problem = "Reading the predictions…"
        self._found: list[Listed] = []
        self._described: Prediction | None = None
        self._grid = Grid(id="items", frozen=1)
        self._grid.add_class("pane")
        self._tracks = TabStrip(id="tracks")
        self._sets = TabStrip(id="sets")
        self._outcomes = TabStrip(id="outcomes")
        self._search = GridFilter(placeholder="/ search")
        self._sections = {name: Static(id=name) for name in _SECTIONS}
        self._pane = VerticalScroll(*self._sections.values(), id="item", classes="pane")

    @property
    def prediction(self) -> Prediction | None:
        """Under the cursor."""
        index = self._grid.key
        return self._items[index].prediction if isinstance(index, int) else None

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self._tracks, self._sets, self._search, classes="results-bar")
        yield Horizontal(self._outcomes, id="outcome-bar", classes="results-bar")
        yield Container(self._grid, self._pane, id="inspected")

    def on_mount(self) -> None:
        self._grid.border_title = text(one_line(self.entry.result.title))
        self._find()
        self._read()

    @work
    async def _read(self) -> None:
        try:
            items = await detached(
                lambda: listed(read_predictions(self.entry), self.entry.result.tracks)
            )
        except LvwbError as error:
            self.post_message(ItemsRead((), str(error)))
        else:
            self.post_message(ItemsRead(items))

    def on_items_read(self, message: ItemsRead) -> None:
        self._items, self._problem = message.items, message.problem
        self._find()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw_options)

    @on(Input.Changed)
    def _find(self) -> None:
        found = [
            item
            for item in self._items
            if item.prediction.track == self.track and self.scope.holds(item.prediction)
        ]
        for word in self._search.value.casefold().split():
            found = [item for item in found if word in item.searched]
        self._found = found
        self._tracks.show_tracks(self.entry.result.tracks, self.track)
        self._sets.show({"sets": f"{str(self.scope) or 'all sets'} ▾"}, "")
        self._list()

    def _list(self) -> None:
        signs = {ALL: ""} | {name: OUTCOME_SIGNS[name] for name in OUTCOMES} | {DISAGREE: "≠"}
        labels = {}
        for name, sign in signs.items():
            count = sum(item.has(name) for item in self._found)
            if count or name in (ALL, self.outcome):
                labels[name] = f"{sign}{name.replace('out_of_budget', 'budget')} {count}"
        self._outcomes.show(labels, self.outcome)
        rows = [item.row for item in self._found if item.has(self.outcome)]
        hint = "No item matches.\nPress o, s or / to look wider."
        self._grid.empty = "No items.\nPress esc to go back." if self._problem else hint
        self._grid.border_subtitle = f"{len(rows):,} shown"
        self._grid.show(columns(self.entry.result.tracks[self.track]), rows)

    @on(Grid.Highlighted)
    def _describe(self) -> None:
        p = self.prediction
        if p is not None and p is self._described:
            return
        self._described = p
        self._pane.border_title = text(item_name(p)) if p else None
        self._pane.border_subtitle = "enter enlarge · space scroll · c copy prompt" if p else None
        shown = self._parts(p) if p else {"verdict": ("", self._nothing())}
        for name, section in self._sections.items():
            section.display = name in shown
            title, body = shown.get(name, ("", ""))
            section.update(lines((title, "bold $text-secondary"), body) if title else text(body))
        self._draw_options()
        self._pane.scroll_home(animate=False)

    def _nothing(self) -> Part:
        return (self._problem, WARN) if self._problem else ("Press esc to go back.", MUTED)

    def _parts(self, p: Prediction) -> dict[str, tuple[str, Part]]:
        metrics = self.entry.result.tracks[self.track].metrics
        thinking, reply = item_text.thinking_and_reply(p)
        parts: dict[str, tuple[str, Part]] = {
            "verdict": ("", item_text.verdict(p, metrics)),
            "prompt": item_text.prompt_text(p),
        }
        if thinking.strip():
            title = "Thinking, never finished" if p.thought == "open" else "Thinking"
            parts["thinking"] = title, (thinking.strip("\n"), f"italic {MUTED}")
        if p.probabilities:
            parts["options"] = "", ""
        if p.sections:
            parts["own"] = "", item_text.own_sections(p)
        if reply or not (p.probabilities or p.sections):
            parts["reply"] = "Reply", reply if reply.strip() else ("(empty)", MUTED)
        return parts

    def _draw_options(self) -> None:
        if (p := self.prediction) and p.probabilities:
            self._sections["options"].update(item_text.option_bars(p, self._pane.size.width - 1))

    @on(TabStrip.Picked, "#tracks")
    def _switch_track(self, message: TabStrip.Picked) -> None:
        self.track = message.name
        config = self.scope.config
        self.scope = Scope(
            config if config in self.entry.result.tracks[self.track].per_config else ""
        )
        self._find()

    @on(TabStrip.Picked, "#outcomes")
    def _switch_outcome(self, message: TabStrip.Picked) -> None:
        self.outcome = message.name
        self._list()

    @on(TabStrip.Picked, "#sets")
    def action_choose_set(self) -> None:
        sets = ["", *self.entry.result.tracks[self.track].per_config]

        def chosen(index: int | None) -> None:
            if index is not None:
                self.scope = Scope(sets[index])
                self._find()

        names = [one_line(name) or "all sets" for name in sets]
        self.app.push_screen(Choose("Set", names, sets.index(self.scope.config)), chosen)

    def action_track(self, steps: int) -> None:
        self._tracks.step(steps)

    def action_outcome(self, steps: int) -> None:
        self._outcomes.step(steps)

    def action_item(self, steps: int) -> None:
        self._grid.action_move(steps)

    def action_search(self) -> None:
        self._enlarge(False)
        self._search.focus()

    @on(Grid.Chosen)
    def action_enlarge(self) -> None:
        self._enlarge(not self.has_class("enlarged"))

    def _enlarge(self, enlarged: bool) -> None:
        self.set_class(enlarged, "enlarged")
        (self._pane if enlarged else self._grid).focus()
        self.call_after_refresh(self._draw_options)

    def action_read_on(self, direction: int) -> None:
        self._pane.scroll_relative(y=direction * max(1, self._pane.size.height - 1), animate=False)

    def action_copy(self, what: str) -> None:
        p = self.prediction
        if p and (content := p.prompt if what == "prompt" else item_text.thinking_and_reply(p)[1]):
            self.app.copy_to_clipboard(content)
            self.notify(f"Copied the {what}.")
        else:
            self.notify(f"There is no {what} to copy.")

    def action_back(self) -> None:
        if self.has_class("enlarged"):
            self._enlarge(False)
        else:
            self.app.pop_screen()
