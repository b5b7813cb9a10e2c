"""Chooses the careful rules for an `exact` item by the kind of its gold."""

from lvwb_scorer.items import Item
from lvwb_scorer.marking import assertions, exact, formula, inline_options, prose, yes_no
from lvwb_scorer.marking.verdict import Verdict


def mark_careful(item: Item, text: str, cut_off: bool) -> Verdict:
    return (
        assertions.mark_careful(item, text, cut_off)
        or inline_options.mark_careful(item, text, cut_off)
        or yes_no.mark_careful(item, text, cut_off)
        or formula.mark_careful(item, text, cut_off)
        or prose.revised(item, text, cut_off, exact.mark_careful(item, text, cut_off))
    )
