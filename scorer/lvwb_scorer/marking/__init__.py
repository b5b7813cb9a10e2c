"""Marks a generated reply twice: by the 0.1.0 rules, and as a careful reader would."""

from dataclasses import dataclass
from typing import Self

from lvwb_scorer.items import Item
from lvwb_scorer.marking import choice, ifeval, json_object, mermaid, number, original, short_text
from lvwb_scorer.marking.loops import is_looping
from lvwb_scorer.marking.structure import gold_json, match_json
from lvwb_scorer.marking.text import thinking_is_unclosed, visible_text
from lvwb_scorer.marking.verdict import Outcome, Verdict, no_answer
from lvwb_scorer.marking.whole_replies import equals_gold, is_free_text, revised, shortened

__all__ = [
    "CAREFUL_RULES_VERSION",
    "Mark",
    "Outcome",
    "gold_json",
    "is_free_text",
    "is_looping",
    "mark_gold",
    "mark_reply",
    "match_json",
    "visible_text",
]

# Raise this with any change that can alter a careful verdict. Release 0.2.0 had version 1.
CAREFUL_RULES_VERSION = 3

_ORIGINAL = {
    "mc": original.mark_choice,
    "number": original.mark_number,
    "exact": original.mark_exact,
    "ifeval": ifeval.mark_original,
    "json": json_object.mark_original,
    "mermaid": original.mark_mermaid,
}
_CAREFUL = {
    "mc": choice.mark_careful,
    "number": number.mark_careful,
    "exact": short_text.mark_careful,
    "ifeval": ifeval.mark_careful,
    "json": json_object.mark_careful,
    "mermaid": mermaid.mark_careful,
}


@dataclass(frozen=True)
class Mark:
    """`correct` and `extracted` follow the 0.1.0 rules; the other fields, the careful ones."""

    correct: bool
    extracted: str
    careful: bool
    careful_extracted: str
    outcome: Outcome
    why: str

    @classmethod
    def failed(cls, error: str) -> Self:
        """The mark of a request that gave no reply."""
        return cls(False, "", False, "", "error", f"The request failed: {error}")


def mark_reply(item: Item, output: str, *, cut_off: bool = False) -> Mark:
    """Marks a whole reply, thinking included. `cut_off` says that it ran into a token limit."""
    text = visible_text(output)
    correct, extracted = _ORIGINAL[item.answer_type](item, text)
    if thinking_is_unclosed(output):
        verdict = Verdict("out_of_budget", "The thinking never ended, so no answer was given.")
    elif not text:
        verdict = no_answer(cut_off, "The reply is empty.")
    else:
        verdict = _CAREFUL[item.answer_type](item, text, cut_off)
        verdict = revised(item, text, cut_off, verdict)
    is_gold = equals_gold(item, output) or equals_gold(item, text)
    if is_gold and verdict.outcome != "right" and not number.has_floored_gold(item):
        verdict = Verdict("right", "The reply equals the gold.", shortened(text))
    careful = verdict.outcome == "right"
    return Mark(correct, extracted, careful, verdict.extracted, verdict.outcome, verdict.why)


def mark_gold(item: Item) -> tuple[bool, bool]:
    """Tell whether the gold, given as a reply, is right by the 0.1.0 rules and the careful ones."""
    correct, _ = _ORIGINAL[item.answer_type](item, visible_text(item.answer))
    return correct, equals_gold(item, item.answer) or mark_reply(item, item.answer).careful
