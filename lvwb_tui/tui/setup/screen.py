"""Set-up: choose what to measure, for how long and on which data."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

from msgspec.structs import replace
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Button, Static

from lvwb_tui.errors import LvwbError
from lvwb_tui.options import Group
from lvwb_tui.plan import DEFAULTS, Plan, command_line, options_in
from lvwb_tui.run.plans import check_plan, model_choice, with_model
from lvwb_tui.run.preview import Preview
from lvwb_tui.suites.registry import find_suite
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.picker.entries import model_title, unchecked_entry
from lvwb_tui.tui.picker.quant_advice import running_size
from lvwb_tui.tui.picker.typed import as_dropped
from lvwb_tui.tui.setup import questions
from lvwb_tui.tui.setup.advanced import Advanced, advanced_settings, summary
from lvwb_tui.tui.setup.cards import Cards
from lvwb_tui.tui.setup.outlook import Outlook, Planned
from lvwb_tui.tui.setup.paths import AskPath
from lvwb_tui.tui.setup.presets import open_preset, save_preset
from lvwb_tui.tui.setup.preview import ABOUT_DRIFT, describe_missing
from lvwb_tui.tui.setup.questions import DRIFT, OWN_DATA, QUESTIONS
from lvwb_tui.tui.setup.settings import has_other_data, settings_for
from lvwb_tui.tui.state import AppState, RunsRequested, StudyWanted
from lvwb_tui.tui.text import MUTED, lines, model_style, text

_ASKED = options_in(Group.ITEMS, Group.PROTOCOL)


def _reads_tables(plan: Plan) -> bool:
    return "columns" in find_suite(plan.suite).takes


def _applied(plan: Plan, field: str, value: str) -> Plan:
    (setting,) = (setting for setting in settings_for(plan) if setting.field == field)
    return setting.applied(plan, value)


class Fold(Static):
    ALLOW_SELECT = False

    async def on_click(self) -> None:
        await self.run_action("screen.fold")


class SetupPage(Page):
    PLACE = "setup"
    AUTO_FOCUS = "#suite"
    ABOUT = """\
Answer three questions: what to measure, for how long, and on which data. **↑↓** move between the
questions, **←→** choose an answer, and **enter** starts the run.

To use a file of your own, press **w**, or paste or drop it here. lvwb then shows which columns it
took for what, and one question as the model will see it.

