"""Marks each gold against itself, to warn of rows that no model can get right."""

from collections.abc import Iterator, Sequence

from lvwb_scorer.items import Item
from lvwb_scorer.marking import is_free_text, mark_gold
from lvwb_tui.data.table import Row, with_others

_RULES = {"ifeval": "instruction_id_list", "json": "values", "mermaid": "edges"}


def gold_warnings(items: Sequence[Item], rows: Sequence[Row]) -> Iterator[str]:
    found: dict[str, list[str]] = {}
    first_golds: dict[object, str] = {}
    for item, row in zip(items, rows, strict=True):
        asked = item.config, item.prompt, item.choices, str(item.meta.get("turns"))
        gold = item.answer.casefold()
        differs = first_golds.setdefault(asked, gold) != gold
        if problem := _problem(item, differs):
            found.setdefault(problem, []).append(row.place)
    for problem, places in found.items():
        yield f"{with_others(places[0], len(places))}: {problem}"


def _problem(item: Item, differs: bool) -> str:
    if (rule := _RULES.get(item.answer_type)) and not item.meta.get(rule):
        return f"its meta has no {rule}, so the mark says nothing about the reply. Add them."
    if not item.answer or item.meta.get("assertions"):
        return ""
    original, careful = mark_gold(item)
    if not careful:
        return "the answer fails the row's own rules. Correct the answer or the rules."
    if is_free_text(item):
        return ""
    if differs:
        return (
            "an earlier row has the same question and another answer, so no model can get both "
            "right. If another column tells them apart, add it, as in --columns question=A+B."
        )
    if not original:
        return (
            "the 0.1.0 rules mark even the answer itself as wrong, as they do any answer of "
            "several lines. Go by the careful score."
        )
    return ""
