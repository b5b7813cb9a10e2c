"""The benchmarks that lvwb runs."""

from lvwb_tui.errors import check_choice
from lvwb_tui.suites.base import Suite
from lvwb_tui.suites.lvw.suite import LVW

SUITES = {suite.name: suite for suite in (LVW,)}


def find_suite(name: str) -> Suite:
    check_choice("suite", name, SUITES)
    return SUITES[name]
