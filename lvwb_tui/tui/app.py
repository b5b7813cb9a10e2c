"""The app: its five screens, its keys, and the clock that moves the queue along."""

import dataclasses
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet

from msgspec.structs import replace
from textual import on, work
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.command import Provider
from textual.notifications import SeverityLevel
from textual.screen import ModalScreen, Screen

from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import literal
from lvwb_tui.naming import run_name
from lvwb_tui.plan import Plan
from lvwb_tui.run import events
from lvwb_tui.run.model_slot import Opener, open_model
from lvwb_tui.run.plans import anchored, check_settings
from lvwb_tui.run.queue import QueuedRun, RunQueue
from lvwb_tui.store.preferences import load_preferences, read_preferences, remember
from lvwb_tui.tui.dialogs import Confirm
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.live.status import queue_status, quit_warning
from lvwb_tui.tui.page import PLACES, Nav, Page, explained_bindings
from lvwb_tui.tui.resuming import choose_run_to_resume, offer_to_resume
from lvwb_tui.tui.state import (
    AppState,
    ModelsChosen,
    PresetChosen,
    RivalWanted,
    RunsRequested,
    StudyWanted,
)

# Redrawing takes the processor from the model: ten times a second halves its speed on two cores.
TICK_SECONDS = 0.5
DARK_THEME, LIGHT_THEME = "tokyo-night", "catppuccin-latte"


def _things() -> type[Provider]:
    from lvwb_tui.tui.palette import Things

    return Things


