"""Small modal screens: confirm, ask for a line, choose from a list, and read."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, OptionList, Static

from lvwb_tui.errors import LvwbError
from lvwb_tui.tui.errors import in_app_words
from lvwb_tui.tui.keys import bind
from lvwb_tui.tui.text import BAD, Part, text

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer | None]):
    """A titled modal screen. Escape closes it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [
        bind("back", "Close", action="dismiss(None)"),
        Binding("j", "app.simulate_key('down')"),
        Binding("k", "app.simulate_key('up')"),
    ]
    HINT: ClassVar[str] = "esc close"

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title
        self.hint = self.HINT

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = text(self._heading), text(self.hint)
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n", "dismiss(False)", "No"),
        Binding("left,right", "app.focus_next", "Switch", show=False),
    ]

    def __init__(self, title: str, body: Part, yes: str, no: str, *, risky: bool = True) -> None:
        """Create a yes-or-no dialog. If `risky`, No has the focus, so Enter declines."""
        super().__init__(title)
        self._body, self._yes, self._no, self._risky = body, yes, no, risky
        self.hint = f"y {yes.lower()} · n {no.lower()} · esc close"

    def compose_body(self) -> ComposeResult:
        yield Static(text(self._body))
        with Horizontal(classes="buttons"):
            yield Button(self._yes, "error" if self._risky else "primary", id="yes", compact=True)
            yield Button(self._no, id="no", compact=True)

    def on_mount(self) -> None:
        self.query("#no" if self._risky else "#yes").focus()  # gone if the app is quitting

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class AskLine(Dialog[str]):
    HINT = "enter accept · esc close"

    def __init__(
        self, title: str, body: Part, accept: Callable[[str], object], value: str = ""
    ) -> None:
        """Create a prompt that stays open, showing the error, if `accept` raises `LvwbError`."""
        super().__init__(title)
        self._body, self._accept, self._value = body, accept, value

    def compose_body(self) -> ComposeResult:
        yield Static(text(self._body))
        yield Input(self._value, compact=True)
        yield Static(id="problem")

    @on(Input.Submitted)
    def submit(self, event: Input.Submitted) -> None:
        try:
            self._accept(event.value.strip())
        except LvwbError as error:
            self.query_one("#problem", Static).update(text((in_app_words(str(error)), BAD)))
        else:
            self.dismiss(event.value.strip())


class Choose(Dialog[int]):
    HINT = "enter choose · esc close"

    def __init__(self, title: str, options: Sequence[Part], current: int = 0) -> None:
        super().__init__(title)
        self._options, self._current = options, current

    def compose_body(self) -> ComposeResult:
        options = OptionList(*map(text, self._options), compact=True)
        options.highlighted = self._current
        yield options

    @on(OptionList.OptionSelected)
    def choose(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)


class Read(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        bind("copy", "Copy"),
        Binding("enter", "dismiss(None)", "Close"),
    ]
    HINT = "y copy · esc close"

    def __init__(self, title: str, body: Part) -> None:
        super().__init__(title)
        self._body = text(body)

    def compose_body(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._body)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._body.plain)
        self.notify("Copied.")


class ChooseMany(Dialog[list[int]]):
    """A list to tick. Textual's SelectionList is not used: it shows ticks by colour alone."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", "Accept", priority=True),
        Binding("space", "tick", "Tick"),
        Binding("ctrl+a", "all_or_none", "All or none"),
    ]
    HINT = "space tick · ^a all or none · enter accept"

    def __init__(self, title: str, options: Sequence[Part], ticked: Iterable[int]) -> None:
        super().__init__(title)
        self._options, self._ticked = options, set(ticked)
        self._list = OptionList(*map(self._prompt, range(len(options))), compact=True)

    def compose_body(self) -> ComposeResult:
        yield self._list
        with Horizontal(classes="buttons"):
            yield Button("Accept", "primary", compact=True, action="screen.accept")

    @on(OptionList.OptionSelected)
    def action_tick(self) -> None:
        self._show(self._ticked ^ {self._list.highlighted or 0})

    def action_all_or_none(self) -> None:
        everything = set(range(len(self._options)))
        self._show(set() if self._ticked == everything else everything)

    def action_accept(self) -> None:
        if self._ticked:
            self.dismiss(sorted(self._ticked))
        else:
            self.notify("Tick at least one, with space.", severity="warning")

    def _show(self, ticked: set[int]) -> None:
        self._ticked = ticked
        for index in range(len(self._options)):
            self._list.replace_option_prompt_at_index(index, self._prompt(index))

    def _prompt(self, index: int) -> Content:
        return text("[x] " if index in self._ticked else "[ ] ", self._options[index])
