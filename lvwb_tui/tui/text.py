"""Styled text for widgets. Everything passes through here, so nothing is ever read as markup."""

from typing import Any

from textual.app import App
from textual.content import Content

from lvwb_tui.formatting import literal
from lvwb_tui.naming import model_colour

MUTED = "$foreground 70%"
FAINT = "$foreground 25%"  # for rules and empty bars, never for words
ACCENT = "$text-primary"
GOOD = "$text-success"
BAD = "$text-error"
WARN = "$text-warning"

# A sign for each outcome, since colour never carries meaning alone.
OUTCOME_SIGNS = {
    "right": "✓",
    "wrong": "✗",
    "unparsed": "?",
    "out_of_budget": "…",
    "error": "!",
    "measured": "·",
    "waiting": "○",
}
OUTCOME_STYLES = {
    "right": GOOD,
    "wrong": BAD,
    "unparsed": WARN,
    "out_of_budget": WARN,
    "error": BAD,
    "measured": MUTED,
    "waiting": MUTED,
}

Part = str | tuple[str, str] | Content


def text(*parts: Part) -> Content:
    """Join plain strings and (string, style) pairs."""
    return Content.assemble(*map(_literal_part, parts))


def lines(*rows: Part) -> Content:
    return Content("\n").join(text(row) for row in rows)


def bar(share: float, width: int, style: str = ACCENT) -> Content:
    filled = round(max(0.0, min(share, 1.0)) * width)
    return text(("━" * filled, style), ("┄" * (width - filled), FAINT))


def model_style(app: App[Any], name: str) -> str:
    """Return the colour that a model's short name has on every screen."""
    return model_colour(name, dark=app.current_theme.dark)


def _literal_part(part: Part) -> Part:
    if isinstance(part, Content):
        return part
    if isinstance(part, str):
        return literal(part).expandtabs(4)
    return literal(part[0]).expandtabs(4), part[1]
