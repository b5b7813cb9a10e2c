"""Small modal screens: confirm, ask for a line, choose from a list, and read."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Input, OptionList, Static

from lvwb_tui.errors import LvwbError
from lvwb_tui.tui.text import BAD, Part, text

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer | None]):
    """Escape closes it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "Close")]
    HINT: ClassVar[str] = "esc close"

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = text(self._heading), self.HINT
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n", "dismiss(False)", "No"),
        Binding("left,right", "app.focus_next", "Switch", show=False),
    ]
    HINT = "y yes · n no · esc close"

    def __init__(self, title: str, body: Part, yes: str, no: str, *, risky: bool = True) -> None:
        """When yes is `risky`, Enter says no."""
        super().__init__(title)
        self._body, self._yes, self._no, self._risky = body, yes, no, risky

    def compose_body(self) -> ComposeResult:
        yield Static(text(self._body))
        with Horizontal(classes="buttons"):
            yield Button(self._yes, "error" if self._risky else "primary", id="yes", compact=True)
            yield Button(self._no, id="no", compact=True)

    def on_mount(self) -> None:
        self.query_one("#no" if self._risky else "#yes").focus()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class AskLine(Dialog[str]):
    HINT = "enter accept · esc close"

    def __init__(
        self, title: str, body: Part, accept: Callable[[str], object], value: str = ""
    ) -> None:
        """Stays open, and shows why, while `accept` raises `LvwbError`."""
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
            self.query_one("#problem", Static).update(text((str(error), BAD)))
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
        Binding("c", "copy", "Copy"),
        Binding("enter", "dismiss(None)", "Close"),
    ]
    HINT = "c copy · esc close"

    def __init__(self, title: str, body: Part) -> None:
        super().__init__(title)
        self._body = text(body)

    def compose_body(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._body)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._body.plain)
        self.notify("Copied.")
