"""Set-up: choose what to run, and see what that will take."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widgets import Button, Static
from textual.worker import get_current_worker

from lvwb_tui.background import detached
from lvwb_tui.errors import Cancelled, LvwbError
from lvwb_tui.formatting import counted
from lvwb_tui.options import Group
from lvwb_tui.plan import DEFAULTS, Plan, command_line, option_text
from lvwb_tui.run.plans import (
    MODEL_FIELDS,
    anchored,
    check_plan,
    describe_data,
    for_better_suite,
    with_model,
)
from lvwb_tui.run.preview import preview
from lvwb_tui.store.preferences import (
    check_preset_name,
    find_user_preset,
    save_user_preset,
    user_preset_names,
)
from lvwb_tui.suites.base import DataReport
from lvwb_tui.suites.registry import find_suite
from lvwb_tui.tui.dialogs import AskLine, Choose, ChooseMany, Confirm
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.setup.preview import describe_plans, describe_reading, describe_unfetched
from lvwb_tui.tui.setup.settings import OTHER, Setting, has_known_sets, has_other_data, settings_for
from lvwb_tui.tui.state import RunsRequested
from lvwb_tui.tui.text import BAD, MUTED, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_COLUMNS = (GridColumn("Setting"), GridColumn("Value", shrink_to=8))


@dataclass
class _Previewed(Message):
    plans: list[tuple[str, Plan, int]]
    content: Content
    report: DataReport | None


@dataclass
class _SuiteFound(Message):
    plan: Plan
    better: Plan


class SettingsGrid(Grid):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "screen.step(-1)", "Previous value", show=False),
        Binding("right,space", "screen.step(1)", "Next value", show=False),
        Binding("enter", "choose", "Change"),
    ]


class SetupPage(Page):
    PLACE = "setup"
    AUTO_FOCUS = "#start"
    ABOUT = (
        "Choose what to run. **↑↓** pick a setting, **enter** changes it, and **←→** step through "
        "its values. The right pane counts the items, what is N/A, and how many replies the "
        "journal holds already; the bottom line does the same run from a shell."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "start", "Start", tooltip="Start the run, or queue it behind another"),
        Binding("f", "fetch", "Fetch", tooltip="Download the data now, and count its items"),
        Binding("w", "save", "Save preset", tooltip="Save this choice for `lvwb run NAME`"),
        Binding("o", "open", "Open preset", tooltip="Load a choice that you saved"),
        Binding("c", "copy", "Copy command", show=False, tooltip="Copy the `lvwb run` line"),
        Binding("d", "defaults", "Defaults", show=False, tooltip="Reset all but model and profile"),
        Binding("escape", "app.go('models')", "Models", show=False),
        Binding("up,down", "settings", "Settings", key_display="↑↓"),
    ]

    _report: DataReport | None = None  # on the plan's data, once that has been read
    _starting = False  # from the key that starts the runs until this screen is shown again
    _moved: tuple[str, ...] = ()  # data for which a suite was picked once, and is not again
    _fetched: tuple[Plan, ...] = ()  # those whose large data the user asked for

    def compose_body(self) -> ComposeResult:
        with Horizontal(id="setup-panes"):
            with Vertical(id="settings-pane", classes="pane") as pane:
                pane.border_title = "Settings"
                yield SettingsGrid(id="settings")
                yield Static(id="about-setting")
            with VerticalScroll(id="plan-pane", classes="pane") as plan:
                plan.border_title = "This run"
                yield Static(text(("Counting the items…", MUTED)), id="plan")
        with Horizontal(id="start-bar"):
            yield Button("Start", "success", id="start", compact=True, action="screen.start")
            yield Static(id="command")

    def on_screen_resume(self) -> None:
        self._starting = False
        self.call_after_refresh(self._show)  # by then the screen knows its size

    @on(Grid.Highlighted)
    @on(events.DescendantFocus)
    def explain(self) -> None:
        setting = self._setting()
        about = setting.about if setting else "Enter goes back to the picker."
        if self.focused is not self.query_one(Grid):
            about = "Press ↑↓ to change a setting, or s to start."
        self.query_one("#about-setting", Static).update(text((about, MUTED)))

    @on(Grid.Chosen)
    async def change(self) -> None:
        if not (setting := self._setting()):
            await self.app.run_action("go('models')")
        elif setting.kind == "one":
            self._choose_one(setting)
        elif setting.kind == "many" and not setting.choices:
            self.notify("The sets are known once the data has been read.")
        elif setting.kind == "many":
            self._choose_many(setting)
        else:
            self._ask(setting)

    def action_settings(self) -> None:
        self.set_focus(self.query_one(Grid))

    def action_step(self, direction: int) -> None:
        if (setting := self._setting()) and setting.kind == "one":
            values, value = list(setting.choices), getattr(self.state.plan, setting.field)
            place = values.index(value) + direction if value in values else 0
            self._try(setting, values[place % len(values)])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "fetch" or self._awaits_fetch(self.state.plan)

    def action_fetch(self) -> None:
        self._fetched += (self.state.plan,)
        self._show()

    def action_start(self) -> None:
        if self._starting:
            return
        plans = [(name, plan) for name, plan, _ in self._plans()]
        try:
            for _, plan in plans:
                check_plan(plan)
        except LvwbError as error:
            self.notify(str(error), severity="error")
        else:
            self._starting = True
            self.post_message(RunsRequested(plans))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard("\n".join(command_line(plan) for _, plan, _ in self._plans()))
        self.notify("Copied the command.")

    def action_defaults(self) -> None:
        plan = self.state.plan
        kept = {field: getattr(plan, field) for field in (*MODEL_FIELDS, "suite", "profile", "out")}
        self.state.plan = Plan(**kept)
        self._show()

    def action_save(self) -> None:
        def named(name: str | None) -> None:
            if name and name in user_preset_names():
                question = Confirm("Replace it?", f"There is a preset {name}.", "Replace", "Keep")
                self.app.push_screen(question, lambda yes: self._save(name) if yes else None)
            elif name:
                self._save(name)

        body = f"A preset holds these settings and one model, {self._plans()[0][0]}. Name it:"
        self.app.push_screen(AskLine("Save preset", body, check_preset_name), named)

    def action_open(self) -> None:
        def chosen(index: int | None) -> None:
            try:
                if index is not None and (plan := find_user_preset(names[index])):
                    check_plan(plan)
                    self.state.models, self.state.plan = [], plan
                    self._show()
            except LvwbError as error:
                self.notify(str(error), severity="error")

        if names := user_preset_names():
            self.app.push_screen(Choose("Open preset", names), chosen)
        else:
            self.notify("You have saved no presets. Press w to save this choice.")

    def _save(self, name: str) -> None:
        try:
            save_user_preset(name, anchored(self._plans()[0][1]))
        except LvwbError as error:
            self.notify(str(error), severity="error")
        else:
            self.notify(f"Saved. Run it with: lvwb run {name}")

    def _plans(self) -> list[tuple[str, Plan, int]]:
        """Return a name, a plan and the size of the weights for each chosen model."""
        plan = self.state.plan
        return [
            (
                f"{found.name} {found.quant}".strip(),
                with_model(plan, found.choice),
                found.size_bytes,
            )
            for found in self.state.models
        ] or [(f"{plan.server_model or plan.model} {plan.quant}".strip(), plan, 0)]

    def _awaits_fetch(self, plan: Plan) -> bool:
        """Tell whether counting the items could start a large download that nobody asked for."""
        large = find_suite(plan.suite).large_data and not has_other_data(plan)
        return large and not any(_covers(fetched, plan) for fetched in self._fetched)

    def _setting(self) -> Setting | None:
        key = self.query_one(Grid).key
        return next(
            (s for s in settings_for(self.state.plan, self._report) if s.field == key), None
        )

    def _choose_one(self, setting: Setting) -> None:
        def chosen(index: int | None) -> None:
            if index == len(values):
                self._ask(setting)
            elif index is not None:
                self._try(setting, values[index])

        values, value = list(setting.choices), getattr(self.state.plan, setting.field)
        options = _option_texts(setting) + ([text(OTHER)] if setting.takes_other_values else [])
        current = values.index(value) if value in values else len(options) - 1
        self.app.push_screen(Choose(setting.option.title, options, current), chosen)

    def _choose_many(self, setting: Setting) -> None:
        def chosen(places: list[int] | None) -> None:
            if places:
                self._try(setting, tuple(values[place] for place in places))

        values = list(setting.choices)
        held = getattr(self.state.plan, setting.field) or values
        ticked = [place for place, value in enumerate(values) if value in held]
        self.app.push_screen(
            ChooseMany(setting.option.title, _option_texts(setting), ticked), chosen
        )

    def _ask(self, setting: Setting) -> None:
        value = option_text(getattr(self.state.plan, setting.field) or "")
        self.app.push_screen(
            AskLine(setting.option.title, setting.about, partial(self._set, setting), value)
        )

    def _set(self, setting: Setting, value: Any) -> None:
        self.state.plan = setting.applied(self.state.plan, value)

    def _try(self, setting: Setting, value: Any) -> None:
        try:
            self._set(setting, value)
        except LvwbError as error:
            self.notify(str(error), severity="error")
        self._show()

    def _show(self) -> None:
        plan, plans, group = self.state.plan, self._plans(), Group.ITEMS
        models = plans[0][0] if len(plans) == 1 else counted(len(plans), "model")
        rows = [GridRow("model", ["Model", Cell(models, "strong")])]
        for setting in settings_for(plan):
            value = getattr(plan, setting.field)
            changed = value != getattr(DEFAULTS, setting.field) or setting.field == "profile"
            cell = Cell(setting.shown(value), "strong" if changed else "muted")
            if setting.option.group != group and not self.has_class("-short"):
                rows.append(GridRow(None, [""], heading=True))
            group = setting.option.group
            rows.append(GridRow(setting.field, [setting.option.title, cell]))
        self.query_one(Grid).show(_COLUMNS, rows)
        commands = lines(*(text(("$ ", MUTED), command_line(plan)) for _, plan, _ in plans))
        self.query_one("#command", Static).update(commands)
        self.query_one("#start", Button).label = "Queue" if self.state.queue.current else "Start"
        self.refresh_bindings()
        self._preview(plans, roomy=not self.has_class("-short"))

    @work(exclusive=True, group="preview")
    async def _preview(self, plans: list[tuple[str, Plan, int]], *, roomy: bool) -> None:
        worker, plan, report = get_current_worker(), plans[0][1], None

        def show(content: Content) -> None:
            if worker.is_cancelled:
                raise Cancelled
            self.post_message(_Previewed(plans, content, report))

        def progress(activity: str, done: int, total: int) -> None:
            show(text((f"{activity}…", MUTED)))

        with suppress(Cancelled):
            if self._awaits_fetch(plan):
                show(describe_unfetched(plan))
                return
            own = self.state.plan
            unseen = has_other_data(own) and own.data not in self._moved
            if unseen and (better := await detached(for_better_suite, own)):
                self.post_message(_SuiteFound(own, better))
                return
            try:
                if not has_known_sets(plan):
                    report = await detached(describe_data, plan, progress)
                previews = [
                    (name, await detached(preview, plan, size, progress))
                    for name, plan, size in plans
                ]
                show(describe_plans(previews, roomy=roomy) + describe_reading(report))
            except LvwbError as error:
                show(lines((error.cause, BAD), error.next_step))

    @on(_SuiteFound)
    def pick_suite(self, message: _SuiteFound) -> None:
        if message.plan == self.state.plan:
            self.state.plan = message.better
            self._moved += (message.plan.data,)
            self.notify(f"This data fits the {message.better.suite} suite, so that is now chosen.")
            self._show()

    @on(_Previewed)
    def show_preview(self, message: _Previewed) -> None:
        if message.plans == self._plans():
            self._report = message.report
            self.query_one("#plan", Static).update(message.content)


def _covers(fetched: Plan, plan: Plan) -> bool:
    """Tell whether the data of one plan holds all the data of another."""
    same = all(getattr(fetched, f) == getattr(plan, f) for f in ("suite", "profile", "data"))
    part = bool(plan.configs) and set(plan.configs) <= set(fetched.configs)
    return same and (part or not fetched.configs)


def _option_texts(setting: Setting) -> list[Content]:
    return [
        text(f"{setting.shown(value):<16}", (about, "dim"))
        for value, about in setting.choices.items()
    ]
