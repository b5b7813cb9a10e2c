"""Marks replies and rescores LvW-bench runs, with no model and no other part of lvwb."""

from lvwb_scorer.errors import ScorerError
from lvwb_scorer.items import Item
from lvwb_scorer.marking import Mark, mark_reply
from lvwb_scorer.rescoring import rescore

__all__ = ["Item", "Mark", "ScorerError", "mark_reply", "rescore"]
