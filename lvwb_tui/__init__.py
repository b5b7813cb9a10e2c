"""lvwb from Python: evaluate and compare models, follow a run, load and rescore results.

Only the names in `__all__` are public; `docs/reference/python.md` describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lvwb_tui.version import __version__

if TYPE_CHECKING:
    from lvwb_tui.analysis.suite_files import rescore
    from lvwb_tui.api.comparing import Comparison, compare
    from lvwb_tui.api.evaluating import Evaluation, evaluate
    from lvwb_tui.errors import LvwbError
    from lvwb_tui.evaluators.base import CannotMark, Evaluator, Mark
    from lvwb_tui.plan import Plan
    from lvwb_tui.run.events import (
        ItemFinished,
        RunCancelled,
        RunFailed,
        RunFinished,
        TrackFinished,
    )
    from lvwb_tui.run.runner import Run
    from lvwb_tui.store.results import load_predictions, load_result

__all__ = [
    "CannotMark",
    "Comparison",
    "Evaluation",
    "Evaluator",
    "ItemFinished",
    "LvwbError",
    "Mark",
    "Plan",
    "Run",
    "RunCancelled",
    "RunFailed",
    "RunFinished",
    "TrackFinished",
    "__version__",
    "compare",
    "evaluate",
    "load_predictions",
    "load_result",
    "rescore",
]

_MODULES = {
    "Comparison": "api.comparing",
    "compare": "api.comparing",
    "Evaluation": "api.evaluating",
    "evaluate": "api.evaluating",
    "LvwbError": "errors",
    "CannotMark": "evaluators.base",
    "Evaluator": "evaluators.base",
    "Mark": "evaluators.base",
    "Plan": "plan",
    "Run": "run.runner",
    "rescore": "analysis.suite_files",
    "load_predictions": "store.results",
    "load_result": "store.results",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import a public name on first use, so that `lvwb --help` stays quick."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'run.events')}"), name)
