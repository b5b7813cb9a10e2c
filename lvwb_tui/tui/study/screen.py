"""The fifth screen: pick a question, its models and its settings, and start the study."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Static

from lvwb_tui.background import detached
from lvwb_tui.errors import LvwbError
from lvwb_tui.formatting import counted, one_line
from lvwb_tui.models.choice import ModelChoice
from lvwb_tui.models.describe import FoundModel
from lvwb_tui.run.plans import model_choice
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.page import Page
from lvwb_tui.tui.picker.entries import Entry, checked_entry
from lvwb_tui.tui.state import AppState, StudyWanted
from lvwb_tui.tui.study.answer import AnswerPage
from lvwb_tui.tui.study.begun import Studies
from lvwb_tui.tui.study.editing import Wordings, edit
from lvwb_tui.tui.study.models import ADD, ModelTable
from lvwb_tui.tui.study.questions import QUESTIONS, Cards
from lvwb_tui.tui.study.settings import SET_UP, Setting, settings_of
from lvwb_tui.tui.study.words import in_study_words
from lvwb_tui.tui.study.work import Work, prepare
from lvwb_tui.tui.text import ACCENT, MUTED, WARN, lines, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_SETTING_COLUMNS = [GridColumn("Setting"), GridColumn("Value", shrink_to=12)]


class StudyPage(Page):
    PLACE = "choose"
    AUTO_FOCUS = "Cards"
    TERMS = ("race", "sweep", "drift", "quant", "checkpoint", "shots", "as good", "margin", "loss")
    ABOUT = """\
Pick the question that you want answered, add the models, and press **s**. **Tab** moves between
the questions, the models and the settings, and **enter** changes a setting.

The models start as those that are marked on Models. **a** adds presets, files, a pattern such as
`out/checkpoint-*`, or the models of a server. **u** adds quants of the highlighted model.

Races and sweeps share their data and other settings with Set-up. Drift has its own data, and its
reference is the most exact of the models. A speed test times the highlighted model.

