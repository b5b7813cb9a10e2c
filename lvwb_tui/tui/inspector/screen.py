"""The inspector: every question of one run, and why it was marked as it was."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.message import Message
from textual.widgets import Input

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import one_line
from lvwb_tui.records import OUTCOMES, Prediction
from lvwb_tui.store.leaderboard import Entry
from lvwb_tui.tui.dialogs import Choose
from lvwb_tui.tui.inspector import item_text
from lvwb_tui.tui.inspector.item_pane import ItemPane
from lvwb_tui.tui.inspector.items import (
    ALL,
    DISAGREE,
    MISTAKES,
    Inspected,
    Listed,
    Scope,
    columns,
    listed,
    read_predictions,
)
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import OUTCOME_SIGNS, text
from lvwb_tui.tui.widgets.grid import Grid
from lvwb_tui.tui.widgets.inputs import GridFilter
from lvwb_tui.tui.widgets.tab_strip import TabStrip

_OUTCOME_TABS: dict[str, str] = {
    ALL: "all",
    MISTAKES: "mistakes",
    **{str(name): f"{OUTCOME_SIGNS[name]}{name.replace('_', ' ')}" for name in OUTCOMES},
    DISAGREE: "≠disagree",
}


@dataclass
class ItemsRead(Message):
    items: Sequence[Listed]
    problem: str = ""


class InspectorPage(Page):
    PLACE = "board"
    AUTO_FOCUS = "Grid"
    ABOUT = """\
Every question of one run, with the model's answer and the expected one. The signs are `✓` right,
`✗` wrong, `?` unparsed, `…` out of budget and `!` error. A mistake is any of the last four. `≠`
marks a question that the LvW rules mark the other way.

