"""The settings that set-up folds away, and the dialogs that change them."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from lvwb_tui.errors import LvwbError
from lvwb_tui.option_values import option_text
from lvwb_tui.plan import DEFAULTS, Plan
from lvwb_tui.suites.base import DataReport
from lvwb_tui.tui.dialogs import AskLine, Choose, ChooseMany
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.setup.paths import AskPath
from lvwb_tui.tui.setup.questions import QUESTIONS
from lvwb_tui.tui.setup.settings import Setting, settings_for
from lvwb_tui.tui.state import AppState
from lvwb_tui.tui.text import ACCENT, MUTED, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_COLUMNS = (GridColumn("Setting"), GridColumn("Value", shrink_to=8))


def advanced_settings(plan: Plan, report: DataReport | None = None) -> list[Setting]:
    return [setting for setting in settings_for(plan, report) if setting.field not in QUESTIONS]


def summary(plan: Plan) -> Content:
    """Say how many of the folded settings differ from their defaults, and which."""
    settings = advanced_settings(plan)
    changed = [setting.option.title for setting in settings if _is_changed(setting, plan)]
    if not changed:
        return text("Advanced", (f": all {len(settings)} settings are at their defaults", MUTED))
    count = f": {len(changed)} of {len(settings)} settings changed"
    return text("Advanced", (count, ACCENT), (f" ({', '.join(changed)})", MUTED))


def _is_changed(setting: Setting, plan: Plan) -> bool:
    return bool(getattr(plan, setting.field) != getattr(DEFAULTS, setting.field))


class SettingsGrid(Grid):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", "Previous value", show=False),
        Binding("right,space", "step(1)", "Next value", show=False),
        Binding("enter", "choose", "Change"),
    ]

    @dataclass
    class Stepped(Message):
        direction: int

    def action_step(self, direction: int) -> None:
        self.post_message(self.Stepped(direction))


class Advanced(Vertical):
    """A pane that edits the shared plan, and says when it has."""

    class Changed(Message):
        pass

    def __init__(self, state: AppState) -> None:
        super().__init__(classes="pane")
        self.report: DataReport | None = None  # on the plan's data, once that has been read
        self.grid = SettingsGrid()
        self._state = state
        self._about = Static(id="about-setting")

    def compose(self) -> ComposeResult:
        yield self.grid
        yield self._about

    def show(self) -> None:
        plan, group, rows = self._state.plan, None, []
        for setting in advanced_settings(plan):
            if setting.option.group != group:
                group = setting.option.group
                rows.append(GridRow(None, [Cell(group.value, "accent")], heading=True))
            value = setting.shown(getattr(plan, setting.field))
            cell = Cell(value, "strong" if _is_changed(setting, plan) else "muted")
            rows.append(GridRow(setting.field, [f"  {setting.option.title}", cell]))
        self.grid.show(_COLUMNS, rows)
        self.border_title = summary(plan)

    @on(Grid.Highlighted)
    def _explain(self) -> None:
        setting = self._setting()
        self._about.update(text((setting.option.description if setting else "", MUTED)))

    @on(Grid.Chosen)
    def _change(self) -> None:
        if not (setting := self._setting()):
            return
        if setting.kind == "one":
            self._choose_one(setting)
        elif setting.kind == "typed":
            self._ask(setting)
        elif setting.choices:
            self._choose_many(setting)
        else:
            self.notify("The sets are known once the data has been read.")

    @on(SettingsGrid.Stepped)
    def _step(self, event: SettingsGrid.Stepped) -> None:
        if (setting := self._setting()) and setting.kind == "one":
            values, value = list(setting.choices), getattr(self._state.plan, setting.field)
            place = values.index(value) + event.direction if value in values else 0
            self._try(setting, values[place % len(values)])

    def _setting(self) -> Setting | None:
        settings = advanced_settings(self._state.plan, self.report)
        return next((setting for setting in settings if setting.field == self.grid.key), None)

    def _choose_one(self, setting: Setting) -> None:
        def chosen(index: int | None) -> None:
            if index is not None:
                self._try(setting, values[index])

        values, value = list(setting.choices), getattr(self._state.plan, setting.field)
        current = values.index(value) if value in values else 0
        self.app.push_screen(Choose(setting.option.title, _option_texts(setting), current), chosen)

    def _choose_many(self, setting: Setting) -> None:
        def chosen(places: list[int] | None) -> None:
            if places:
                self._try(setting, tuple(values[place] for place in places))

        values = list(setting.choices)
        held = getattr(self._state.plan, setting.field) or values
        ticked = [place for place, value in enumerate(values) if value in held]
        self.app.push_screen(
            ChooseMany(setting.option.title, _option_texts(setting), ticked), chosen
        )

    def _ask(self, setting: Setting) -> None:
        value = option_text(getattr(self._state.plan, setting.field) or "")
        dialog = AskPath if setting.option.path or setting.field == "out" else AskLine
        self.app.push_screen(
            dialog(
                setting.option.title, setting.option.description, partial(self._set, setting), value
            )
        )

    def _set(self, setting: Setting, value: Any) -> None:
        self._state.plan = setting.applied(self._state.plan, value)

    def _try(self, setting: Setting, value: Any) -> None:
        try:
            self._set(setting, value)
        except LvwbError as error:
            self.notify(in_app_words(str(error)), severity="error")
        self.post_message(self.Changed())


def _option_texts(setting: Setting) -> list[Content]:
    return [
        text(f"{setting.shown(value):<15} ", (about, MUTED))
        for value, about in setting.choices.items()
    ]
