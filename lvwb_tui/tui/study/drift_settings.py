"""The text and the limits of drift in the app."""

from dataclasses import dataclass, replace
from typing import Any

from lvwb_tui.analysis.drift.limits import USUAL_MAX_KL, Limits, parse_size
from lvwb_tui.errors import LvwbError
from lvwb_tui.files import existing_path
from lvwb_tui.plan import Plan, check_options, parse_option

_TEXT_OPTIONS = ("data", "limit", "columns", "data_options")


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
