"""lvwb as a model of lm-evaluation-harness. Importing this registers the name `lvwb` there."""

from importlib.util import find_spec

from lvwb_tui.errors import LvwbError
from lvwb_tui.extras import how_to_install

if not find_spec("lm_eval"):
    raise LvwbError("This needs lm-eval, which is not installed.", how_to_install("lm-eval"))

from lvwb_tui.lm_eval.model import LvwbLM
from lvwb_tui.lm_eval.table import adapt_table_writer

__all__ = ["LvwbLM"]

adapt_table_writer()
