"""Sizes the token budgets from the golds of the user's file, before any tokenizer is at hand."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from lvwb_scorer.items import Item
from lvwb_tui.data.table import quoted
from lvwb_tui.formatting import counted
from lvwb_tui.plan import Plan
from lvwb_tui.suites.lvw.suite import Budgets

LEAST, MOST = 64, 4096  # tokens of a budget that is sized from the golds
_TOLERATED = 0.1  # the share of golds that may be too long before a file gets another board
_FEWEST_TOKENS = re.compile(r"[\u3040-\u9fff]|\d{1,3}|[^\W\d\u3040-\u9fff]+|[^\w\s]{1,4}")
_MOST_TOKENS = re.compile(r"[A-Za-z]{1,5}|\s{2,}|[^ ]")


def gold_reply(item: Item) -> str:
    """Return the reply that the file holds. A prompt for the answer alone asks for no working."""
    return str(item.meta.get("written", item.answer)) if item.meta.get("verbatim") else item.answer


def sized(budgets: Budgets, items: Sequence[Item], plan: Plan) -> tuple[Budgets, list[str]]:
    """Return budgets that hold the golds, and what the user should know of them."""
    golds = [gold_reply(item) for item in items if item.answer_type in ("number", "exact")]
    verbatim = any(item.meta.get("verbatim") for item in items)
    notices = []
    if not plan.answer_budget and (
        verbatim or len(_too_long(golds, budgets.answer_budget)) > _TOLERATED * len(items)
    ):
        need = max(map(_most_tokens, golds), default=0) * 3 // 2
        # A power of two, so that a small edit to the file seldom changes every request.
        budget = min(MOST, max(LEAST, 1 << need.bit_length()))
        reason_budget = plan.reason_budget or max(budgets.reason_budget, 2 * budget)
        budgets = replace(budgets, answer_budget=budget, reason_budget=reason_budget)
        notices.append(
            f"A reply on answer may have {budget:,} tokens, going by the longest answer in the "
            "data. --answer-budget sets another number."
        )
    if long := _too_long(golds, budgets.answer_budget):
        notices.append(
            f"{counted(len(long), 'answer')}, such as {quoted(long[0])}, cannot be written in the "
            f"{budgets.answer_budget:,} tokens that a reply on answer has. Raise --answer-budget."
        )
    return budgets, notices


def _too_long(golds: Sequence[str], budget: int) -> list[str]:
    return [g for g in golds if len(g) > budget and len(_FEWEST_TOKENS.findall(g)) > budget]


def _most_tokens(gold: str) -> int:
    """Estimate generously. A small vocabulary spells other scripts byte by byte."""
    return len(_MOST_TOKENS.findall(gold)) + (len(gold.encode()) - len(gold)) // 2