Every other setting is under Advanced (**z**). **Tab** reaches the lower panes, to scroll them.
The bottom line does the same run from a shell.
"""
    TERMS = ("suite", "profile", "track", "set", "case", "drift", "likelihood", "preset", "journal")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", "Start"),
        bind("start", "Start", "Start the run, or queue it behind another", show=False),
        bind("fold", "Advanced", "Show or hide the other settings"),
        bind("browse", "Your data", "Choose a file, a folder or a Hub dataset"),
        bind("reload", "Fetch", "Download the data now, and count its questions", action="fetch"),
        bind("export", "Save preset", "Save this choice for `lvwb run NAME`", action="save"),
        Binding("ctrl+o", "open", "Open preset", show=False, tooltip="Load a choice you saved"),
        bind("copy", "Copy command", "Copy the `lvwb run` line"),
        bind("drift", "Drift", "Measure how far quants stray from the original", show=False),
        bind("remove", "Defaults", "Reset the advanced settings", action="defaults", show=False),
        Binding("escape", "close_advanced", "Back", show=False),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._cards = {field: Cards(field, question) for field, question in QUESTIONS.items()}
        self._advanced, self._outlook = Advanced(state), Outlook()
        self._profiles: Mapping[str, Sequence[Preview]] = {}
        self._counted: Plan | None = None  # what those figures are for, with any profile
        self._left: dict[str, Plan] = {}  # by suite, so that passing over a card loses nothing
        self._table = ""  # the user's own table, which follows them to each suite that reads one
        self._new_data = False  # from choosing data until a length has been chosen for it
        self._drift = False  # whether its card is the chosen one
        self._starting = False  # from the key that starts the runs until this screen is shown again

    def compose_body(self) -> ComposeResult:
        yield Static(id="models")
        with Vertical(id="questions"):
            yield from self._cards.values()
            yield Fold()
        yield self._advanced
        yield self._outlook
        with Horizontal(id="start-bar"):
            button = Button("Start", "success", id="start", compact=True, action="screen.start")
            button.can_focus = False
            yield button
            yield Static(id="command")

    def on_mount(self) -> None:
        self.watch(self.app, "theme", self.on_resize, init=False)  # for the models' colours

    def on_screen_resume(self) -> None:
        self._starting = False
        self._outlook.forget()
        self.call_after_refresh(self._show)  # by then the screen knows its size

    def on_resize(self) -> None:
        if self.is_current:
            self.call_after_refresh(self._show)

    def before_leaving(self) -> None:
        self._drift = False
        self._left.clear()
        self._table, self._new_data = "", False

    def on_paste(self, event: events.Paste) -> None:
        self._ask_for_data(event.text.strip().partition("\n")[0])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "close_advanced":
            return self.has_class("advanced")
        if action == "browse" and not find_suite(self.state.plan.suite).own_data:
            return False
        if action == "fetch":
            return not self._drift and self._outlook.awaits_fetch(self.state.plan)
        return not (self._drift and action in ("fold", "browse", "save", "copy", "defaults"))

    @on(Cards.Picked)
    def _pick(self, event: Cards.Picked) -> None:
        if event.field == "data" and event.key == OWN_DATA:
            self.action_browse()
            return
        self._drift = event.field == "suite" and event.key == DRIFT
        try:
            if not self._drift:
                self._set(event.field, event.key)
        except LvwbError as error:
            self.notify(in_app_words(str(error)), severity="error")
        self._show()

    def _set(self, field: str, value: str) -> None:
        plan = self._left[self.state.plan.suite] = self.state.plan
        if _reads_tables(plan):
            self._table = plan.data if has_other_data(plan) else ""
        if field == "suite" and (earlier := self._left.get(value)):
            self.state.plan = replace(plan, **{name: getattr(earlier, name) for name in _ASKED})
        else:
            self.state.plan = _applied(plan, field, as_dropped(value) if field == "data" else value)
        if field != "suite":
            self._new_data = field == "data" and has_other_data(self.state.plan)
        elif self._table and _reads_tables(self.state.plan):
            self._outlook.moved.add(self._table)  # the user's own choice of suite stands
            self.state.plan = _applied(self.state.plan, "data", self._table)

    def action_ask(self, direction: int) -> None:
        shown = [cards for cards in self._cards.values() if cards.display]
        if isinstance(self.focused, Cards) and self.focused in shown:
            place = shown.index(self.focused) + direction
            self.set_focus(shown[max(0, min(place, len(shown) - 1))])

    def action_fold(self) -> None:
        self.toggle_class("advanced")
        self.set_focus(self._advanced.grid if self.has_class("advanced") else self._cards["suite"])

    def action_close_advanced(self) -> None:
        self.action_fold()

    def action_browse(self) -> None:
        self._ask_for_data(self.state.plan.data if has_other_data(self.state.plan) else "")

    def _ask_for_data(self, value: str) -> None:
        about = find_suite(self.state.plan.suite).own_data
        self._drift = False
        self.app.push_screen(AskPath("Your own data", about, partial(self._set, "data"), value))

    def action_fetch(self) -> None:
        self._outlook.fetched.append(self.state.plan)
        self._show()

    def action_drift(self) -> None:
        self.post_message(StudyWanted("drift"))

    def action_start(self) -> None:
        if self._drift:
            self.action_drift()
        elif self._lacks_data():
            self.action_browse()
        elif not self._starting:
            self._start([(run.name, run.plan) for run in self._runs()])

    def _start(self, plans: list[tuple[str, Plan]]) -> None:
        try:
            for _, plan in plans:
                check_plan(plan)
        except LvwbError as error:
            self.notify(in_app_words(str(error)), severity="error")
        else:
            self._starting = True
            self.post_message(RunsRequested(plans))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard("\n".join(command_line(run.plan) for run in self._runs()))
        self.notify("Copied the command.")

    def action_defaults(self) -> None:
        fields = (setting.field for setting in advanced_settings(self.state.plan))
        usual = {field: getattr(DEFAULTS, field) for field in fields if field != "out"}
        self.state.plan = replace(self.state.plan, **usual)
        self._show()

    def action_save(self) -> None:
        first = self._runs()[0]
        save_preset(self.app, first.name, first.plan)

    def action_open(self) -> None:
        def opened(plan: Plan) -> None:
            self.state.models, self.state.plan, self._drift = [], plan, False
            self._show()

        open_preset(self.app, opened)

    def _lacks_data(self) -> bool:
        return find_suite(self.state.plan.suite).needs_data and not has_other_data(self.state.plan)

    def _runs(self) -> list[Planned]:
        """Return a run for each chosen model."""
        plan = self.state.plan
        named = unchecked_entry(model_choice(plan), "").model
        return [
            Planned(model_title(found), with_model(plan, found.choice), running_size(found))
            for found in self.state.models
        ] or [Planned(model_title(named), plan, named.size_bytes)]

    @on(Advanced.Changed)
    def _show(self) -> None:
        plan, runs = self.state.plan, self._runs()
        if self._counted != (same_questions := replace(plan, profile="")):
            self._counted, self._profiles, self._advanced.report = same_questions, {}, None
        names = Content(", ").join(text((r.name, model_style(self.app, r.name))) for r in runs)
        count = f"{len(runs)} models: " if len(runs) > 1 else ""
        self.query_one("#models", Static).update(text((f"Testing {count}", MUTED), names))
        self._cards["suite"].show(questions.suite_cards(), DRIFT if self._drift else plan.suite)
        self._cards["profile"].show(questions.profile_cards(plan, self._profiles), plan.profile)
        self._cards["data"].show(*questions.data_cards(plan))
        self.query_one(Fold).update(text("▸ ", summary(plan)))
        for widget in (self._cards["profile"], self._cards["data"], self.query_one(Fold)):
            widget.display = not self._drift
        self._advanced.show()
        commands = [text(("$ ", MUTED), command_line(run.plan)) for run in runs]
        self.query_one("#command", Static).update("" if self._drift else lines(*commands))
        label = "Queue" if self.state.queue.current else "Start"
        self.query_one("#start", Button).label = "Continue" if self._drift else label
        self.refresh_bindings()
        if self._drift or self._lacks_data():
            self._outlook.say(ABOUT_DRIFT if self._drift else describe_missing(plan))
        else:
            self._outlook.count(plan, runs)

    @on(Outlook.Counted)
    def _show_counts(self, message: Outlook.Counted) -> None:
        if message.plan == (plan := self.state.plan):
            self._profiles = {**self._profiles, **message.profiles}
            self._advanced.report = message.report
            self._cards["profile"].show(questions.profile_cards(plan, self._profiles), plan.profile)
            if self._new_data and self._profiles.keys() >= find_suite(plan.suite).profiles.keys():
                self._new_data = False
                self._lengthen(plan)

    def _lengthen(self, plan: Plan) -> None:
        """Move on from Smoke if the data is small, since a part of it would settle nothing."""
        if plan.profile == "smoke" and (whole := questions.whole_profile(plan, self._profiles)):
            self.state.plan = replace(plan, profile=whole)
            self.notify(f"Smoke skips some of this data, so {whole.capitalize()} is now chosen.")
            self._show()

    @on(Outlook.SuiteFound)
    def _move_to_suite(self, message: Outlook.SuiteFound) -> None:
        if message.plan == self.state.plan:
            self.state.plan, suite = message.better, find_suite(message.better.suite)
            self._outlook.moved.add(message.plan.data)
            self.notify(f"This data fits {suite.title or suite.name}, so that is now chosen.")
            self._show()