Each card keeps its last answer, which **v** shows again.
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("start", "Start", "Start the work that answers this question"),
        bind("next_view", "Answer", "Show this question's last answer", action="answer"),
        bind("stop", "Stop", "Stop the study; all but a speed test can go on later"),
        bind("add", "Add", "Add models from the presets, this disk, a pattern or a server"),
        bind("mark", "Mark", "Add or remove the highlighted model", show=False),
        bind("quants", "Quants", "Add quants of the highlighted model"),
        bind("remove", "Remove", "Remove the highlighted model"),
        bind("fold", "More settings", "Show or hide the other settings", show=False),
        Binding("tab", "app.focus_next", "Next pane"),
        bind("gap", "Margin", "Set the gap that is too small to matter", show=False),
        bind("copy", "Copy", "Copy the command that does the same work"),
    ]

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.studies = Studies(state)
        self._draft = self.studies.draft
        self._marked: list[FoundModel] = []  # on Models, when this screen last looked
        self._cards = Cards()
        self._models = ModelTable()
        self._settings = Grid(id="study-settings").add_class("pane")
        self._about, self._command = Static(id="study-about"), Static()
        self._next = VerticalScroll(self._command, id="study-next", classes="pane", can_focus=False)
        self._rows: dict[object, Setting] = {}
        self._unfolded = False
        self._drawn: object = None

    def compose_body(self) -> ComposeResult:
        with Horizontal(id="study-form"):
            yield self._cards
            yield Vertical(self._models, self._settings, self._about, self._next, id="study-side")

    def on_screen_resume(self) -> None:
        if self.state.models != self._marked:
            self._marked = list(self.state.models)
            self._draft.models = list(self._marked)
        self._show()

    def tick(self) -> None:
        if (wanted := self.state.study_wanted) and self.app.screen_stack[0] is self:
            self.state.study_wanted = None
            self._take(wanted)
        if self.is_active:
            answers = {method: begun.answer for method, begun in self.studies.latest.items()}
            roomy = self.size.height >= 32
            moment = answers, self._cards.method, roomy, self.studies.running
            if moment != self._drawn:
                self._drawn = moment
                self._cards.show(answers, roomy=roomy)
                self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        running = self.studies.running
        return {
            "start": not running or running.study.paused,
            "answer": bool(running) or self._cards.method in self.studies.latest,
            "stop": bool(running),
            "quants": bool(self._draft.models),
            "remove": isinstance(self._models.key, int),
            "mark": self._models.has_focus,
            "gap": "margin" in self._rows,
        }.get(action, True)

    def action_start(self) -> None:
        if running := self.studies.running:
            running.study.pause(False)
            return
        try:
            begun = self.studies.begin(self._work())
        except LvwbError as error:
            self.notify(in_study_words(error), severity="error")
        else:
            self.app.push_screen(AnswerPage(self.studies, begun))

    def action_answer(self) -> None:
        if begun := self.studies.latest.get(self._cards.method) or self.studies.running:
            self.app.push_screen(AnswerPage(self.studies, begun))

    def action_stop(self) -> None:
        if running := self.studies.running:
            running.study.cancel()
            self.hurry()

    def action_add(self) -> None:
        from lvwb_tui.tui.study.adding import AddModels

        self.app.push_screen(AddModels(), self._add)

    @work(group="quants", exclusive=True)
    async def action_quants(self) -> None:
        from lvwb_tui.tui.picker.quants import ChooseQuants

        entry = await detached(checked_entry, self._draft.models[self._row].choice)
        self.app.push_screen(ChooseQuants(entry), self._add)

    def action_mark(self) -> None:
        key = self._models.key
        if key == ADD:
            self.action_add()
        elif isinstance(key, int):
            self.action_remove()
        elif model := next((one for one in self.state.found_models if one.choice == key), None):
            place = [row.key for row in self._models.rows].index(key)
            self._draft.models.append(model)
            self._show()
            self._models.go_to(self._models.rows[min(place + 1, len(self._models.rows) - 1)].key)

    def action_remove(self) -> None:
        row = self._row
        del self._draft.models[row]
        self._show()
        self._models.go_to(min(row, len(self._draft.models) - 1))

    def action_fold(self) -> None:
        self._unfolded = not self._unfolded
        self._show()

    def action_gap(self) -> None:
        edit(self.app, self._rows["margin"])

    def action_copy(self) -> None:
        try:
            self.app.copy_to_clipboard(self._work().command)
        except LvwbError as error:
            self.notify(in_study_words(error), severity="warning")
        else:
            self.notify("Copied the command.")

    @property
    def _row(self) -> int:
        row = self._models.key
        return row if isinstance(row, int) and row < len(self._draft.models) else 0

    def _work(self) -> Work:
        return prepare(self._cards.method, self._draft, self.state.plan, self._row)

    def _add(self, entries: Sequence[Entry] | None) -> None:
        models = [*self._draft.models, *(entry.model for entry in entries or ())]
        self._draft.models = list({model.choice: model for model in models}.values())
        self._show()
        if entries:
            self._models.go_to(len(self._draft.models) - 1)

    @work(group="wanted", exclusive=True, description="take")
    async def _take(self, wanted: StudyWanted) -> None:
        """Get ready for the study that another screen asked for."""
        if not self.is_active:
            self.pop_until_active()
        plans, models = wanted.plans, list(self.state.models)
        if plans and wanted.method in ("race", "sweep"):
            self.state.plan = plans[0]
        if not (plans or models) and self.state.plan.model:
            plans = [self.state.plan]
        choices: list[ModelChoice] = list(dict.fromkeys(map(model_choice, plans)))
        named = [(await detached(checked_entry, choice)).model for choice in choices]
        self._marked, self._draft.models = models, named or list(models)
        self._cards.choose(wanted.method)

    @on(Grid.Chosen, "#study-models")
    def _choose_model(self) -> None:
        if isinstance(self._models.key, int):
            self._settings.focus()
        else:
            self.action_mark()

    @on(Grid.Chosen, "#study-settings")
    def _change(self) -> None:
        if not (setting := self._rows.get(self._settings.key)):
            self.action_fold()
        elif setting.key == SET_UP:
            self.app.call_later(self.app.run_action, "go('setup')")
        elif setting.change:
            edit(self.app, setting, self.studies.apply_limits)
        else:
            self.app.push_screen(Wordings(setting.key, self._draft, self.state.plan))

    @on(Cards.Changed)
    def _show(self) -> None:
        self._models.fill(self._draft.models, self.state.found_models)
        self._rows = {s.key: s for s in settings_of(self._cards.method, self._draft, self.state)}
        usual = [_setting_row(s) for s in self._rows.values() if not s.folded]
        rest = [_setting_row(s) for s in self._rows.values() if s.folded]
        sign, listed = "▾" if self._unfolded else "▸", counted(len(rest), "more setting")
        fold = GridRow("fold", [Cell(f"{sign} Advanced", "accent"), Cell(listed, "muted")])
        self._settings.border_title = QUESTIONS[self._cards.method].method
        self._settings.show(_SETTING_COLUMNS, [*usual, fold, *(rest if self._unfolded else ())])
        self._drawn = None
        self.tick()

    @on(Grid.Highlighted, "#study-settings")
    def _explain(self) -> None:
        setting = self._rows.get(self._settings.key)
        about = setting.about if setting else "Press enter or z to show or hide the other settings."
        self._about.update(text((in_study_words(about), MUTED)))

    @on(Grid.Highlighted, "#study-models")
    def _show_work(self) -> None:
        self.refresh_bindings()
        try:
            ready = self._work()
        except LvwbError as error:
            self._next.border_title = "Not ready"
            cause, advice = map(in_study_words, (error.cause, error.next_step))
            self._command.update(text((f"{cause} ", WARN), advice))
        else:
            self._next.border_title = "Ready to start with s"
            command = text(("$ ", ACCENT), (one_line(ready.command), MUTED))
            short = self.has_class("-short") and ready.method != "drift"  # which names its original
            self._command.update(command if short else lines(one_line(ready.about), command))


def _setting_row(setting: Setting) -> GridRow:
    return GridRow(setting.key, [setting.title, setting.value or Cell(setting.unset, "muted")])
