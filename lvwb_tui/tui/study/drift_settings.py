"""The text and the limits of drift in the app, and the dialog that changes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.widgets import Static

from lvwb_tui.analysis.drift.limits import USUAL_MAX_KL, Limits, parse_size
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path
from lvwb_tui.plan import Plan, check_options, parse_option
from lvwb_tui.tui.dialogs import AskLine, Dialog
from lvwb_tui.tui.text import MUTED, text
from lvwb_tui.tui.widgets.grid import Cell, Grid, GridColumn, GridRow

_TEXT_OPTIONS = ("data", "limit", "columns", "data_options")
# Each setting's title, what it means when it is empty, and its explanation.
_ROWS = {
    "data": (
        "Text",
        "built-in prompts",
        "A file of plain text, prompts or chats. Without one, drift is measured on the "
        "reference's own replies to built-in prompts.",
    ),
    "limit": (
        "Amount",
        "the usual",
        "How many rows of the file, or chunks of a plain text, are scored. More text gives "
        "narrower intervals.",
    ),
    "columns": ("Columns", "auto", "Which of the file's columns hold what, such as question=Ask."),
    "data_options": ("Data options", "auto", "How the file is read, such as encoding=cp1252."),
    "max_kl": (
        "Largest KL",
        f"{USUAL_MAX_KL:g}",
        "Recommend the smallest file whose mean KL from the reference is at most this.",
    ),
    "max_size": (
        "Largest size",
        "none",
        "Recommend a file of at most this size, such as 500MB. Without a largest KL, it is the "
        "closest of those that fit.",
    ),
    "exact": (
        "Exact",
        "no",
        "Use every token of the vocabulary for the KL, and not only the likeliest, which give a "
        "lower bound. It is slower.",
    ),
}
_COLUMNS = [GridColumn("Setting"), GridColumn("Value", shrink_to=16), GridColumn("Flag")]


@dataclass(frozen=True, kw_only=True)
class DriftSettings:
    """The flags of `lvwb drift`, as the user typed them."""

    data: str = ""
    limit: str = ""
    columns: str = ""
    data_options: str = ""
    max_kl: str = ""
    max_size: str = ""
    exact: bool = False

    @property
    def text(self) -> dict[str, Any]:
        """The options of a plan that say what is scored."""
        return {name: parse_option(name, getattr(self, name)) for name in _TEXT_OPTIONS}

    @property
    def limits(self) -> Limits:
        try:
            max_kl = float(self.max_kl) if self.max_kl else None
        except ValueError:
            raise LvwbError(
                f"--max-kl cannot be {self.max_kl!r}.",
                f"Give a number above 0, such as {USUAL_MAX_KL}.",
            ) from None
        return Limits(max_kl=max_kl, max_size=parse_size(self.max_size) if self.max_size else None)

    @property
    def flags(self) -> list[str]:
        """The words of the command that are no option of a plan."""
        limits = ("--max-kl", self.max_kl), ("--max-size", self.max_size)
        return [*(word for pair in limits if pair[1] for word in pair), *["--exact"] * self.exact]

    def measures_as(self, other: "DriftSettings") -> bool:
        """Whether the two differ at most in their limits, which change no figure."""
        return (self.text, self.exact) == (other.text, other.exact)

    def with_typed(self, name: str, typed: str) -> "DriftSettings":
        """Change one setting. Raise if the value cannot be used."""
        if name == "data" and typed and not existing_path(typed):
            typed = typed.strip("\"'")  # a dropped file's path often arrives in quotes
            if not existing_path(typed):
                raise LvwbError(f"There is no file at {typed}.", "Check the path.")
        values: dict[str, Any] = {name: typed}
        changed = replace(self, **values)
        check_options(Plan(model="", **changed.text))
        _ = changed.limits
        return changed


class ChangeDriftSettings(Dialog[None]):
    HINT = "enter change · esc close"

    def __init__(self, settings: DriftSettings, changed: Callable[[DriftSettings], None]) -> None:
        super().__init__("Drift's text and limits")
        self._settings, self._changed = settings, changed
        self._grid, self._about = Grid(), Static()

    def compose_body(self) -> ComposeResult:
        yield self._grid
        yield self._about

    def on_mount(self) -> None:
        self._show()

    @on(Grid.Highlighted)
    def _explain(self) -> None:
        self._about.update(text((_ROWS[str(self._grid.key)][2], MUTED)))

    @on(Grid.Chosen)
    def _change(self) -> None:
        name = str(self._grid.key)
        if name == "exact":
            self._set(replace(self._settings, exact=not self._settings.exact))
            return

        def accept(typed: str) -> None:
            self._set(self._settings.with_typed(name, typed))

        title, _, about = _ROWS[name]
        self.app.push_screen(AskLine(title, about, accept, getattr(self._settings, name)))

    def _set(self, settings: DriftSettings) -> None:
        self._settings = settings
        self._changed(settings)
        self._show()

    def _show(self) -> None:
        rows = []
        for name, (title, unset, _) in _ROWS.items():
            value = getattr(self._settings, name)
            if name == "max_kl" and self._settings.limits.kl is None:
                unset = "none"
            shown = Cell("yes" if value is True else value) if value else Cell(unset, "muted")
            rows.append(GridRow(name, [title, shown, Cell(f"--{name.replace('_', '-')}", "muted")]))
        self._grid.show(_COLUMNS, rows)
