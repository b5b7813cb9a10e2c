"""The nine generated families, in dataset order."""

from collections.abc import Callable

from lvwb_tui.suites.draw import Draw
from lvwb_tui.suites.lvw.builtin.families import formats, logic, sums, words
from lvwb_tui.suites.lvw.builtin.families.item import Item

FAMILIES: dict[str, Callable[[Draw], Item]] = {
    "arithmetic": sums.arithmetic,
    "word_problem": sums.word_problem,
    "letter_count": words.letter_count,
    "sorting": words.sorting,
    "weekday": sums.weekday,
    "syllogism": logic.syllogism,
    "list_index": words.list_index,
    "json": formats.json_object,
    "mermaid": formats.mermaid,
}
