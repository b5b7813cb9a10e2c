"""Keeps scores apart, and says so, when formulas are marked without math-verify."""

from collections.abc import Iterable

from lvwb_scorer.items import Item
from lvwb_scorer.marking.formula import lacks_algebra
from lvwb_tui.data.table import quoted
from lvwb_tui.errors import LvwbError
from lvwb_tui.extras import how_to_install
from lvwb_tui.files import add_notice


def note_formulas(items: Iterable[Item]) -> None:
    if item := next(filter(lacks_algebra, items), None):
        add_notice(
            f"Answers such as {quoted(item.answer)} are formulas, and the math extra is not "
            "installed. They are compared as text, so an equal formula in another form counts as "
            f"wrong, and the run has a board of its own. {how_to_install('math')}"
        )


def board_variant(items: Iterable[Item]) -> str:
    return "formulas as text" if any(map(lacks_algebra, items)) else ""


def check_can_mark(item: Item) -> None:
    """Refuse to mark a saved reply again by less than its board's other runs were marked with."""
    if lacks_algebra(item):
        raise LvwbError("Marking formulas again needs the math extra.", how_to_install("math"))
