"""The built-in dataset, generated on demand in the official column layout.

Changing any item moves users' runs to another board; a test pins the content.
"""

from lvwb_tui.suites.lvw.builtin.rows import SPLITS, WORKFLOWS, decide_rows, generated_rows

__all__ = ["SPLITS", "WORKFLOWS", "decide_rows", "generated_rows"]
