"""Prints a verdict: in colour on a terminal, and plain in a pipe."""

import re
from functools import partial

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from lvwb_tui.analysis.verdicts.base import TONE_SIGNS, Bar, Verdict, bar_axes, draw_bar
from lvwb_tui.formatting import literal, one_line

_TONE_STYLES = {"good": "bold green", "unsure": "bold yellow", "bad": "bold red"}
_WIDEST_TEXT, _WIDEST_BAR, _NARROWEST_BAR = 100, 40, 10


def print_verdict(verdict: Verdict, title: str = "") -> None:
    """Print the first line, the bars, the details and the next steps, and then an empty line."""
    console = _console()
    paragraph = partial(_print_paragraph, console)
    tone = _TONE_STYLES[verdict.tone]
    headline = Text.assemble((one_line(verdict.lead), tone), " ", one_line(verdict.reason))
    paragraph(headline, f"{TONE_SIGNS[verdict.tone]} ", tone)
    if title:
        paragraph(Text(one_line(title), "dim"), "  ")
    if verdict.bars:
        console.print()
        for row in _bar_rows(verdict.bars, _width(console) or _WIDEST_TEXT):
            console.print(row)
    if verdict.details:
        console.print()
        for detail in verdict.details:
            paragraph(Text(one_line(detail)), "  ")
    if verdict.steps:
        console.print()
    for step in verdict.steps:
        paragraph(Text(one_line(step.text)), "→ ", "cyan")
        if step.command:  # never wrapped, so that it can be copied
            console.print(Text(f"    {literal(step.command)}", "cyan"))
    console.print()


def say_wrapped(sentences: str) -> None:
    """Print a paragraph that breaks between words on a terminal."""
    _print_paragraph(_console(), Text(literal(sentences)))


def _console() -> Console:
    return Console(highlight=False, soft_wrap=True)


def _width(console: Console) -> int:
    """Return 0 in a pipe, since a script that searches it needs each sentence on one line."""
    return min(console.width, _WIDEST_TEXT) if console.is_terminal else 0


def _print_paragraph(console: Console, text: Text, first: str = "", style: str = "") -> None:
    width = _width(console)
    lines = text.wrap(console, max(width - len(first), 20)) if width else [text]
    for number, line in enumerate(lines):
        line.rstrip()
        console.print(Text.assemble((" " * len(first) if number else first, style), line))


def _bar_rows(bars: tuple[Bar, ...], room: int) -> list[Text]:
    labels = [one_line(bar.label) for bar in bars]
    values = [bar.metric.show(bar.value) for bar in bars]
    notes = [one_line(bar.note) for bar in bars]
    label_width, value_width = max(map(cell_len, labels)), max(map(len, values))
    spare = room - label_width - value_width - max(map(cell_len, notes)) - 8
    axes = bar_axes(bars, max(_NARROWEST_BAR, min(spare, _WIDEST_BAR)))
    rows = []
    for bar, label, value, note, axis in zip(bars, labels, values, notes, axes, strict=True):
        row = Text("  ")
        row.append(f"{set_cell_size(label, label_width)}  {value:>{value_width}}  ", "bold")
        for run in re.findall("·+|[┊┿]|[^·┊┿]+", draw_bar(bar, axis)):
            row.append(run, {"·": "dim", "┊": "", "┿": ""}.get(run[0], "cyan"))
        rows.append(row.append(f"  {note}".rstrip(), "dim"))
    return rows
