"""Opens the dialog that changes a setting: a line to type, a choice, or a list of wordings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from msgspec.structs import replace
from textual import on
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.widgets import Static

from lvwb_tui.errors import LvwbError
from lvwb_tui.plan import OPTIONS, Plan
from lvwb_tui.run.plans import check_settings
from lvwb_tui.tui.dialogs import AskLine, Choose, Dialog
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.setup.paths import AskPath
from lvwb_tui.tui.study.settings import Setting
from lvwb_tui.tui.study.words import in_study_words
from lvwb_tui.tui.study.work import Draft
from lvwb_tui.tui.text import MUTED, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow


@contextmanager
def _reworded() -> Iterator[None]:
    try:
        yield
    except LvwbError as error:
        raise LvwbError(in_study_words(error.cause), in_study_words(error.next_step)) from None


def edit(app: App[Any], setting: Setting, changed: Callable[[], None] = lambda: None) -> None:
    """Ask for a setting's new value, apply it, and then call `changed`."""
    change, values = setting.change, list(setting.choices)
    assert change

    def accept(value: str) -> None:
        with _reworded():
            change(value)
        changed()

    def picked(place: int | None) -> None:
        try:
            if place is not None:
                accept(values[place])
        except LvwbError as error:
            app.notify(in_study_words(error), severity="error")

    if not values:
        dialog = AskPath if setting.key == "data" else AskLine
        app.push_screen(dialog(setting.title, in_study_words(setting.about), accept, setting.value))
        return
    names = list(map(setting.name_of, values))
    options = [
        text((f"{name}  " if name else "", "bold"), (about, MUTED))
        for name, about in zip(names, setting.choices.values(), strict=True)
    ]
    current = names.index(setting.value) if setting.value in names else 0
    app.push_screen(Choose(setting.title, options, current), picked)


class Wordings(Dialog[None]):
    """The texts to try for one option of the prompt, which are kept in the draft."""

    BINDINGS: ClassVar[list[BindingType]] = [bind("remove", "Remove")]
    HINT = "enter add or change · del remove · esc done"

    def __init__(self, option: str, draft: Draft, plan: Plan) -> None:
        super().__init__(f"{OPTIONS[option].title}: the wordings to try")
        self._option, self._draft, self._plan = option, draft, plan
        self._grid = Grid()

    @property
    def _values(self) -> list[str]:
        return self._draft.wordings_for(self._plan)[self._option]

    def compose_body(self) -> ComposeResult:
        yield self._grid
        yield Static(text((OPTIONS[self._option].description, MUTED)))

    def on_mount(self) -> None:
        self._set(self._values)

    @on(Grid.Chosen)
    def _change(self) -> None:
        place, values, option = self._grid.key, self._values, OPTIONS[self._option]
        assert isinstance(place, int)

        def accept(typed: str) -> None:
            with _reworded():
                check_settings(replace(self._plan, **{self._option: typed}))
            self._set([*values[:place], typed, *values[place + 1 :]])

        old = values[place] if place < len(values) else ""
        self.app.push_screen(AskLine(option.title, option.description, accept, old))

    def action_remove(self) -> None:
        self._set([value for place, value in enumerate(self._values) if place != self._grid.key])

    def _set(self, values: list[str]) -> None:
        own = getattr(self._plan, self._option)  # left out, so that set-up can still change it
        self._draft.wordings[self._option] = [] if values == [own] else list(dict.fromkeys(values))
        unset = Cell(OPTIONS[self._option].unset, "muted")
        cells = [*(value or unset for value in self._values), Cell("+ Add a wording", "accent")]
        rows = [GridRow(place, [cell]) for place, cell in enumerate(cells)]
        self._grid.show([GridColumn("Wording", shrink_to=16)], rows)
        self._grid.go_to(len(rows) - 1)