The filter finds the questions that hold every word in their text, set, id, reply or reason.
Result files from upstream hold replies, but no questions or expected answers.
"""
    TERMS = ("unparsed", "out of budget", "error", "gold", "set", "careful score", "LvW rules")
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("filter", "Filter", "Find words in the questions and replies"),
        bind("only", "Outcome", "Show only the mistakes, or one outcome", action="outcome(1)"),
        bind("only_back", "Previous outcome", action="outcome(-1)", show=False),
        bind("next_track", "Track", "Show the next track", action="track(1)"),
        bind("previous_track", "Previous track", action="track(-1)", show=False),
        bind("fold", "Prompt", "Show or hide the prompt, exactly as the model saw it"),
        bind("open", "Enlarge", "Give the question the whole screen", action="enlarge"),
        bind("next_view", "Set", "Show one set only", action="choose_set"),
        bind("copy", "Copy reply", "Copy the reply", action="copy('reply')"),
        bind("copy_other", "Copy prompt", "Copy the prompt", action="copy('prompt')", show=False),
        bind("back", "Back", "Leave the enlarged question, or go back"),
        Binding("space", "read_on", "Read on", show=False, tooltip="Scroll the question's pane"),
        Binding(
            "right", "item(1)", "Next", show=False, priority=True, tooltip="Show the next question"
        ),
        Binding(
            "left", "item(-1)", "Previous", show=False, priority=True, tooltip="Show the one before"
        ),
    ]

    def __init__(
        self,
        state: AppState,
        run: Entry | Inspected,
        track: str,
        scope: Scope | None = None,
        *,
        mistakes: bool = False,
        at: Prediction | None = None,
    ) -> None:
        """Open a track: on its `mistakes` only, or with the cursor `at` one prediction."""
        super().__init__(state)
        if isinstance(run, Entry):
            run = Inspected.saved(run.result, partial(read_predictions, run))
        self.track, self.scope = track, scope or Scope()
        self.outcome = MISTAKES if mistakes else ALL
        self._run, self._at = run, at
        self._items: Sequence[Listed] = ()
        self._problem = "Reading the predictions…"
        self._found: list[Listed] = []
        self._grid = Grid(id="items", frozen=1)
        self._grid.add_class("pane")
        self._tracks = TabStrip(id="tracks")
        self._sets = TabStrip(id="sets")
        self._outcomes = TabStrip(id="outcomes")
        self._search = GridFilter(placeholder="/ filter")
        self._pane = ItemPane()

    @property
    def prediction(self) -> Prediction | None:
        """Under the cursor."""
        index = self._grid.key
        return self._items[index].prediction if isinstance(index, int) else None

    def compose_body(self) -> ComposeResult:
        yield Horizontal(self._tracks, self._sets, self._search, classes="results-bar")
        yield Horizontal(self._outcomes, id="outcome-bar", classes="results-bar")
        yield Container(self._grid, self._pane, id="inspected")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "item":  # in the filter, the arrows move its cursor
            return not self._search.has_focus
        return action != "track" or len(self._run.metrics) > 1

    def on_mount(self) -> None:
        self._grid.border_title = text(one_line(self._run.title))
        self._find()
        self._read()

    @work
    async def _read(self) -> None:
        try:
            items = await detached(listed, self._run)
        except LvwbError as error:
            self.post_message(ItemsRead((), str(error)))
        else:
            self.post_message(ItemsRead(items))

    def on_items_read(self, message: ItemsRead) -> None:
        self._items, self._problem = message.items, message.problem
        self._find()
        if self._at:
            rows = {_place_of(item.prediction): item.row.key for item in self._found}
            self._grid.go_to(rows.get(_place_of(self._at)))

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
        self._tracks.show_tracks(self._run.metrics, self.track)
        self._sets.show({"sets": f"{str(self.scope) or 'all sets'} ▾"}, "")
        self._list()

    def _list(self) -> None:
        counts = {name: sum(item.has(name) for item in self._found) for name in _OUTCOME_TABS}
        if counts[MISTAKES] == counts["wrong"]:
            counts["wrong"] = 0  # it would list the same questions
        labels = {
            name: f"{label} {sum(item.has(name) for item in self._found)}"
            for name, label in _OUTCOME_TABS.items()
            if counts[name] or name in (ALL, self.outcome)
        }
        self._outcomes.show(labels, self.outcome)
        rows = [item.row for item in self._found if item.has(self.outcome)]
        hint = "No question matches.\nPress f, v, t or / to look wider."
        self._grid.empty = "There are no questions to list." if self._problem else hint
        self._grid.border_subtitle = f"{len(rows):,} shown"
        self._grid.show(columns(self._run.metrics[self.track][0]), rows)

    @on(Grid.Highlighted)
    def _describe(self) -> None:
        if p := self.prediction:
            self._pane.show(p, self._run.metrics[p.track])
        else:
            self._pane.show_problem(self._problem)

    def _set_names(self) -> list[str]:
        found = (item.prediction for item in self._items)
        return list(dict.fromkeys(p.config for p in found if p.track == self.track))

    @on(TabStrip.Picked, "#tracks")
    def _switch_track(self, message: TabStrip.Picked) -> None:
        self.track = message.name
        self.scope = Scope(self.scope.config if self.scope.config in self._set_names() else "")
        self._find()

    @on(TabStrip.Picked, "#outcomes")
    def _switch_outcome(self, message: TabStrip.Picked) -> None:
        self.outcome = message.name
        self._list()

    @on(TabStrip.Picked, "#sets")
    def action_choose_set(self) -> None:
        sets = ["", *self._set_names()]

        def chosen(index: int | None) -> None:
            if index is not None:
                self.scope = Scope(sets[index])
                self._find()

        names = [one_line(name) or "all sets" for name in sets]
        place = sets.index(self.scope.config) if self.scope.config in sets else 0
        self.app.push_screen(Choose("Set", names, place), chosen)

    def action_track(self, steps: int) -> None:
        self._tracks.step(steps)

    def action_outcome(self, steps: int) -> None:
        self._outcomes.step(steps)

    def action_item(self, steps: int) -> None:
        self._grid.action_move(steps)

    def action_fold(self) -> None:
        self._pane.toggle_prompt()

    def action_filter(self) -> None:
        self._enlarge(False)
        self._search.focus()

    @on(Grid.Chosen)
    def action_enlarge(self) -> None:
        self._enlarge(not self.has_class("enlarged"))

    def _enlarge(self, enlarged: bool) -> None:
        self.set_class(enlarged, "enlarged")
        (self._pane if enlarged else self._grid).focus()

    def action_read_on(self) -> None:
        self._pane.scroll_relative(y=max(1, self._pane.size.height - 1), animate=False)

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


def _place_of(p: Prediction) -> tuple[str, ...]:
    return p.config, p.id, p.question
