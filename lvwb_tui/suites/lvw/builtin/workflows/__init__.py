"""The five decide workflows, in dataset order.

Each deals the labels of its next case from a fixed mix and then draws facts until its rule
gives those labels. That keeps the labels balanced while the gold still comes from the rule.
"""

from collections.abc import Callable

from lvwb_tui.suites.draw import Draw
from lvwb_tui.suites.lvw.builtin.cases import Case
from lvwb_tui.suites.lvw.builtin.workflows import (
    calendar,
    code_review,
    delivery,
    it_support,
    spot_snake,
)

MAKERS: dict[str, Callable[[Draw], Case]] = {
    "spot_snake": spot_snake.make_case,
    "it_support": it_support.make_case,
    "delivery": delivery.make_case,
    "code_review": code_review.make_case,
    "calendar": calendar.make_case,
}
