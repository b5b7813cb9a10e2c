"""Marks replies and rescores LvW-bench runs, with no model and no other part of lvwb."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lvwb_scorer.errors import ScorerError
    from lvwb_scorer.items import Item
    from lvwb_scorer.marking import Mark, mark_reply
    from lvwb_scorer.rescoring import rescore

__all__ = ["Item", "Mark", "ScorerError", "mark_reply", "rescore"]

_MODULES = {"Item": "items", "ScorerError": "errors", "rescore": "rescoring"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import a public name on first use: the marking rules take 0.1 s to compile."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'marking')}"), name)