class LvwbApp(App[None]):
    TITLE = "lvwb"
    COMMANDS = App.COMMANDS | {_things}
    CSS_PATH: ClassVar = ["app.tcss", *sorted(Path(__file__).parent.glob("*/*.tcss"))]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(f"{n},f{n + 1}", f"go('{place}')", title, show=False, tooltip=f"Go to {title}")
            for n, (place, title) in enumerate(PLACES.items(), 1)
        ),
        Binding("question_mark,f1", "help", "Help", tooltip="Explain this screen and its keys"),
        Binding(
            "ctrl+t",
            "light_or_dark",
            "Light or dark",
            show=False,
            tooltip="Switch between the light and the dark theme",
        ),
        Binding(
            "ctrl+q",
            "quit",
            "Quit",
            show=False,
            priority=True,
            tooltip="Quit; a run can be resumed later",
        ),
        Binding("ctrl+c", "quit", "Quit", show=False),
        Binding("q", "back(True)", "Back", tooltip="Go back one screen, or quit from the first"),
        Binding("escape", "back(False)", "Back", show=False),
        Binding("j", "simulate_key('down')", "Down", show=False),
        Binding("k", "simulate_key('up')", "Up", show=False),
    ]

    def __init__(self, plan: Plan, *, start: bool = False, opener: Opener = open_model) -> None:
        super().__init__()
        self.state = AppState(plan, RunQueue(opener))
        self.animation_level = "none"
        self.exit_request: int | None = None  # an exit status, which a signal handler may set
        self._start = start
        self._visited: list[str] = []  # the screens that `back` returns through
        self._announced: WeakSet[object] = WeakSet()  # the studies whose end was seen
        # Its own text is too faint once muted, and its headings look like warnings.
        light = self.available_themes[LIGHT_THEME]
        self.register_theme(dataclasses.replace(light, foreground="#24263a", secondary="#1e66f5"))
        chosen = load_preferences().theme
        self.theme = chosen if chosen in self.available_themes else DARK_THEME
        self.stylesheet.set_variables(self.get_css_variables())
        self._first_theme: str | None = self.theme  # None once it has been changed
        for place in PLACES:
            self.add_mode(place, partial(self._page, place))

    def _page(self, place: str) -> Page:
        """Build a screen, and import it only now, which keeps the first paint early."""
        if place == "models":
            from lvwb_tui.tui.picker.screen import PickerPage

            return PickerPage(self.state)
        if place == "setup":
            from lvwb_tui.tui.setup.screen import SetupPage

            return SetupPage(self.state)
        if place == "run":
            from lvwb_tui.tui.live.screen import LivePage

            return LivePage(self.state)
        if place == "choose":
            from lvwb_tui.tui.study.screen import StudyPage

            return StudyPage(self.state)
        from lvwb_tui.tui.leaderboard.screen import LeaderboardPage

        return LeaderboardPage(self.state)

    async def on_mount(self) -> None:
        self.watch(self, "theme", lambda theme: self.keep(theme=theme), init=False)
        self.set_interval(TICK_SECONDS, self.tick)
        if self._start:
            self.state.queue.add(self.state.plan, self.state.plan.model)
        await self.switch_mode("run" if self._start else "models")
        if not self._start:
            self._report_unusable_preferences()
            self._offer_to_resume()

    def _report_unusable_preferences(self) -> None:
        try:
            plan = read_preferences().plan
        except LvwbError as error:
            self.notify(str(error), severity="warning", timeout=20)
            return
        try:
            check_settings(plan)
        except LvwbError as error:
            message = f"Your last settings no longer work, so they were reset. {error.cause}"
            self.notify(message, severity="warning", timeout=20)

    def refresh_css(self, animate: bool = True) -> None:
        """Parse the stylesheets again only for a new theme, and not twice for each new screen."""
        if self.theme != self._first_theme:
            self._first_theme = None
            super().refresh_css(animate)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Show a toast as plain text, since it may hold a file name or an error message."""
        super().notify(
            literal(message), title=title, severity=severity, timeout=timeout, markup=False
        )

    def keep(self, **preferences: object) -> None:
        try:
            remember(**preferences)
        except LvwbError as error:
            self.notify(str(error), severity="warning")

    def tick(self) -> None:
        if not self.is_running:  # the timer outlives the screens by a moment
            return
        if self.exit_request is not None:
            self.exit(return_code=self.exit_request)
            return
        news = self.state.queue.poll()
        for queued, event in news:
            if isinstance(event, events.Ending):
                self._run_ended(queued, event)
        self._announce_study()
        for screen in self.screen_stack:
            if isinstance(screen, Page) and screen.is_mounted:
                screen.query_one(Nav).show_status(queue_status(self.state, screen.PLACE))
                screen.tick()

    @on(ModelsChosen)
    async def set_up_models(self, message: ModelsChosen) -> None:
        self.state.choose(message.models)
        await self.action_go("setup")

    @on(PresetChosen)
    async def set_up_preset(self, message: PresetChosen) -> None:
        self.state.models, self.state.plan = [], message.plan
        await self.action_go("setup")

    @on(RivalWanted)
    async def choose_rival(self, message: RivalWanted) -> None:
        self.state.plan = self.state.rival_of = replace(message.plan, name="", notes="")
        await self.action_go("models")

    @on(StudyWanted)
    async def open_study(self, message: StudyWanted) -> None:
        self.state.study_wanted = message
        await self.action_go("choose")

    @on(RunsRequested)
    async def start_runs(self, message: RunsRequested) -> None:
        for name, plan in message.plans:
            self.state.queue.add(plan, name).rival = self.state.rival_of
        self.keep(
            plan=replace(anchored(message.plans[0][1]), name="", notes="", out="", fresh=False)
        )
        await self.action_go("run")
        self.tick()

    async def action_go(self, place: str) -> None:
        if isinstance(self.screen, ModalScreen):
            return
        if place != self.current_mode:
            self._visited = [p for p in (*self._visited, self.current_mode) if p != place]
            await self._show(place)
        elif len(self.screen_stack) > 1:
            self.screen_stack[0].pop_until_active()

    async def action_back(self, may_quit: bool = False) -> None:
        if len(self.screen_stack) > 1:
            await self.pop_screen()
        elif self._visited:
            await self._show(self._visited.pop())
        elif may_quit:
            await self.action_quit()

    async def _show(self, place: str) -> None:
        if isinstance(self.screen, Page):
            self.screen.before_leaving()
        await self.switch_mode(place)

    def action_tick(self) -> None:
        self.tick()

    def action_help(self) -> None:
        from lvwb_tui.tui.help import Help  # its Markdown parser is slow to import

        if isinstance(self.screen, Page):
            self.push_screen(Help(self.screen))

    def _show_glossary(self) -> None:
        from lvwb_tui.tui.help import Glossary

        self.push_screen(Glossary())

    def action_light_or_dark(self) -> None:
        self.theme = LIGHT_THEME if self.current_theme.dark else DARK_THEME

    async def action_quit(self) -> None:
        studying = self.state.study and not self.state.study.over
        if not (self.state.queue.current or studying) or self.screen.has_class("quitting"):
            self.exit()
            return
        question = Confirm("Quit?", quit_warning(self.state), "Quit", "Keep running")
        question.add_class("quitting")
        self.push_screen(question, lambda yes: self.exit() if yes else None)

    def exit(self, *arguments: Any, **options: Any) -> None:
        self.state.queue.quit()
        super().exit(*arguments, **options)

    def on_unmount(self) -> None:
        self.state.queue.close()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for node in (screen, self):
            for binding in explained_bindings(node):
                command = partial(self.run_action, binding.action, node)
                yield SystemCommand(binding.description, binding.tooltip, command)
        yield SystemCommand(
            "Resume an interrupted run",
            "Finish it, or start one that was left in the queue",
            self._choose_run_to_resume,
        )
        yield SystemCommand("Glossary", "Look up a word that lvwb uses", self._show_glossary)
        yield SystemCommand("Theme", "Choose any theme", self.action_change_theme)

    def _run_ended(self, queued: QueuedRun, ending: events.Ending) -> None:
        watching = self.current_mode == "run"
        if isinstance(ending, events.RunFinished):
            self.state.newest_result = ending.path
            if not watching:
                self.notify(f"{run_name(ending.result)} is on the leaderboard.", title="Finished")
        elif isinstance(ending, events.RunFailed) and (not watching or self.state.queue.current):
            message = f"{queued.name} on {queued.run.plan.suite}: {in_app_words(str(ending.error))}"
            self.notify(message, title="Failed", severity="error", timeout=10)

    def _announce_study(self) -> None:
        study = self.state.study
        if not (study and study.over) or study in self._announced:
            return
        self._announced.add(study)
        if self.current_mode == "choose":
            return
        if study.error:
            self.notify(
                in_app_words(str(study.error)), title="Failed", severity="error", timeout=10
            )
        elif study.finished and study.summary:
            self.notify(study.summary.verdict.headline, title="Finished: press 5", timeout=10)

    @work
    async def _offer_to_resume(self) -> None:
        await offer_to_resume(self)

    @work
    async def _choose_run_to_resume(self) -> None:
        await choose_run_to_resume(self)
