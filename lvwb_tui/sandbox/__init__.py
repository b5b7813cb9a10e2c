"""Runs a model's Python in WebAssembly, with no files, network or environment of the user's."""

from lvwb_tui.sandbox.building import check_installed
from lvwb_tui.sandbox.running import SECONDS, Ran, prepare, run_python, stopped_by

__all__ = ["SECONDS", "Ran", "check_installed", "prepare", "run_python", "stopped_by"]
