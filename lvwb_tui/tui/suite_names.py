"""Names a suite on screen by its title, where the command line uses its name."""

from lvwb_tui.suites.registry import SUITES


def suite_title(name: str) -> str:
    return (name in SUITES and SUITES[name].title) or name


def with_suite_title(board_title: str) -> str:
    """Replace the suite's name that starts a board's title."""
    first, separator, rest = board_title.partition(" · ")
    return f"{suite_title(first)}{separator}{rest}"
